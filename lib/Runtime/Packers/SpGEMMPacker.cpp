//===- SpGEMMPacker.cpp - Packing a pair of patterns ----------------------===//

#include "SpGEMMPacker.h"

#include "sparseditto/Matrix/SpGEMM.h"

using namespace sparseditto;

SpGEMMPacker::Sections SpGEMMPacker::cutRows(int64_t products) const {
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

Failure SpGEMMPacker::refuse(int64_t products) const {
  return fail("a list of ", products, " products exceeds the workspace of ",
              mostBytes, " bytes");
}

Status
SpGEMMPacker::addBuffer(const std::string &name,
                        std::span<const std::span<const std::byte>> pieces) {
  int64_t bytes = 0;
  for (std::span piece : pieces)
    bytes += std::ssize(piece);
  SD_ASSIGN(DeviceBuffer buffer, device.allocate(bytes));
  for (DeviceAddress to = buffer.address(); std::span piece : pieces) {
    SD_TRY(device.upload(to, piece.data(), std::ssize(piece)));
    to += piece.size();
  }
  result.buffers[concat(call.prefix, ".", name)] = std::move(buffer);
  return ok();
}
