//===- Packer.h - What a packer is given ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_PACKER_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_PACKER_H

#include "sparseditto/Runtime/Packing.h"
#include "sparseditto/Support/Memory.h"

namespace sparseditto {

/// Like a vector, but not cleared: the threads that fill it touch it first.
template <typename T>
class RawArray {
public:
  explicit RawArray(size_t count = 0)
      : items(std::make_unique_for_overwrite<T[]>(count)), count(count) {}
  T *data() const { return items.get(); }
  size_t size() const { return count; }
  T &operator[](size_t i) const { return items[i]; }

private:
  std::unique_ptr<T[]> items;
  size_t count;
};

inline int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// One packer call in progress: its parameters, and where its results go.
struct PackerBase {
  Result<int> parameter(const std::string &name, int least, int most) const;
  Result<int> optionalParameter(const std::string &name, int least, int most,
                                int otherwise) const {
    if (!call.parameters.contains(name))
      return otherwise;
    return parameter(name, least, most);
  }
  Result<int> powerOfTwo(const std::string &name, int most) const;
  /// Refuses a parameter that packerTable lacks. It would stand for another
  /// layout than the packer makes, and the plan's kernels would misread that.
  Status checkParameterNames() const;
  /// With the prefix, for a result that is in that table.
  std::string fullName(const std::string &name) const;

  void addScalar(const std::string &name, int64_t value) {
    result.scalars[fullName(name)] = value;
  }
  template <typename Container>
  Status addBuffer(const std::string &name, const Container &contents) {
    SD_ASSIGN(result.buffers[fullName(name)], device.copyToDevice(contents));
    return ok();
  }

  Device &device;
  const PackerCall &call;
  PackedPattern &result;
};

/// A call for one matrix.
struct Packer : PackerBase {
  /// Reserves `count` places among the values and returns the first, which is
  /// also the scalar `valueBase`. Refuses a layout that is mostly holes.
  Result<int64_t> claimValues(int64_t count);
  /// All rows, with similar ones next to each other.
  Result<const int32_t *> clusteredRows();

  const CsrPattern &pattern;
  PackingCache &cache;
  /// The packer sets this for each entry that it takes.
  int32_t *const destination;
};

Status packCsr(Packer &packer);
Status packCsc(Packer &packer);
Status packGaps(Packer &packer);
Status packCoo(Packer &packer);
Status packSell(Packer &packer);
Status packSegments(Packer &packer);
Status packTiles(Packer &packer);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_PACKER_H
