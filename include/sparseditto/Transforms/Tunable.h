//===- Tunable.h - What passes ask of a tunable op --------------*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_TUNABLE_H
#define SPARSEDITTO_TRANSFORMS_TUNABLE_H

#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"

namespace sparseditto {

/// If a module has it, the tuning passes work only on the ops that have it too.
constexpr llvm::StringLiteral kChosenAttrName = "sparseditto.chosen";

/// The features that a program has written into the types of its arguments.
using GivenFeatures = llvm::DenseMap<mlir::Value, FeaturesAttr>;
/// Removes them from all types, since no other dialect knows their encoding.
GivenFeatures takeGivenFeatures(mlir::ModuleOp module);
/// Gives them to the untuned products of those arguments with a dense operand.
void attachGivenFeatures(mlir::ModuleOp module, const GivenFeatures &given);

/// Emits an error at the location of `op`, without the op itself.
mlir::LogicalResult refuse(mlir::Operation *op, llvm::StringRef message);

/// A pass that fails if `run` does.
template <typename Base>
struct FalliblePass : Base {
  using Base::Base;
  virtual mlir::LogicalResult run() = 0;
  void runOnOperation() final {
    if (mlir::failed(run()))
      this->signalPassFailure();
  }
};

/// The ops under `root` that take a matrix that is not packed, in order.
llvm::SmallVector<TunableOp> collectTunableOps(mlir::Operation *root);

/// Whether `op` has a config, other than one that it got for want of a sample.
bool isTuned(TunableOp op);

Signature signatureOf(TunableOp op);

/// Refuses a design that `op` cannot have on `target`.
Status checkConfig(TunableOp op, const Design &design,
                   const DeviceInfo &target);

/// The features on the encoding of the op's matrix, or null.
FeaturesAttr featuresOf(TunableOp op);

/// Makes `op` use its matrix with these features, in place of any others.
void attachFeatures(TunableOp op, const Features &features);

/// Makes `op` use its matrix without the encoding wrapper.
void dropFeatures(TunableOp op);

/// Removes all that the tuning passes have added, but for the sample's name.
void forgetTuning(TunableOp op);

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_TUNABLE_H
