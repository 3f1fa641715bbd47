//===- Transpose.cpp - Transposing on the GPU -----------------------------===//
//
// A stable radix sort orders the entries' numbers by column. Slots after the
// last row get the column `cols`, and so end up after the last row again.
//
//===----------------------------------------------------------------------===//

#include "Transpose.h"

#include "../Packers/Packer.h"
#include "sparseditto/Runtime/DevicePacking.h"
#include "sparseditto/Runtime/Portfolio.h"

#include <algorithm>

using namespace sparseditto;
using namespace sparseditto::ladder;

Status ladder::listRows(KernelCalls &calls, const CsrArrays &of,
                        DeviceAddress to) {
  // An entry's row is the number of rows that end no later than it starts.
  return calls.run("count_below", of.entries,
                   {{"sorted", of.rowPtr + 4},
                    {"length", of.rows},
                    {"count", of.entries},
                    {"offset", 1},
                    {"to", to}});
}

Status Transpose::sort(KernelCalls &calls, const CsrArrays &of,
                       std::span<DeviceBuffer, 3> scratch) {
  auto &otherKeys = scratch[0], &otherSources = scratch[1], &table = scratch[2];
  // A warp takes a chunk. Long ones keep the table small and fill whole
  // sectors.
  int64_t count = of.entries,
          chunk = std::clamp<int64_t>(count / 8192 / 32, 8, 128) * 32;
  int64_t chunks = ceilDiv(count, chunk);
  for (DeviceBuffer *buffer : {&colIdx, &sources, &otherKeys, &otherSources}) {
    SD_ASSIGN(*buffer, calls.allocate("to", 4 * count));
  }
  SD_ASSIGN(table, calls.allocate("table", (chunks + 1) * kDigits * 4));
  calls.names.insert({{"rows", of.rows},
                      {"cols", of.cols},
                      {"count", count},
                      {"rowPtr", of.rowPtr},
                      {"keys", of.colIdx},
                      {"chunk", chunk},
                      {"tableWidth", chunks},
                      {"totals", table.address() + chunks * kDigits * 4}});
  for (int shift = 0; !shift || of.cols >> shift; shift += kDigitBits) {
    SD_TRY(calls.run("count_digits", 32 * chunks, {{"shift", shift}}));
    SD_TRY(calls.run("scan_table", kDigits * calls.stepOf("scan_table").block));
    SD_TRY(calls.run("move_by_digit", 32 * chunks,
                     {{"newKeys", otherKeys.address()},
                      {"newSources", otherSources.address()}}));
    std::swap(colIdx, otherKeys);
    std::swap(sources, otherSources);
    calls.names["keys"] = int64_t(colIdx.address());
    calls.names["sources"] = int64_t(sources.address());
  }
  SD_ASSIGN(rowPtr, calls.allocate("to", 4 * (of.cols + 1)));
  SD_TRY(calls.run("count_below", of.cols + 1,
                   {{"sorted", colIdx.address()},
                    {"length", count},
                    {"count", of.cols + 1},
                    {"offset", 0}}));
  SD_TRY(listRows(calls, of, otherKeys.address()));
  return calls.run("gather_indices", count,
                   {{"from", otherKeys.address()}, {"to", colIdx.address()}});
}

Result<Transpose> Transpose::create(PrecompiledKernels &kernels,
                                    const CsrArrays &of, Stream stream,
                                    bool hasValues) {
  Transpose self;
  ElementType valueType = sumTypeOf(of.type);
  SD_ASSIGN(self.loaded, kernels.find({Role::Transpose, valueType}));
  KernelCalls calls{*self.loaded, stream};
  {
    DeviceBuffer scratch[3];
    Status sorted = self.sort(calls, of, scratch);
    SD_TRY(kernels.device.synchronize(stream));
    if (!sorted)
      return sorted.failure();
  }
  if (hasValues) {
    SD_ASSIGN(self.values,
              kernels.device.allocatePooled(of.entries * sizeOf(valueType)));
  }
  self.arrays = {of.cols,
                 of.rows,
                 of.entries,
                 self.rowPtr.address(),
                 self.colIdx.address(),
                 self.values.address(),
                 of.type};
  self.arrays.hasValidColumns = true;
  self.arrays.semiring = of.semiring;
  return self;
}

Status Transpose::setValues(DeviceAddress given, Stream stream) {
  return KernelCalls{*loaded, stream}.run("gather_values", arrays.entries,
                                          {{"count", arrays.entries},
                                           {"sources", sources.address()},
                                           {"from", given},
                                           {"to", values.address()}});
}
