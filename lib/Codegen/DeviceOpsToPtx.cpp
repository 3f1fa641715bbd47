//===- DeviceOpsToPtx.cpp - The GPU lowering of device ops ----------------===//
//
// All of them have side effects, so LLVM keeps them in the order in which the
// generator wrote them, and ptxas alone schedules.
//
//===----------------------------------------------------------------------===//

#include "Ptx.h"

#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sparseditto;

namespace {

/// One piece of inline PTX. Its results must be declared before its operands.
class InlinePtx {
public:
  explicit InlinePtx(Operation *before)
      : builder(before), loc(before->getLoc()) {}

  /// Each returns the text that stands for the value.
  std::string result(Type type, bool earlyClobber = false) {
    resultTypes.push_back(type);
    return bind(concat(earlyClobber ? "=&" : "=", constraintOf(type)));
  }
  std::string operand(Value value) {
    operands.push_back(value);
    return bind(constraintOf(value.getType()));
  }
  std::string address(Value pointer) {
    if (!pointer.getType().isInteger() && isShared(pointer))
      pointer =
          LLVM::PtrToIntOp::create(builder, loc, builder.getI32Type(), pointer);
    return "[" + operand(pointer) + "]";
  }

  SmallVector<Value> emit(const std::string &text, bool isPure = false);

  OpBuilder builder;
  Location loc;

private:
  static const char *constraintOf(Type type) {
    return type.isF32()         ? "f"
           : type.isF64()       ? "d"
           : type.isInteger(1)  ? "b"
           : type.isInteger(16) ? "h"
           : type.isInteger(32) ? "r"
                                : "l";
  }
  std::string bind(const std::string &constraint) {
    constraints.push_back(constraint);
    return concat("$", constraints.size() - 1);
  }

  SmallVector<Type> resultTypes;
  SmallVector<Value> operands;
  SmallVector<std::string> constraints;
};

} // namespace

SmallVector<Value> InlinePtx::emit(const std::string &text, bool isPure) {
  Type type;
  if (resultTypes.size() == 1)
    type = resultTypes[0];
  else if (!resultTypes.empty())
    type = LLVM::LLVMStructType::getLiteral(builder.getContext(), resultTypes);
  auto op = LLVM::InlineAsmOp::create(
      builder, loc, type, operands, text, llvm::join(constraints, ","),
      /*has_side_effects=*/!isPure, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  if (resultTypes.size() <= 1)
    return op->getResults();
  SmallVector<Value> results;
  for (size_t i = 0; i < resultTypes.size(); ++i)
    results.push_back(
        LLVM::ExtractValueOp::create(builder, loc, op.getRes(), i));
  return results;
}

static std::string spaceOf(Value address) {
  return isShared(address) ? ".shared" : ".global";
}

static std::string suffixOf(Type type) {
  return type.isF32()   ? ".f32"
         : type.isF64() ? ".f64"
                        : concat(".u", type.getIntOrFloatBitWidth());
}

static std::string suffixOf(TypeRange types) {
  return (types.size() > 1 ? concat(".v", types.size()) : "") +
         suffixOf(types.front());
}

static std::string listOf(ArrayRef<std::string> registers) {
  std::string text = llvm::join(registers, ", ");
  return registers.size() > 1 ? "{" + text + "}" : text;
}

static std::string orderOf(Access access) {
  return access == Access::Volatile ? ".volatile" : "";
}

static std::string suffixOf(Reduction kind) {
  return concat(".", stringifyReduction(kind).str(),
                kind == Reduction::Or ? ".b32" : ".s32");
}

static std::string hintOf(Access access) {
  switch (access) {
  case Access::Plain:
  case Access::Volatile:
  case Access::Constant:
    return "";
  case Access::Coherent:
    return ".cg";
  case Access::Streaming:
    return ".cs";
  case Access::ConstantBypass:
    return ".L1::no_allocate";
  case Access::ConstantStream:
    return ".L1::no_allocate.L2::cache_hint";
  }
  llvm_unreachable("unknown access");
}

/// Lines that are kept have the ordinary priority, never `evict_last`, which
/// would let them crowd out the data of whatever runs next.
static Value streamingPolicy(LoadOp op) {
  InlinePtx ptx(op);
  std::string policy = ptx.result(ptx.builder.getI64Type());
  return ptx.emit(concat("createpolicy.fractional.L2::evict_first.b64 ", policy,
                         ", ", std::to_string(1 - op.getKeep() / 8.0), ";"),
                  /*isPure=*/true)[0];
}

/// ptxas moves non-coherent loads across a grid wait, in both directions, so a
/// kernel that `overlaps` would load nothing ahead of it.
static SmallVector<Value> lower(LoadOp op, bool overlaps) {
  bool isConstant = op.getAccess() >= Access::Constant;
  Value policy =
      op.getAccess() == Access::ConstantStream ? streamingPolicy(op) : Value();
  InlinePtx ptx(op);
  SmallVector<std::string> results;
  for (Type type : op.getResultTypes())
    results.push_back(ptx.result(type, /*earlyClobber=*/bool(op.getActive())));
  std::string text;
  if (op.getActive()) {
    std::string otherwise = ptx.operand(op.getOtherwise());
    for (const std::string &result : results)
      text += concat("mov", suffixOf(op.getOtherwise().getType()), " ", result,
                     ", ", otherwise, "; ");
    text += "@" + ptx.operand(op.getActive()) + " ";
  }
  text +=
      concat("ld", orderOf(op.getAccess()), spaceOf(op.getAddress()),
             isConstant && !overlaps ? ".nc" : "", hintOf(op.getAccess()),
             // The matrix is read in order, so its next sectors are needed too.
             isConstant ? ".L2::256B" : "",
             op.getBytes() < 4 ? concat(".u", 8 * op.getBytes())
                               : suffixOf(op.getResultTypes()),
             " ", listOf(results), ", ", ptx.address(op.getAddress()));
  if (policy)
    text += ", " + ptx.operand(policy);
  return ptx.emit(text + ";");
}

/// An instruction that sends `values` to `address`.
static void emitWrite(Operation *op, const std::string &opcode, Value address,
                      ValueRange values) {
  InlinePtx ptx(op);
  std::string place = ptx.address(address);
  SmallVector<std::string> registers;
  for (Value value : values)
    registers.push_back(ptx.operand(value));
  ptx.emit(concat(opcode, suffixOf(values.getTypes()), " ", place, ", ",
                  listOf(registers), ";"));
}

/// An instruction whose results, and then its `operands`, are $0 and so on.
static SmallVector<Value> emitNumbered(Operation *op, TypeRange results,
                                       const std::string &text,
                                       ValueRange operands,
                                       bool isPure = false) {
  InlinePtx ptx(op);
  for (Type type : results)
    ptx.result(type);
  for (Value value : operands)
    value.getType().isIntOrFloat() ? ptx.operand(value) : ptx.address(value);
  return ptx.emit(text, isPure);
}

static Value remoteAddress(Operation *op, Value address, Value rank) {
  return emitNumbered(op, rank.getType(),
                      "mapa.shared::cluster.u32 $0, $1, $2;", {address, rank},
                      /*isPure=*/true)[0];
}

static void lower(AtomicAddOp op, int sm) {
  ValueRange values = op.getValues();
  Type type = values.front().getType();
  std::string opcode = concat("red", spaceOf(op.getAddress()), ".add");
  if (sm >= 90 && type.isF32() && !isShared(op.getAddress()))
    return emitWrite(op, opcode, op.getAddress(), values);
  OpBuilder builder(op);
  for (auto [i, value] : llvm::enumerate(values))
    emitWrite(op, opcode,
              LLVM::GEPOp::create(
                  builder, op.getLoc(), op.getAddress().getType(), type,
                  op.getAddress(), ArrayRef<LLVM::GEPArg>{int32_t(i)}),
              value);
}

/// In one piece, since LLVM would turn the predicates into twice as many
/// shifts.
static SmallVector<Value> lower(LoadNextOp op) {
  InlinePtx ptx(op);
  Type type = op.getValue().getType();
  std::string value = ptx.result(type, /*earlyClobber=*/true),
              next =
                  ptx.result(ptx.builder.getI32Type(), /*earlyClobber=*/true);
  Value address = LLVM::PtrToIntOp::create(
      ptx.builder, ptx.loc, ptx.builder.getI32Type(), op.getAddress());
  std::string from = ptx.operand(address), mask = ptx.operand(op.getMask());
  unsigned bits = type.getIntOrFloatBitWidth();
  SmallVector<Value> results = ptx.emit(
      concat("{ .reg .pred has; and.b32 ", next, ", ", mask, ", ",
             1U << op.getBit(), "; setp.ne.u32 has, ", next, ", 0; mov.b", bits,
             " ", value, ", 0; mov.u32 ", next, ", ", from, "; @has ld.shared",
             suffixOf(type), " ", value, ", [", next, "]; @has add.u32 ", next,
             ", ", next, ", ", bits / 8, "; }"));
  results[1] = LLVM::IntToPtrOp::create(ptx.builder, ptx.loc,
                                        op.getNext().getType(), results[1]);
  return results;
}

static SmallVector<Value> lower(MmaOp op, int sm) {
  SmallVector<Value> units = op.getUnits();
  Type sum = units.back().getType();
  if (sum.isF64() && sm < 90) {
    SmallVector<Value> sums;
    for (int rows : {0, 1}) {
      SmallVector<Value> own = {units[6 + 2 * rows], units[7 + 2 * rows]};
      for (int depth : {0, 1})
        own = emitNumbered(
            op, {sum, sum},
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {$0, $1}, {$2}, "
            "{$3}, {$4, $5};",
            {units[rows + 2 * depth], units[4 + depth], own[0], own[1]});
      sums.append(own);
    }
    return sums;
  }
  OpBuilder builder(op);
  if (sum.isF32())
    for (Value &unit : MutableArrayRef(units).take_front(6))
      unit = LLVM::BitcastOp::create(builder, op.getLoc(), builder.getI32Type(),
                                     unit);
  std::string type = "." + stringifyMmaType(op.getFactors()).str();
  return emitNumbered(op, op.getResultTypes(),
                      concat("mma.sync.aligned.m16n8k",
                             op.getFactors() >= MmaType::F16 ? 16 : 8,
                             ".row.col", suffixOf(sum), type, type,
                             suffixOf(sum),
                             " {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, "
                             "{$10, $11, $12, $13};"),
                      units);
}

static SmallVector<Value> lower(MmaSharedOp op) {
  InlinePtx ptx(op);
  OpBuilder &builder = ptx.builder;
  Type word = builder.getI32Type();
  SmallVector<std::string> sums;
  for (Type type : op.getResultTypes())
    sums.push_back(ptx.result(type, /*earlyClobber=*/true));
  // A descriptor has the address and both strides, each over 16, and in its top
  // bits the swizzle. With one, the strides change places.
  uint32_t swizzle = op.getLine() == 16 ? 0 : 8 - llvm::Log2_32(op.getLine());
  uint32_t leading = op.getDepthStride(), other = op.getColumnStride();
  if (swizzle)
    std::swap(leading, other);
  std::string text = concat(
      "{ .reg .b32 start, low; .reg .b64 b; .reg .pred adds; bfe.u32 start, ",
      ptx.operand(
          LLVM::PtrToIntOp::create(builder, ptx.loc, word, op.getAddress())),
      ", 4, 14; setp.ne.u32 adds, ", int(!op.getC().empty()), ", 0; ");
  for (auto [sum, first] : llvm::zip(sums, op.getC()))
    text += concat("mov.f32 ", sum, ", ", ptx.operand(first), "; ");
  text += "wgmma.fence.sync.aligned; ";
  bool hasPairs = op.getFactors() != MmaType::TF32;
  std::string type = "." + stringifyMmaType(op.getFactors()).str();
  for (auto [term, offset] : llvm::enumerate(op.getOffsets())) {
    SmallVector<std::string> a;
    for (Value unit : op.getA().slice(4 * term, 4))
      a.push_back(
          ptx.operand(LLVM::BitcastOp::create(builder, ptx.loc, word, unit)));
    text += concat("add.u32 low, start, ", offset / 16 + (leading << 12),
                   "; mov.b64 b, {low, ", other / 16 + (swizzle << 30),
                   "}; wgmma.mma_async.sync.aligned.m64n", 2 * sums.size(), "k",
                   hasPairs ? 16 : 8, ".f32", type, type, " ", listOf(sums),
                   ", ", listOf(a), ", b, ", term ? "1" : "adds", ", 1, 1",
                   hasPairs ? ", 1; " : "; ");
  }
  return ptx.emit(text + "wgmma.commit_group.sync.aligned; "
                         "wgmma.wait_group.sync.aligned 0; }");
}

/// gpu.dynamic_shared_memory would become a static variable of one byte.
static Value sharedMemoryOf(SharedMemoryOp op, Operation *gpuModule) {
  constexpr StringLiteral name = "shared_memory";
  auto global = cast_or_null<LLVM::GlobalOp>(
      SymbolTable::lookupSymbolIn(gpuModule, name));
  if (!global) {
    bool hasPieces =
        gpuModule->walk([](MmaSharedOp) { return WalkResult::interrupt(); })
            .wasInterrupted();
    auto builder = OpBuilder::atBlockBegin(&gpuModule->getRegion(0).front());
    global = LLVM::GlobalOp::create(
        builder, op.getLoc(), LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, name, Attribute(),
        /*alignment=*/hasPieces ? 1024 : 16, /*addrSpace=*/3);
  }
  OpBuilder builder(op);
  return LLVM::AddressOfOp::create(builder, op.getLoc(), global);
}

void sparseditto::lowerDeviceOpsToPtx(Operation *gpuModule, int sm) {
  gpuModule->getContext()->loadDialect<NVVM::NVVMDialect>();
  bool overlaps =
      gpuModule->walk([](GridWaitOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  gpuModule->walk([&](Operation *op) {
    if (!isa_and_nonnull<SparseDittoDialect>(op->getDialect()))
      return;
    OpBuilder builder(op);
    Location loc = op->getLoc();
    auto allLanes = [&]() -> Value {
      return LLVM::ConstantOp::create(builder, loc, builder.getI32Type(), -1);
    };
    SmallVector<Value> results;
    // For an op whose operands are in the instruction's order.
    auto emit = [&](const auto &...text) {
      results = emitNumbered(op, op->getResultTypes(), concat(text...),
                             op->getOperands());
    };
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](LoadOp load) { results = lower(load, overlaps); })
        .Case([&](StoreOp store) {
          emitWrite(op,
                    "st" + orderOf(store.getAccess()) +
                        spaceOf(store.getAddress()) + hintOf(store.getAccess()),
                    store.getAddress(), store.getValues());
        })
        .Case([&](StoreRemoteOp store) {
          emitWrite(op,
                    store.getPolled() ? "st.relaxed.cluster.shared::cluster"
                                      : "st.shared::cluster",
                    remoteAddress(op, store.getAddress(), store.getRank()),
                    store.getValues());
        })
        .Case([&](LoadRemoteOp load) {
          results = emitNumbered(
              op, load.getType(),
              concat("ld.shared::cluster", suffixOf(load.getType()),
                     " $0, [$1];"),
              remoteAddress(op, load.getAddress(), load.getRank()));
        })
        .Case([&](ExchangeOp exchange) {
          emit("atom", spaceOf(exchange.getAddress()), ".exch.b",
               exchange.getType().getIntOrFloatBitWidth(), " $0, [$1], $2;");
        })
        .Case([&](ClusterBarrierOp) {
          NVVM::ClusterArriveOp::create(builder, loc, UnitAttr());
          NVVM::ClusterWaitOp::create(builder, loc, UnitAttr());
        })
        .Case([&](PrefetchOp) { emit("prefetch.global.L2 [$0];"); })
        .Case([&](AtomicAddOp add) { lower(add, sm); })
        .Case([&](FetchOp fetch) {
          emit("atom", spaceOf(fetch.getAddress()), suffixOf(fetch.getKind()),
               " $0, [$1], $2;");
        })
        .Case([&](RaiseOp raise) {
          emit("red", spaceOf(raise.getAddress()), ".max.s",
               raise.getValue().getType().getIntOrFloatBitWidth(),
               " [$0], $1;");
        })
        .Case([&](CompareAndSwapOp swap) {
          emit("atom", spaceOf(swap.getAddress()), ".cas.b",
               swap.getType().getIntOrFloatBitWidth(), " $0, [$1], $2, $3;");
        })
        .Case([&](WarpReduceOp reduce) {
          emit("redux.sync", suffixOf(reduce.getKind()), " $0, $1, -1;");
        })
        .Case([&](LoadNextOp load) { results = lower(load); })
        .Case([&](MmaOp mma) { results = lower(mma, sm); })
        .Case([&](MmaSharedOp mma) { results = lower(mma); })
        .Case([&](MmaFenceOp) { emit("fence.proxy.async.shared::cta;"); })
        .Case([&](TicketOp) {
          // To acquire would only empty L1, which coherent loads pass by, and
          // the other blocks there would lose their operand.
          emit("atom.release.gpu.global.inc.u32 $0, [$1], $2;");
        })
        .Case([&](CopyAsyncOp copy) {
          emit("cp.async.", copy.getBytes() == 16 ? "cg" : "ca",
               ".shared.global [$0], [$1], ", copy.getBytes(), ";");
        })
        .Case([&](CopyWaitOp) { emit("cp.async.wait_all;"); })
        .Case([&](SharedMemoryOp shared) {
          results = {sharedMemoryOf(shared, gpuModule)};
        })
        .Case([&](BallotOp ballot) {
          results = {NVVM::VoteSyncOp::create(builder, loc, ballot.getType(),
                                              allLanes(), ballot.getVote(),
                                              NVVM::VoteSyncKind::ballot)};
        })
        .Case([&](WarpBarrierOp) {
          NVVM::SyncWarpOp::create(builder, loc, allLanes());
        })
        .Case([&](GridReleaseOp) { emit("griddepcontrol.launch_dependents;"); })
        .Case([&](GridWaitOp) { emit("griddepcontrol.wait;"); });
    op->replaceAllUsesWith(results);
    op->erase();
  });
}
