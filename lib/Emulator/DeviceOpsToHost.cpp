//===- DeviceOpsToHost.cpp - The CPU lowering of device ops ---------------===//

#include "Jit.h"

#include "sparseditto/Codegen/SharedMma.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"
#include "sparseditto/Matrix/Half.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

#include <mutex>
#include <set>

using namespace mlir;
using namespace sparseditto;
using namespace sparseditto::emulator;

namespace {

/// Builds the replacement of one op.
class HostLowering {
public:
  explicit HostLowering(Operation *op) : b(op->getLoc(), op) {}
  /// Nothing if `op` needs no replacement.
  std::optional<SmallVector<Value>> lower(Operation *op);

private:
  Value constant(int64_t value, unsigned bits = 32) {
    return arith::ConstantIntOp::create(b, value, bits);
  }
  Value integerOf(Value pointer) {
    return LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer);
  }
  Type pointerType() { return LLVM::LLVMPointerType::get(b.getContext()); }

  /// The code lives only in this process, so it can hold the hook's address.
  template <typename Hook>
  Value call(Hook *hook, Type result, ArrayRef<Value> arguments = {}) {
    SmallVector<Value> operands = {LLVM::IntToPtrOp::create(
        b, pointerType(), constant(reinterpret_cast<intptr_t>(hook), 64))};
    llvm::append_range(operands, arguments);
    auto type = LLVM::LLVMFunctionType::get(
        result ? result : LLVM::LLVMVoidType::get(b.getContext()),
        llvm::to_vector(ValueRange(arguments).getTypes()));
    return LLVM::CallOp::create(b, type, operands).getResult();
  }

  /// With a `rank`, the address is in the shared memory of that block.
  Value hostAddress(Value address, unsigned bytes, Hooks::Use use,
                    Value rank = {}) {
    return call(
        rank ? Hooks::remoteAddress : Hooks::address, pointerType(),
        {integerOf(address), constant(bytes), rank ? rank : constant(use)});
  }
  Value element(Value host, Type type, size_t i) {
    return LLVM::GEPOp::create(b, pointerType(), type, host,
                               ArrayRef<LLVM::GEPArg>{int32_t(i)});
  }
  Value readRegister(Hooks::Register which) {
    return arith::IndexCastUIOp::create(
        b, b.getIndexType(),
        call(Hooks::readRegister, b.getI32Type(), constant(which)));
  }
  Value exchange(Hooks::Exchange kind, Value word, Value operand) {
    return call(Hooks::exchange, b.getI32Type(),
                {constant(kind), word, operand});
  }

  SmallVector<Value> read(LoadOp op);
  SmallVector<Value> lowerLoad(LoadOp op);
  SmallVector<Value> lowerLoad(LoadNextOp op);
  /// Makes a subnormal f32 zero, as a GPU's atomics do in global memory.
  Value flush(Value value);
  void write(Value address, ValueRange values, bool add, Value rank = {});
  /// Replaces an integer with a function of it, and returns it.
  Value update(Value address, function_ref<Value(Value)> change,
               unsigned bits = 32);
  Value combine(Reduction kind, Value left, Value right);
  /// Between f32 and a type of 16 bits. Null for any other conversion.
  Value lowerConversion(Value source, Type target);

  ImplicitLocOpBuilder b;
};

} // namespace

SmallVector<Value> HostLowering::read(LoadOp op) {
  Value host = hostAddress(
      op.getAddress(), op.getBytes(),
      op.getAccess() >= Access::Constant ? Hooks::ReadConstant : Hooks::Read);
  if (op.getBytes() < 4)
    return {arith::ExtUIOp::create(
        b, b.getI32Type(),
        LLVM::LoadOp::create(b, b.getIntegerType(8 * op.getBytes()), host))};
  SmallVector<Value> values;
  for (auto [i, type] : llvm::enumerate(op.getResultTypes()))
    values.push_back(LLVM::LoadOp::create(b, type, element(host, type, i)));
  return values;
}

SmallVector<Value> HostLowering::lowerLoad(LoadOp op) {
  if (!op.getActive())
    return read(op);
  auto branch = scf::IfOp::create(b, op.getResultTypes(), op.getActive(),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, read(op));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(
      b, SmallVector<Value>(op.getNumResults(), op.getOtherwise()));
  return branch.getResults();
}

SmallVector<Value> HostLowering::lowerLoad(LoadNextOp op) {
  Type type = op.getValue().getType();
  Value address = op.getAddress();
  Value bit = arith::AndIOp::create(b, op.getMask(),
                                    constant(int32_t(1U << op.getBit())));
  Value isSet =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ne, bit, constant(0));
  auto branch =
      scf::IfOp::create(b, op.getResultTypes(), isSet, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  Value value = LLVM::LoadOp::create(
      b, type, hostAddress(address, bytesOf(type), Hooks::Read));
  Value next = LLVM::GEPOp::create(b, address.getType(), type, address,
                                   ArrayRef<LLVM::GEPArg>{1});
  scf::YieldOp::create(b, ValueRange{value, next});
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, ValueRange{LLVM::ZeroOp::create(b, type), address});
  return branch.getResults();
}

Value HostLowering::flush(Value value) {
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), value);
  Value exponent = arith::AndIOp::create(b, bits, constant(0x7f800000));
  Value sign = arith::AndIOp::create(b, bits, constant(INT32_MIN));
  Value isSubnormal =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, exponent, constant(0));
  return arith::BitcastOp::create(
      b, value.getType(), arith::SelectOp::create(b, isSubnormal, sign, bits));
}

/// One thread runs at a time, so a plain addition is atomic.
void HostLowering::write(Value address, ValueRange values, bool add,
                         Value rank) {
  Value host =
      hostAddress(address, bytesOf(values.getTypes()), Hooks::Write, rank);
  for (size_t i = 0; i < values.size(); ++i) {
    Value value = values[i], place = element(host, value.getType(), i);
    if (add) {
      Value old = LLVM::LoadOp::create(b, value.getType(), place);
      if (value.getType().isInteger())
        value = arith::AddIOp::create(b, old, value);
      else if (value.getType().isF32() && !isShared(address))
        value = flush(arith::AddFOp::create(b, flush(old), flush(value)));
      else
        value = arith::AddFOp::create(b, old, value);
    }
    LLVM::StoreOp::create(b, value, place);
  }
}

Value HostLowering::update(Value address, function_ref<Value(Value)> change,
                           unsigned bits) {
  Value host = hostAddress(address, bits / 8, Hooks::Write);
  Value old = LLVM::LoadOp::create(b, b.getIntegerType(bits), host);
  LLVM::StoreOp::create(b, change(old), host);
  return old;
}

Value HostLowering::combine(Reduction kind, Value left, Value right) {
  switch (kind) {
  case Reduction::Add:
    return arith::AddIOp::create(b, left, right);
  case Reduction::Or:
    return arith::OrIOp::create(b, left, right);
  case Reduction::Min:
    return arith::MinSIOp::create(b, left, right);
  case Reduction::Max:
    return arith::MaxSIOp::create(b, left, right);
  }
  llvm_unreachable("unknown reduction");
}

/// LLVM would call functions that the process may lack.
Value HostLowering::lowerConversion(Value source, Type target) {
  auto codeOf = [&](Type half) {
    return constant(int(half.isF16() ? ElementType::F16 : ElementType::BF16));
  };
  if (source.getType().getIntOrFloatBitWidth() == 16) {
    Value bits = arith::BitcastOp::create(b, b.getI16Type(), source);
    return call(
        +[](uint32_t bits, uint32_t type) {
          return float(widenHalf(bits, ElementType(type)));
        },
        target,
        {arith::ExtUIOp::create(b, b.getI32Type(), bits),
         codeOf(source.getType())});
  }
  if (target.getIntOrFloatBitWidth() != 16)
    return {};
  Value bits = call(
      +[](float value, uint32_t type) -> uint32_t {
        return roundToHalf(value, ElementType(type));
      },
      b.getI32Type(), {source, codeOf(target)});
  return arith::BitcastOp::create(
      b, target, arith::TruncIOp::create(b, b.getI16Type(), bits));
}

/// A copy that outlives every kernel.
static const char *keep(StringRef text) {
  static std::set<std::string> texts;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  return texts.emplace(text).first->c_str();
}

std::optional<SmallVector<Value>> HostLowering::lower(Operation *op) {
  SmallVector<Value> results;
  bool replaced = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case<LoadOp, LoadNextOp>([&](auto load) { results = lowerLoad(load); })
      .Case([&](StoreOp store) {
        write(store.getAddress(), store.getValues(), false);
      })
      .Case([&](AtomicAddOp add) {
        write(add.getAddress(), add.getValues(), true);
      })
      .Case([&](StoreRemoteOp store) {
        write(store.getAddress(), store.getValues(), false, store.getRank());
      })
      .Case([&](LoadRemoteOp load) {
        Value host = hostAddress(load.getAddress(), bytesOf(load.getType()),
                                 Hooks::Read, load.getRank());
        results = {LLVM::LoadOp::create(b, load.getType(), host)};
      })
      .Case([&](ExchangeOp swap) {
        Value host = hostAddress(swap.getAddress(), bytesOf(swap.getType()),
                                 Hooks::Write);
        results = {LLVM::LoadOp::create(b, swap.getType(), host)};
        LLVM::StoreOp::create(b, swap.getValue(), host);
      })
      .Case([&](ClusterBarrierOp) { call(Hooks::clusterBarrier, {}); })
      .Case([&](PrefetchOp prefetch) {
        hostAddress(prefetch.getAddress(), 1, Hooks::ReadConstant);
      })
      .Case([&](TicketOp ticket) {
        results = {update(ticket.getAddress(), [&](Value old) -> Value {
          Value isLast = arith::CmpIOp::create(b, arith::CmpIPredicate::uge,
                                               old, ticket.getLast());
          Value next = arith::AddIOp::create(b, old, constant(1));
          return arith::SelectOp::create(b, isLast, constant(0), next);
        })};
      })
      .Case([&](FetchOp fetch) {
        results = {update(fetch.getAddress(), [&](Value old) {
          return combine(fetch.getKind(), old, fetch.getValue());
        })};
      })
      .Case([&](RaiseOp raise) {
        Value value = raise.getValue();
        Value host = hostAddress(raise.getAddress(), bytesOf(value.getType()),
                                 Hooks::Write);
        Value old = LLVM::LoadOp::create(b, value.getType(), host);
        LLVM::StoreOp::create(b, combine(Reduction::Max, old, value), host);
      })
      .Case([&](cf::AssertOp check) {
        call(Hooks::check, {},
             {arith::ExtUIOp::create(b, b.getI32Type(), check.getArg()),
              constant(reinterpret_cast<intptr_t>(keep(check.getMsg())), 64)});
      })
      .Case([&](CompareAndSwapOp swap) {
        results = {update(
            swap.getAddress(),
            [&](Value old) -> Value {
              Value matches = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                                    old, swap.getExpected());
              return arith::SelectOp::create(b, matches, swap.getValue(), old);
            },
            swap.getType().getIntOrFloatBitWidth())};
      })
      .Case([&](WarpReduceOp reduce) {
        const Hooks::Exchange kinds[] = {Hooks::Sum, Hooks::Union, Hooks::Least,
                                         Hooks::Most};
        results = {exchange(kinds[int(reduce.getKind())], reduce.getValue(),
                            constant(0))};
      })
      .Case([&](MmaOp mma) {
        Value units = call(Hooks::mmaUnits, pointerType());
        for (auto [i, unit] : llvm::enumerate(mma.getUnits()))
          LLVM::StoreOp::create(b, unit, element(units, b.getI64Type(), i));
        call(Hooks::mma, {}, constant(int(mma.getFactors())));
        for (auto [i, type] : llvm::enumerate(mma.getResultTypes()))
          results.push_back(LLVM::LoadOp::create(
              b, type, element(units, b.getI64Type(), 6 + i)));
      })
      .Case([&](CopyAsyncOp copy) {
        call(Hooks::copyAsync, {},
             {integerOf(copy.getTarget()), integerOf(copy.getSource()),
              constant(copy.getBytes())});
      })
      .Case([&](CopyWaitOp) { call(Hooks::copyWait, {}); })
      .Case([&](SharedMemoryOp shared) {
        results = {LLVM::IntToPtrOp::create(b, shared.getType(),
                                            constant(Memory::kShared, 64))};
      })
      .Case([&](BallotOp ballot) {
        Value vote =
            arith::ExtUIOp::create(b, b.getI32Type(), ballot.getVote());
        results = {exchange(Hooks::Ballot, vote, vote)};
      })
      .Case([&](WarpBarrierOp) {
        exchange(Hooks::Meet, constant(0), constant(0));
      })
      .Case([&](PauseOp) { call(Hooks::pause, {}); })
      .Case([&](GridReleaseOp) {})
      .Case<GridWaitOp, GridDetachOp>([&](auto) { call(Hooks::gridWait, {}); })
      .Case([&](gpu::ShuffleOp shuffle) {
        using enum gpu::ShuffleMode;
        Hooks::Exchange kind = shuffle.getMode() == XOR  ? Hooks::Xor
                               : shuffle.getMode() == UP ? Hooks::Up
                                                         : Hooks::From;
        Value word =
            arith::BitcastOp::create(b, b.getI32Type(), shuffle.getValue());
        word = exchange(kind, word, shuffle.getOffset());
        results = {arith::BitcastOp::create(b, shuffle.getType(0), word),
                   constant(-1, 1)};
      })
      .Case<arith::ExtFOp, arith::TruncFOp>([&](auto conversion) {
        results = {lowerConversion(conversion.getIn(), conversion.getType())};
        replaced = bool(results[0]);
      })
      .Case([&](gpu::BarrierOp) { call(Hooks::barrier, {}); })
      .Case([&](gpu::ThreadIdOp) { results = {readRegister(Hooks::ThreadX)}; })
      .Case([&](gpu::BlockIdOp id) {
        results = {readRegister(id.getDimension() == gpu::Dimension::x
                                    ? Hooks::BlockX
                                    : Hooks::BlockY)};
      })
      .Case([&](gpu::GridDimOp) { results = {readRegister(Hooks::GridX)}; })
      .Case([&](gpu::ReturnOp) { LLVM::ReturnOp::create(b, ValueRange()); })
      .Default([&](Operation *) { replaced = false; });
  return replaced ? std::optional(results) : std::nullopt;
}

void emulator::lowerDeviceOpsToHost(Operation *function) {
  expandSharedMmas(function);
  function->walk([](Operation *op) {
    if (auto results = HostLowering(op).lower(op)) {
      op->replaceAllUsesWith(*results);
      op->erase();
    }
  });

  // Numbers of 16 bits are now only moved, which LLVM may do by converting
  // them.
  AttrTypeReplacer asBits;
  asBits.addReplacement([](FloatType type) -> Type {
    return type.getWidth() == 16 ? IntegerType::get(type.getContext(), 16)
                                 : Type(type);
  });
  asBits.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false,
                                      /*replaceLocs=*/false,
                                      /*replaceTypes=*/true);
}
