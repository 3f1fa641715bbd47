//===- Generate.cpp - Showing the kernels of tuned ops --------------------===//

#include "KernelChoice.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Parser/Parser.h"

namespace sparseditto {
#define GEN_PASS_DEF_GENERATEPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

/// On an op it names a `gpu.module`, and on that module it is a mark.
static constexpr StringLiteral kKernelsAttrName = "sparseditto.kernels";

void sparseditto::dropGeneratedKernels(ModuleOp module) {
  module.walk([](Operation *op) {
    if (op->removeAttr(kKernelsAttrName) && isa<gpu::GPUModuleOp>(op))
      op->erase();
  });
}

/// One module with all kernels of the design, at the end of `scope`.
static Result<gpu::GPUModuleOp> generateModule(const KernelChoice &choice,
                                               Operation *scope,
                                               Location location) {
  SD_ASSIGN(Plan plan,
            generatePlan(choice.design, choice.signature, choice.target));
  MLIRContext *context = scope->getContext();
  OpBuilder builder(context);
  std::string name = plan.op + "_kernels";
  llvm::replace(name, '-', '_');
  auto kernels = gpu::GPUModuleOp::create(builder, location, name);
  kernels->setAttr(kKernelsAttrName, builder.getUnitAttr());
  SymbolTable(scope).insert(kernels);
  SymbolTable symbols(kernels);
  for (const Kernel &kernel : plan.kernels) {
    auto parsed = parseSourceString<ModuleOp>(kernel.ir, context);
    if (!parsed)
      return fail("the IR of kernel ", kernel.name, " does not parse");
    auto own = cast<gpu::GPUModuleOp>(parsed->getBody()->front());
    // Kernels that declare one function declare it alike.
    for (Operation &op : llvm::make_early_inc_range(*own.getBody()))
      if (!symbols.lookup(SymbolTable::getSymbolName(&op))) {
        op.remove();
        symbols.insert(&op);
      }
  }
  return kernels;
}

namespace {
struct Generate : FalliblePass<sparseditto::impl::GeneratePassBase<Generate>> {
  using FalliblePass::FalliblePass;

  LogicalResult run() override {
    if (Status named = checkChip(chip); !named)
      return refuse(getOperation(), named.message());
    dropGeneratedKernels(getOperation());
    Modules modules;
    for (TunableOp op : collectTunableOps(getOperation()))
      if (Status generated = generate(op, modules); !generated)
        return refuse(op, generated.message());
    return success();
  }

  using Modules =
      std::map<std::pair<KernelChoice::Key, Operation *>, gpu::GPUModuleOp>;

  Status generate(TunableOp op, Modules &modules) {
    SD_ASSIGN(KernelChoice choice, choiceOf(op, chip));
    if (TuningAttr record = op.getTuningAttr(); record && record.getSource())
      emitRemark(op.getLoc(), "these are the kernels of this op's config; its "
                              "written ones are the source in its tuning");
    Operation *scope = SymbolTable::getNearestSymbolTable(op);
    gpu::GPUModuleOp &kernels = modules[{choice.key(), scope}];
    if (!kernels) {
      SD_ASSIGN(kernels, generateModule(choice, scope, op.getLoc()));
    }
    op->setAttr(kKernelsAttrName, SymbolRefAttr::get(kernels));
    return ok();
  }
};
} // namespace
