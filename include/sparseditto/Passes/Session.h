//===- Session.h - Tuning modules from C++ ----------------------*- C++ -*-===//

#ifndef SPARSEDITTO_PASSES_SESSION_H
#define SPARSEDITTO_PASSES_SESSION_H

#include "sparseditto/Agent/Tuner.h"

#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

/// Runs the passes of --sparseditto-tune, with one worker process for all
/// calls. A matrix that is in no module goes to a Tuner instead.
class Session {
public:
  /// `device` is "auto", "cuda" or "emulator".
  static Result<std::unique_ptr<Session>> create(const std::string &device);

  const DeviceInfo &target() const { return tuner->target(); }
  mlir::MLIRContext *context() { return &ownContext; }

  /// Tunes what is not yet tuned in `module`, which belongs to context(). The
  /// causes of a failure go to that context's diagnostic handlers.
  mlir::LogicalResult tune(mlir::ModuleOp module, const TuneOptions &options);

private:
  mlir::MLIRContext ownContext{mlir::MLIRContext::Threading::DISABLED};
  std::shared_ptr<Tuner> tuner;
};

} // namespace sparseditto

#endif // SPARSEDITTO_PASSES_SESSION_H
