//===- Lower.cpp - From tuned ops to plans and runtime calls --------------===//

#include "KernelChoice.h"
#include "RuntimeCalls.h"
#include "Temporaries.h"
#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"

namespace sparseditto {
#define GEN_PASS_DEF_LOWERPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

static void replaceHandleTypes(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [](PackedType type) { return IntegerType::get(type.getContext(), 64); });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// The record of `op`, if it has written kernels that suit `target`.
static TuningAttr writtenFor(TunableOp op, const DeviceInfo &target) {
  TuningAttr record = op.getTuningAttr();
  if (!record || !record.getSource())
    return {};
  bool isOwnChip = !target.emulated && target.sm == record.getSm();
  if (isOwnChip && !op.getDeterministicAttr())
    return record;
  emitRemark(op.getLoc(), "this op gets its config, since its written kernels ")
      << (isOwnChip
              ? "are not known to be deterministic"
              : concat("were checked only on a GPU of sm_", record.getSm()));
  return {};
}

/// Such an op's plan has no program, and the runtime chooses its kernels.
static bool getsLadder(TunableOp op, const KernelChoice &choice) {
  const Signature &signature = choice.signature;
  return !isTuned(op) && choice.design == genericDesign(signature) &&
         !op.getDeterministicAttr() && operatorOf(signature).startsAtOnce &&
         !signature.dense.epilogue && builtInNumber(signature.dense.algebra) &&
         signature.operandType() == signature.resultType();
}

namespace {
struct Lower : FalliblePass<sparseditto::impl::LowerPassBase<Lower>> {
  using FalliblePass::FalliblePass;
  std::optional<DeviceInfo> givenTarget;

  LogicalResult run() override {
    ModuleOp module = getOperation();
    if (Status named = checkChip(chip); !named)
      return refuse(module, named.message());
    dropGeneratedKernels(module);
    OpPassManager packing(ModuleOp::getOperationName());
    packing.addPass(createPackPass());
    if (failed(runPipeline(packing, module)))
      return failure();

    RuntimeCalls calls(module, onFailure);
    std::map<EmbeddedKey, Operation *> plans;
    SmallVector<std::tuple<PackOp, PackedType, Operation *>> packs;
    SmallVector<std::pair<SpGEMMOp, Operation *>> spgemms;
    SmallVector<std::pair<PatternOp, Operation *>> onPatterns;
    for (TunableOp op : collectTunableOps(module)) {
      dropFeatures(op);
      Result<Operation *> plan = planOf(op, calls, plans);
      if (!plan)
        return refuse(op, plan.message());
      if (auto pack = dyn_cast<PackOp>(*op))
        packs.emplace_back(pack, pack.getPackedType(), *plan);
      else if (auto own = dyn_cast<PatternOp>(*op))
        onPatterns.emplace_back(own, *plan);
      else
        spgemms.emplace_back(cast<SpGEMMOp>(*op), *plan);
    }
    if (failed(guardEncodings(module, calls)))
      return failure();
    addWaits(module, calls);
    replaceSpMMs(module, calls);
    for (auto [op, type, plan] : packs)
      calls.replace(op, type, plan);
    for (auto [op, plan] : onPatterns)
      calls.replace(op, plan);
    replaceSpGEMMs(spgemms, calls);
    lowerTemporaries(module, calls);
    module.walk([&](Operation *op) {
      if (isa<SetValuesOp, ReleaseOp>(op))
        calls.replace(op);
      else if (isa<AnnotateOp>(op))
        op->erase();
      else if (auto function = dyn_cast<func::FuncOp>(op))
        for (unsigned i = 0; i < function.getNumArguments(); ++i)
          function.removeArgAttr(i, SparseDittoDialect::kSampleAttrName);
    });
    correctDims(module);
    replaceHandleTypes(module);
    return success();
  }

  /// With the record of any written kernels, a module, and whether it climbs.
  using EmbeddedKey =
      std::tuple<KernelChoice::Key, const void *, Operation *, bool>;

  Result<Operation *> planOf(TunableOp op, RuntimeCalls &calls,
                             std::map<EmbeddedKey, Operation *> &plans) {
    SD_ASSIGN(KernelChoice choice, choiceOf(op, chip, givenTarget));
    const auto &[design, signature, target] = choice;
    TuningAttr written = writtenFor(op, target);
    bool climbs = !written && getsLadder(op, choice);
    Operation *&embedded =
        plans[{choice.key(), written.getAsOpaquePointer(),
               SymbolTable::getNearestSymbolTable(op), climbs}];
    if (embedded)
      return embedded;
    Result<Plan> plan = written  ? buildWrittenPlan(written.getSource().str(),
                                                    written.getPattern().str(),
                                                    signature, target)
                        : climbs ? emptyPlan(signature)
                                 : buildPlan(design, signature, target);
    if (!plan)
      return fail(written ? "cannot build this op's written kernels: " : "",
                  plan.message());
    embedded = calls.embedPlan(serializePlan(*plan), op);
    return embedded;
  }
};
} // namespace

std::unique_ptr<Pass> sparseditto::createLowerPass(const DeviceInfo &target) {
  auto pass = std::make_unique<Lower>();
  pass->givenTarget = target;
  return pass;
}
