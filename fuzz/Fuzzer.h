//===- Fuzzer.h - What the fuzz targets share -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_FUZZ_FUZZER_H
#define SPARSEDITTO_FUZZ_FUZZER_H

#include "sparseditto/Support/Memory.h"

#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace sparseditto {

/// Each target defines this.
void fuzz(std::string_view input);

inline void expect(bool holds, const char *property) {
  if (holds)
    return;
  std::fprintf(stderr, "expected that %s\n", property);
  std::abort();
}

/// The path of a file in memory that has `bytes`, until the next call.
inline std::string fileWith(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  expect(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, bytes.data(), bytes.size(), 0) ==
                 std::ssize(bytes),
         "the input can be stored");
  return concat("/proc/self/fd/", descriptor);
}

} // namespace sparseditto

// NOLINTNEXTLINE
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // Far below libFuzzer's limit, so that an unchecked allocation is a finding.
  sparseditto::assumeAvailableMemory(2 << 20);
  sparseditto::fuzz({data, size});
  return 0;
}

#endif // SPARSEDITTO_FUZZ_FUZZER_H
