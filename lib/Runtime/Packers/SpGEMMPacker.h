//===- SpGEMMPacker.h - Packing a pair of patterns --------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H
#define SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H

#include "Packer.h"

#include "sparseditto/Matrix/SpGEMM.h"

namespace sparseditto {

/// One packer call for the product of `a` and `b`, in progress.
struct SpGEMMPacker : PackerBase {
  struct Sections {
    /// The first row of each, and then the number of rows.
    std::vector<int32_t> cuts;
    int64_t products;
  };
  /// Cuts the rows into sections of at least `products`.
  Sections cutRows(int64_t products) const {
    Sections sections{{0}, 0};
    int64_t before = 0;
    for (int32_t row = 0; row < a.rows; ++row) {
      sections.products += productsOfRow(a, b, row);
      if (sections.products - before >= products || row + 1 == a.rows) {
        sections.cuts.push_back(row + 1);
        before = sections.products;
      }
    }
    return sections;
  }
  Failure refuse(int64_t products) const {
    return fail("a list of ", products, " products exceeds the workspace of ",
                mostBytes, " bytes");
  }

  /// Joins one array of every section.
  template <typename Section, typename Array>
  Status addJoined(const std::string &name,
                   const std::vector<Section> &sections,
                   Array Section::*array) {
    int64_t bytes = 0;
    for (const Section &section : sections)
      bytes += std::span(section.*array).size_bytes();
    DeviceBuffer &buffer = result.buffers[fullName(name)];
    SD_ASSIGN(buffer, device.allocate(bytes));
    for (DeviceAddress to = buffer.address();
         const Section &section : sections) {
      std::span piece(section.*array);
      SD_TRY(device.upload(to, piece.data(), piece.size_bytes()));
      to += piece.size_bytes();
    }
    return ok();
  }

  const CsrPattern &a, &b;
  /// A packer refuses a layout that takes more.
  int64_t mostBytes;
};

/// See PairFormat.h.
Status packPairs(SpGEMMPacker &packer);
Status packPlaces(SpGEMMPacker &packer);
/// See PanelFormat.h.
Status packPanels(SpGEMMPacker &packer);
/// See PatchFormat.h.
Status packPatches(SpGEMMPacker &packer);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_PACKERS_SPGEMMPACKER_H
