//===- Registration.h - Registration through MLIR's C API -------*- C++ -*-===//

#ifndef SPARSEDITTO_PLUGIN_REGISTRATION_H
#define SPARSEDITTO_PLUGIN_REGISTRATION_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTNEXTLINE(readability-identifier-naming): MLIR chooses the name.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(SparseDitto, sparseditto);

/// Makes SparseDitto's passes known to mlirParsePassPipeline.
MLIR_CAPI_EXPORTED void sparsedittoRegisterPasses(void);

#ifdef __cplusplus
}
#endif

#endif // SPARSEDITTO_PLUGIN_REGISTRATION_H
