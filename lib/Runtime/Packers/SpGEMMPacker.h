//===- SpGEMMPacker.h - Packing a pair of patterns --------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H

#include "sparseditto/Runtime/Packing.h"

namespace sparseditto {

/// One packer call for the product of `a` and `b`, in progress.
struct SpGEMMPacker {
  struct Sections {
    /// The first row of each, and then the number of rows.
    std::vector<int32_t> cuts;
    int64_t products;
  };
  /// Cuts the rows into sections of at least `products`.
  Sections cutRows(int64_t products) const;
  Failure refuse(int64_t products) const;

  void addScalar(const std::string &name, int64_t value) {
    result.scalars[concat(call.prefix, ".", name)] = value;
  }
  /// Joins one array of every section.
  template <typename Section, typename Array>
  Status addBuffer(const std::string &name,
                   const std::vector<Section> &sections,
                   Array Section::*array) {
    std::vector<std::span<const std::byte>> pieces;
    pieces.reserve(sections.size());
    for (const Section &section : sections)
      pieces.push_back(std::as_bytes(std::span(section.*array)));
    return addBuffer(name, pieces);
  }
  Status addBuffer(const std::string &name,
                   std::span<const std::span<const std::byte>> pieces);

  Device &device;
  const CsrPattern &a, &b;
  const PackerCall &call;
  /// A packer refuses a layout that takes more.
  int64_t mostBytes;
  PackedPattern &result;
};

/// See PairFormat.h.
Status packPairs(SpGEMMPacker &packer);
Status packPlaces(SpGEMMPacker &packer);
/// See PanelFormat.h.
Status packPanels(SpGEMMPacker &packer);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H
