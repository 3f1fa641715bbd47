//===- Dialects.h - The dialects of a host program --------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNNER_DIALECTS_H
#define SPARSEDITTO_RUNNER_DIALECTS_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace sparseditto {

/// Adds the dialects that programs may use, with what upstream's sparsifier
/// needs to lower them. All of MLIR's would make the tools far larger.
void registerProgramDialects(mlir::DialectRegistry &registry);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNNER_DIALECTS_H
