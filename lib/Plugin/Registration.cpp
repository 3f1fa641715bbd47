//===- Registration.cpp - Entering another compiler -----------------------===//

#include "sparseditto/Plugin/Registration.h"
#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/CAPI/Registration.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace sparseditto;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(SparseDitto, sparseditto,
                                      SparseDittoDialect)

void sparsedittoRegisterPasses() { registerPasses(); }

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "SparseDitto", SPARSEDITTO_VERSION,
          [](mlir::DialectRegistry *registry) {
            registry->insert<SparseDittoDialect>();
            registerTransformExtension(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "SparseDitto", SPARSEDITTO_VERSION,
          registerPasses};
}
