//===- Precompiled.h - Generating what the runtime embeds -------*- C++ -*-===//

#ifndef SPARSEDITTO_OPERATORS_PRECOMPILED_H
#define SPARSEDITTO_OPERATORS_PRECOMPILED_H

#include "sparseditto/Runtime/Precompiled.h"

namespace sparseditto {

/// All that the runtime asks for.
std::vector<PlanKey> precompiledKeys();

/// A plan as Runtime/Precompiled.h describes it, not yet compiled. `sm` is 0
/// for the emulator.
Result<Plan> generatePrecompiled(const PlanKey &key, int sm);

/// `sd-worker --search`; see Runtime/SearchFiles.h.
int searchMain(int argc, char **argv);

} // namespace sparseditto

#endif // SPARSEDITTO_OPERATORS_PRECOMPILED_H
