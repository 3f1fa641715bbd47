//===- Registration.cpp - Pass registration -------------------------------===//

#include "sparseditto/Passes/Passes.h"

namespace sparseditto {
#define GEN_PASS_REGISTRATION
#include "sparseditto/Transforms/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "sparseditto/Passes/Passes.h.inc"

void registerPasses() {
  registerTransformsPasses();
  registerTuningPasses();
}
} // namespace sparseditto
