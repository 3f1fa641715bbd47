//===- SearchFiles.h - Between a matrix and its search ----------*- C++ -*-===//
//
// `sd-worker --search PARENT REQUEST REPLY` reads one file and writes another.
// Both are in no folder, and live no longer than the two processes.
//
// A request has the release, a SearchRequest, the device's name, a plan with no
// programs, and the row offsets and the columns. A reply has a failure's
// message, which is empty if more follows: the plan, the packed pattern's
// scalars and then its buffers as a count and pairs of a name and a value, and
// the `starts` and `sources` of a ValueSources. For
// SearchRequest::wantsOnlyPlan it ends after the plan.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_SEARCHFILES_H
#define SPARSEDITTO_RUNTIME_SEARCHFILES_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Support/Memory.h"

#include <fstream>

namespace sparseditto {

enum class SearchKind : uint8_t {
  /// Only looks into the tuning cache, and leaves the GPU alone.
  Recall,
  /// Beside a program that is using the GPU.
  Background,
  /// As `sd-run tune` does.
  Blocking
};

struct SearchRequest {
  SearchKind kind = SearchKind::Recall;
  /// Of a blocking search, in seconds. A negative one is the default.
  double budget = -1;
  int64_t rows = 0, cols = 0;
  /// Device::ordinal, and the members of DeviceInfo.
  int ordinal = 0, sm = 0, multiprocessors = 0;
  int64_t sharedBytesPerBlock = 0, l2Bytes = 0;
  bool emulated = false;
  bool usesCaches = true;
  /// Whether the operator reads the pattern as it is.
  bool wantsOnlyPlan = false;
};

/// A sequence of arrays, each after its length.
class SearchFile {
public:
  SearchFile(const std::string &path, std::ios::openmode mode)
      : file(path, mode | std::ios::binary) {}

  template <typename Array>
  void put(const Array &items) {
    putOne(int64_t(items.size()));
    file.write(reinterpret_cast<const char *>(items.data()),
               std::streamsize(items.size() * sizeof(items[0])));
  }
  template <typename T>
  void putOne(const T &item) {
    file.write(reinterpret_cast<const char *>(&item), sizeof(T));
  }
  Status finish() {
    return file.flush() ? ok() : fail("cannot write a temporary file");
  }

  template <typename Array = std::string>
  Result<Array> take() {
    SD_ASSIGN(int64_t count, takeOne<int64_t>());
    int64_t bytes = count * int64_t(sizeof(typename Array::value_type));
    SD_TRY(checkMemory(bytes, "a search"));
    Array items(count, 0);
    SD_TRY(read(items.data(), bytes));
    return items;
  }
  template <typename T>
  Result<T> takeOne() {
    T item;
    SD_TRY(read(&item, sizeof(T)));
    return item;
  }

private:
  Status read(void *to, int64_t bytes) {
    return file.read(static_cast<char *>(to), bytes)
               ? ok()
               : fail("the search ended without a result");
  }

  std::fstream file;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_SEARCHFILES_H
