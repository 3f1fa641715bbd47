//===- VendorFormats.cpp - A matrix in the formats that cuSPARSE takes ----===//

#include "Baseline.h"

#include "sparseditto/Support/Parallel.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

using namespace sparseditto;

namespace {

/// The arrays of a VendorFormat, on the host.
struct HostFormat {
  std::vector<int32_t> offsets, columns;
  std::string values;
};

} // namespace

// These return nothing if the format would be mostly padding. Each of `values`
// has so many `bytes`.

static std::optional<HostFormat> toSlicedEll(const CsrPattern &a,
                                             std::string_view values,
                                             int64_t bytes, int size) {
  HostFormat format{.offsets = {0}};
  int64_t places = 0;
  for (int32_t first = 0; first < a.rows; first += size) {
    int32_t longest = 0;
    for (int32_t row = first; row < std::min(a.rows, first + size); ++row)
      longest = std::max(longest, a.rowLength(row));
    places += int64_t(longest) * size;
    if (places > std::min(4 * a.entries() + 100000, kMaxExtent))
      return std::nullopt;
    format.offsets.push_back(int32_t(places));
  }
  format.columns.assign(places, -1);
  format.values.resize(places * bytes);
  for (int32_t row = 0; row < a.rows; ++row)
    for (int32_t j = 0; j < a.rowLength(row); ++j) {
      int64_t place =
          format.offsets[row / size] + int64_t(j) * size + row % size;
      format.columns[place] = a.colIdx[a.rowPtr[row] + j];
      values.copy(&format.values[place * bytes], bytes,
                  (a.rowPtr[row] + j) * bytes);
    }
  return format;
}

static std::optional<HostFormat> toBlocks(const CsrPattern &a,
                                          std::string_view values,
                                          int64_t bytes, int size, bool isEll) {
  int32_t blockRows = (a.rows + size - 1) / size,
          blockCols = (a.cols + size - 1) / size;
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
      return std::nullopt;
  }

  HostFormat format;
  format.values.resize(blocks * size * size * bytes);
  for (int32_t row = 0; row < a.rows; ++row) {
    int64_t first = offsets[row / size], block = first;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p) {
      while (columns[block] != a.colIdx[p] / size)
        ++block;
      int64_t line =
          isEll ? row * widest + (block - first) : block * size + row % size;
      int64_t place = line * size + a.colIdx[p] % size;
      values.copy(&format.values[place * bytes], bytes, p * bytes);
    }
  }
  if (!isEll) {
    format.offsets = std::move(offsets);
    format.columns = std::move(columns);
    return format;
  }
  format.columns.assign(blocks, -1);
  for (int32_t i = 0; i < blockRows; ++i)
    std::copy(columns.begin() + offsets[i], columns.begin() + offsets[i + 1],
              format.columns.begin() + i * widest);
  return format;
}

Result<std::vector<VendorFormat>>
sparseditto::convertForVendor(Device &device, const CsrPattern &pattern,
                              DeviceAddress values, ElementType type) {
  using enum VendorFormat::Kind;
  const char *names[] = {"csr", "coo", "sell", "bsr", "bell"};
  constexpr std::pair<VendorFormat::Kind, int> kShapes[] = {
      {Csr, 1},        {Coo, 1},         {SlicedEll, 32}, {SlicedEll, 128},
      {Bsr, 2},        {Bsr, 3},         {Bsr, 4},        {Bsr, 8},
      {BlockedEll, 8}, {BlockedEll, 16}, {BlockedEll, 32}};
  int64_t bytes = sizeOf(type);
  std::string onHost(pattern.entries() * bytes, '\0');
  SD_TRY(device.download(onHost.data(), values, std::ssize(onHost),
                         device.stream()));
  std::optional<HostFormat> hosts[std::size(kShapes)];
  parallelFor(std::ssize(kShapes), 1, [&](int64_t i, int64_t) {
    auto [kind, size] = kShapes[i];
    hosts[i] = kind >= Bsr
                   ? toBlocks(pattern, onHost, bytes, size, kind == BlockedEll)
               : kind == SlicedEll ? toSlicedEll(pattern, onHost, bytes, size)
                                   : HostFormat();
    if (kind == Coo)
      for (int32_t row = 0; row < pattern.rows; ++row)
        hosts[i]->offsets.resize(pattern.rowPtr[row + 1], row);
  });
  std::vector<VendorFormat> formats;
  for (auto [shape, host] : llvm::zip(kShapes, hosts)) {
    if (!host)
      continue;
    auto [kind, size] = shape;
    int64_t side = kind >= Bsr ? size : 1;
    VendorFormat format{kind,
                        size > 1 ? concat(names[kind], size) : names[kind],
                        size, (pattern.rows + side - 1) / side * side,
                        (pattern.cols + side - 1) / side * side};
    SD_ASSIGN(format.offsets, device.copyToDevice(host->offsets));
    SD_ASSIGN(format.columns, device.copyToDevice(host->columns));
    SD_ASSIGN(format.values, device.copyToDevice(host->values));
    formats.push_back(std::move(format));
  }
  return formats;
}
