//===- VendorFormats.cpp - A matrix in the formats that cuSPARSE takes ----===//

#include "VendorFormats.h"

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <cstring>

using namespace sparseditto;

std::string VendorFormat::name() const {
  const char *names[] = {"coo", "sell", "bsr", "bell"};
  return kind == Coo ? names[kind] : concat(names[kind], size);
}

namespace {

class Converter {
public:
  Converter(const CsrPattern &a, std::string_view values, ElementType type,
            VendorFormat &format)
      : a(a), source(values), bytes(sizeOf(type)), format(format),
        size(format.size) {}

  /// False if the format would be mostly padding.
  bool convert() {
    format.rows = a.rows;
    format.cols = a.cols;
    if (format.kind == VendorFormat::SlicedEll)
      return toSlicedEll();
    if (format.kind != VendorFormat::Coo)
      return toBlocks();
    for (int32_t row = 0; row < a.rows; ++row)
      format.offsets.resize(a.rowPtr[row + 1], row);
    return true;
  }

private:
  void copyValue(int64_t to, int64_t from) {
    std::memcpy(&format.values[to * bytes], &source[from * bytes], bytes);
  }
  bool toSlicedEll();
  bool toBlocks();

  const CsrPattern &a;
  std::string_view source;
  int64_t bytes;
  VendorFormat &format;
  int size;
};

} // namespace

bool Converter::toSlicedEll() {
  int64_t places = 0;
  format.offsets = {0};
  for (int32_t first = 0; first < a.rows; first += size) {
    int32_t longest = 0;
    for (int32_t row = first; row < std::min(a.rows, first + size); ++row)
      longest = std::max(longest, a.rowLength(row));
    places += int64_t(longest) * size;
    if (places > std::min(4 * a.entries() + 100000, kMaxExtent))
      return false;
    format.offsets.push_back(int32_t(places));
  }
  format.columns.assign(places, -1);
  format.values.resize(places * bytes);
  for (int32_t row = 0; row < a.rows; ++row)
    for (int32_t j = 0; j < a.rowLength(row); ++j) {
      int64_t place =
          format.offsets[row / size] + int64_t(j) * size + row % size;
      format.columns[place] = a.colIdx[a.rowPtr[row] + j];
      copyValue(place, a.rowPtr[row] + j);
    }
  return true;
}

bool Converter::toBlocks() {
  bool isEll = format.kind == VendorFormat::BlockedEll;
  int32_t blockRows = (a.rows + size - 1) / size,
          blockCols = (a.cols + size - 1) / size;
  format.rows = int64_t(blockRows) * size;
  format.cols = int64_t(blockCols) * size;
  std::vector<int32_t> offsets = {0}, columns, seenIn(blockCols, -1);
  int64_t widest = 0, blocks = 0;
  for (int32_t i = 0; i < blockRows; ++i) {
    int32_t first = i * size, last = std::min(a.rows, first + size);
    for (int32_t p = a.rowPtr[first]; p < a.rowPtr[last]; ++p)
      if (std::exchange(seenIn[a.colIdx[p] / size], i) != i)
        columns.push_back(a.colIdx[p] / size);
    std::sort(columns.begin() + offsets.back(), columns.end());
    widest = std::max(widest, std::ssize(columns) - offsets.back());
    offsets.push_back(int32_t(columns.size()));
    blocks = isEll ? widest * blockRows : std::ssize(columns);
    if (blocks * size * size >
        std::min((isEll ? 4 : 3) * a.entries(), kMaxExtent))
      return false;
  }

  format.values.resize(blocks * size * size * bytes);
  for (int32_t row = 0; row < a.rows; ++row) {
    int64_t first = offsets[row / size], block = first;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p) {
      while (columns[block] != a.colIdx[p] / size)
        ++block;
      int64_t line =
          isEll ? row * widest + (block - first) : block * size + row % size;
      copyValue(line * size + a.colIdx[p] % size, p);
    }
  }
  if (!isEll) {
    format.offsets = std::move(offsets);
    format.columns = std::move(columns);
    return true;
  }
  format.columns.assign(blocks, -1);
  for (int32_t i = 0; i < blockRows; ++i)
    std::copy(columns.begin() + offsets[i], columns.begin() + offsets[i + 1],
              format.columns.begin() + i * widest);
  return true;
}

std::vector<VendorFormat>
sparseditto::convertForVendor(const CsrPattern &pattern,
                              std::string_view values, ElementType type) {
  std::vector<VendorFormat> formats = {{VendorFormat::Coo},
                                       {VendorFormat::SlicedEll, 32},
                                       {VendorFormat::SlicedEll, 128},
                                       {VendorFormat::Bsr, 2},
                                       {VendorFormat::Bsr, 3},
                                       {VendorFormat::Bsr, 4},
                                       {VendorFormat::Bsr, 8},
                                       {VendorFormat::BlockedEll, 8},
                                       {VendorFormat::BlockedEll, 16},
                                       {VendorFormat::BlockedEll, 32}};
  parallelFor(std::ssize(formats), 1, [&](int64_t i, int64_t) {
    if (!Converter(pattern, values, type, formats[i]).convert())
      formats[i].size = 0;
  });
  std::erase_if(formats,
                [](const VendorFormat &format) { return !format.size; });
  return formats;
}
