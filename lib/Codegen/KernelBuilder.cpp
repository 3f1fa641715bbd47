//===- KernelBuilder.cpp - Writing GPU kernels as IR ----------------------===//

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace sparseditto;

static void loadKernelDialects(MLIRContext &context) {
  context.loadDialect<SparseDittoDialect, arith::ArithDialect,
                      cf::ControlFlowDialect, gpu::GPUDialect,
                      LLVM::LLVMDialect, scf::SCFDialect>();
}

/// Runs `work`, and adds the first diagnostic to its failure.
static Status explained(MLIRContext &context, StringRef kernel,
                        function_ref<Status()> work) {
  std::string cause;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (cause.empty())
      cause = ": " + diagnostic.str();
  });
  if (Status status = work(); !status)
    return fail("kernel ", kernel.str(), ": ", status.message(), cause);
  return ok();
}

Status sparseditto::withKernelModule(const Kernel &kernel,
                                     const DialectRegistry &registry,
                                     function_ref<Status(Operation *)> use) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  loadKernelDialects(context);
  return explained(context, kernel.name, [&]() -> Status {
    auto module = parseSourceString<ModuleOp>(kernel.ir, &context);
    if (!module)
      return fail("its IR does not parse");
    if (!isa_and_nonnull<gpu::GPUModuleOp>(module->lookupSymbol("kernels")))
      return fail("its IR has no gpu.module @kernels");
    return use(*module);
  });
}

KernelBuilder::KernelBuilder(StringRef name, int block, ElementType type,
                             const Algebra &given)
    : context(MLIRContext::Threading::DISABLED), builder(&context), type(type) {
  if (!given.isPlain()) {
    if (Result<Semiring> ring = Semiring::of(given, type))
      algebra = std::make_unique<Semiring>(std::move(*ring));
    else
      algebraStatus = ring.failure();
  }
  loadKernelDialects(context);
  auto kernels = create<gpu::GPUModuleOp>("kernels");
  module = kernels.getOperation();
  builder.setInsertionPointToStart(kernels.getBody());
  auto function = create<gpu::GPUFuncOp>(name, builder.getFunctionType({}, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function.setKnownBlockSize(ArrayRef<int32_t>{block, 1, 1});
  entry = &function.getBody().front();
  builder.setInsertionPointToStart(entry);
  launch.kernel = name;
  launch.block = block;
}

Result<LaunchStep> KernelBuilder::finish(Plan &plan) {
  SD_TRY(algebraStatus);
  create<gpu::ReturnOp>();
  cast<gpu::GPUFuncOp>(entry->getParentOp())
      .setFunctionType(builder.getFunctionType(entry->getArgumentTypes(), {}));
  SD_TRY(explained(context, launch.kernel, [&] {
    return succeeded(verify(*module)) ? ok() : fail("its IR is not valid");
  }));
  // A plan's programs share the kernels that they name alike.
  if (!std::ranges::count(plan.kernels, launch.kernel, &Kernel::name)) {
    Kernel &kernel = plan.kernels.emplace_back(Kernel{launch.kernel});
    llvm::raw_string_ostream stream(kernel.ir);
    module->print(stream, OpPrintingFlags().assumeVerified());
  }
  return launch;
}

void KernelBuilder::setOccupancy(int blocks) {
  entry->getParentOp()->setAttr("nvvm.minctasm",
                                builder.getI32IntegerAttr(blocks));
}

Value KernelBuilder::parameter(const Twine &name, Type parameterType) {
  size_t index =
      llvm::find(launch.arguments, name.str()) - launch.arguments.begin();
  if (index == launch.arguments.size()) {
    launch.arguments.push_back(name.str());
    entry->addArgument(parameterType, builder.getUnknownLoc());
  }
  return entry->getArgument(index);
}

Type KernelBuilder::typeOf(ElementType elementType) {
  return floatTypeOf(&context, elementType);
}

Int KernelBuilder::scalar(const Twine &name) {
  return {{this, parameter(name, builder.getI32Type())}};
}
Int KernelBuilder::wideScalar(const Twine &name) {
  return {{this, parameter(name, builder.getI64Type())}};
}
Real KernelBuilder::realScalar(const Twine &name) {
  return {{this, parameter(name, typeOf(type))}};
}
Buffer<Real> KernelBuilder::reals(const Twine &name) {
  return {*this, parameter(name, LLVM::LLVMPointerType::get(&context)),
          typeOf(type)};
}
Buffer<Real>
KernelBuilder::sharedReals(std::optional<ElementType> elementType) {
  return {*this,
          create<SharedMemoryOp>(LLVM::LLVMPointerType::get(&context, 3)),
          typeOf(elementType.value_or(type))};
}

Int KernelBuilder::integer(int64_t value, unsigned bits) {
  return {{this, create<arith::ConstantOp>(builder.getIntegerAttr(
                     builder.getIntegerType(bits),
                     APInt(64, value, /*isSigned=*/true).sextOrTrunc(bits)))}};
}
Real KernelBuilder::real(double value, std::optional<ElementType> elementType) {
  return {{this, create<arith::ConstantOp>(builder.getFloatAttr(
                     typeOf(elementType.value_or(type)), value))}};
}

Int KernelBuilder::fromIndex(Value index) {
  return {{this, create<arith::IndexCastUIOp>(builder.getI32Type(), index)}};
}
Int KernelBuilder::threadId() {
  return fromIndex(create<gpu::ThreadIdOp>(gpu::Dimension::x));
}
Int KernelBuilder::blockId() {
  return fromIndex(create<gpu::BlockIdOp>(gpu::Dimension::x));
}
Int KernelBuilder::blockIdY() {
  return fromIndex(create<gpu::BlockIdOp>(gpu::Dimension::y));
}
Int KernelBuilder::blockCount() {
  return fromIndex(create<gpu::GridDimOp>(gpu::Dimension::x));
}

void KernelBuilder::when(Bool condition, function_ref<void()> then,
                         function_ref<void()> otherwise) {
  if (!condition.exists())
    return then();
  auto branch = create<scf::IfOp>(condition.value, bool(otherwise));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    builder.setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

void KernelBuilder::loop(Int begin, Int end, IntLike step,
                         function_ref<void(Int)> body) {
  Int stride = step.value.exists()
                   ? step.value
                   : integer(step.literal,
                             begin.value.getType().getIntOrFloatBitWidth());
  auto op = create<scf::ForOp>(begin.value, end.value, stride.value);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(op.getBody());
  body({{this, op.getInductionVar()}});
}

void KernelBuilder::loopWhile(function_ref<Bool()> condition,
                              function_ref<void()> body) {
  create<scf::WhileOp>(
      TypeRange(), ValueRange(),
      [&](OpBuilder &, Location, ValueRange) {
        Value holds = condition().value;
        create<scf::ConditionOp>(holds, ValueRange());
      },
      [&](OpBuilder &, Location, ValueRange) {
        body();
        create<scf::YieldOp>();
      });
}

void KernelBuilder::check(Bool holds, StringRef message) {
  create<cf::AssertOp>(holds.value, message);
}

void KernelBuilder::gridLoop(Int count, function_ref<void(Int)> body) {
  Int first = widen(blockId()) * launch.block;
  first = first + threadId();
  Int stride = widen(blockCount()) * launch.block;
  loop(first, widen(count), stride, body);
}

Value KernelBuilder::shuffleValue(Shuffle mode, Value value, Int lanes) {
  gpu::ShuffleMode modes[] = {gpu::ShuffleMode::XOR, gpu::ShuffleMode::UP,
                              gpu::ShuffleMode::IDX};
  auto exchange = [&](Value word) {
    return create<gpu::ShuffleOp>(word, lanes.value, integer(32).value,
                                  modes[int(mode)])
        .getShuffleResult();
  };
  if (value.getType().getIntOrFloatBitWidth() == 32)
    return exchange(value);
  Int bits = bitsOf({{this, value}});
  Int low = widen({{this, exchange(narrow(bits).value)}});
  Int high = widen({{this, exchange(narrow(bits >> 32).value)}});
  return create<arith::BitcastOp>(value.getType(), (high << 32 | low).value);
}

Int KernelBuilder::ballot(Bool vote) {
  return {{this, create<BallotOp>(builder.getI32Type(), vote.value)}};
}
Int KernelBuilder::reduce(Reduction kind, Int value) {
  return {
      {this, create<WarpReduceOp>(builder.getI32Type(), kind, value.value)}};
}
Reals KernelBuilder::mma(MmaType factors, ArrayRef<Real> a, ArrayRef<Real> b,
                         ArrayRef<Real> c) {
  SmallVector<Value> units;
  for (Real unit : llvm::concat<const Real>(a, b, c))
    units.push_back(unit.value);
  Reals sums;
  for (Value sum :
       create<MmaOp>(ValueRange(units).take_back(4).getTypes(), factors, units)
           .getSums())
    sums.push_back({{this, sum}});
  return sums;
}
Reals KernelBuilder::mmaShared(MmaType factors, ArrayRef<Real> a,
                               const SharedFactor &b, ArrayRef<Real> c,
                               int count) {
  auto valuesOf = [](ArrayRef<Real> units) {
    return llvm::map_to_vector(units, std::mem_fn(&Real::value));
  };
  Reals sums;
  for (Value sum : create<MmaSharedOp>(
                       SmallVector<Type>(count, builder.getF32Type()), factors,
                       b.start.address, b.offsets, b.line, b.columnStride,
                       b.depthStride, valuesOf(a), valuesOf(c))
                       .getSums())
    sums.push_back({{this, sum}});
  return sums;
}
void KernelBuilder::mmaFence() { create<MmaFenceOp>(); }
void KernelBuilder::barrier() { create<gpu::BarrierOp>(); }
void KernelBuilder::clusterBarrier() { create<ClusterBarrierOp>(); }
void KernelBuilder::warpBarrier() { create<WarpBarrierOp>(); }
void KernelBuilder::pause() { create<PauseOp>(); }
void KernelBuilder::copyWait() { create<CopyWaitOp>(); }
void KernelBuilder::gridRelease() { create<GridReleaseOp>(); }
void KernelBuilder::gridWait() { create<GridWaitOp>(); }
void KernelBuilder::gridDetach() { create<GridDetachOp>(); }

Value KernelBuilder::allocateSlot(Type slotType) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(entry);
  return create<LLVM::AllocaOp>(LLVM::LLVMPointerType::get(&context), slotType,
                                integer(1).value);
}
