//===- PassFiles.h - The files that modules and passes name -----*- C++ -*-===//

#ifndef SPARSEDITTO_TRANSFORMS_PASSFILES_H
#define SPARSEDITTO_TRANSFORMS_PASSFILES_H

#include "sparseditto/Support/FileUses.h"

namespace mlir {
class Location;
class Operation;
} // namespace mlir

namespace sparseditto {

struct TuneOptions;

/// Adds the files that the options name.
Status addOptionFiles(const TuneOptions &options, FileUses &uses);

/// Where to look for a sample: a relative name that the working directory lacks
/// may be beside the source.
std::string locateSample(llvm::StringRef name, mlir::Location location);

/// Adds as inputs the samples of `module`, and the files that it may read when
/// it runs.
Status addModuleFiles(mlir::Operation *module, FileUses &uses);

} // namespace sparseditto

#endif // SPARSEDITTO_TRANSFORMS_PASSFILES_H
