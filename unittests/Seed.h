//===- Seed.h - Where random tests start ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_SEED_H
#define SPARSEDITTO_UNITTESTS_SEED_H

#include <cstdlib>

namespace sparseditto {

/// Always the same, unless $SPARSEDITTO_TEST_SEED asks for other cases. A test
/// may use this seed and the next thousand.
inline unsigned testSeed() {
  const char *chosen = std::getenv("SPARSEDITTO_TEST_SEED");
  return chosen ? 1000 * unsigned(std::atoi(chosen)) : 0;
}

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_SEED_H
