//===- Registry.cpp - What the extended tools add -------------------------===//

#include "sparseditto/Agent/Operator.h"

namespace sparseditto::formats {
[[gnu::constructor]] static void registerAll() { SD_REGISTER_FORMAT(strips); }
} // namespace sparseditto::formats

namespace sparseditto::operators {
[[gnu::constructor]] static void registerAll() {
  SD_REGISTER_OPERATOR(rowSums);
}
} // namespace sparseditto::operators
