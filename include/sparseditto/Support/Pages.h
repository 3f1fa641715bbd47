//===- Pages.h - Memory straight from the system ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_PAGES_H
#define SPARSEDITTO_SUPPORT_PAGES_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <memory>

namespace sparseditto {

/// Zeros that take memory only once they are touched. Unlike the heap's, that
/// memory surely returns to the system with this object.
class Pages {
public:
  static Result<Pages> map(int64_t bytes);

  template <typename T>
  T *as() const {
    return static_cast<T *>(start.get());
  }

private:
  struct Unmap {
    void operator()(void *start) const;
    int64_t bytes;
  };
  std::unique_ptr<void, Unmap> start;
};

/// Takes the page faults of memory that is about to be filled, on all cores.
/// Its contents are then undefined.
void populatePages(void *start, int64_t bytes);

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_PAGES_H
