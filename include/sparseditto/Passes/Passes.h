//===- Passes.h - All passes ------------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_PASSES_PASSES_H
#define SPARSEDITTO_PASSES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace sparseditto {

/// Marks the declaration of a function that adds to the runtime's queue, so
/// that --sparseditto-lower treats its calls like products on device memrefs.
constexpr llvm::StringLiteral kEnqueuesAttrName = "sparseditto.enqueues";

class SampleStore;
struct DeviceInfo;

#define GEN_PASS_DECL
#include "sparseditto/Transforms/Passes.h.inc"

/// Shares the matrices that it reads with the other users of `samples`.
std::unique_ptr<mlir::Pass>
createAnalyzePass(AnalyzePassOptions options,
                  std::shared_ptr<SampleStore> samples);

/// Compiles every op for `target`, whatever it was tuned for.
std::unique_ptr<mlir::Pass> createLowerPass(const DeviceInfo &target);

/// Removes what --sparseditto-generate has added.
void dropGeneratedKernels(mlir::ModuleOp module);

/// Makes all of SparseDitto's passes known to pipeline parsers.
void registerPasses();

/// Adds `transform.sparseditto.tune` to the transform dialect.
void registerTransformExtension(mlir::DialectRegistry &registry);

} // namespace sparseditto

#endif // SPARSEDITTO_PASSES_PASSES_H
