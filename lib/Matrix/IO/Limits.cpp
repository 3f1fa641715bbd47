//===- Limits.cpp - What a file may ask for -------------------------------===//

#include "Limits.h"

#include "../Assemble.h"

#include <algorithm>

using namespace sparseditto;

Status io::checkSize(int64_t rows, int64_t cols, int64_t entries) {
  if (std::max(rows, cols) > kMaxExtent)
    return fail("the shape ", rows, " x ", cols, " exceeds the limit of ",
                kMaxExtent);
  if (entries > kMaxExtent)
    return fail(entries, " entries exceed the limit of ", kMaxExtent);
  // Loose entries and the CSR are in memory together.
  constexpr int64_t kBytesPerEntry = sizeof(Triplet) + kAssemblyBytesPerEntry;
  return checkMemory(
      4 * rows + kBytesPerEntry * entries,
      concat("a ", rows, " x ", cols, " matrix",
             entries ? concat(" of ", entries, " entries") : ""));
}
