//===- NpzFuzzer.cpp - Any arrays as a SciPy file -------------------------===//
//
// Changed bytes would seldom get past an archive's checksums, so the input
// chooses the arrays and is then packed properly.
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"

#include "Matrix/IO/Npy.h"
#include "Matrix/SampleFiles.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace sparseditto;

/// Mostly small.
static int32_t takeNumber(FuzzedDataProvider &input) {
  auto byte = input.ConsumeIntegral<uint8_t>();
  return byte < 192   ? byte % 8
         : byte < 240 ? 192 - byte
         : byte < 248 ? input.ConsumeIntegral<int32_t>()
                      : int32_t(kMaxExtent) - 250 + byte;
}

static std::string takeArray(FuzzedDataProvider &input) {
  std::vector<int64_t> shape(input.PickValueInArray({1, 1, 1, 2, 3, 0}));
  int64_t count = 1;
  for (int64_t &extent : shape) {
    // An array without elements may have any other extents.
    extent = count ? input.ConsumeIntegralInRange(0, 7) : takeNumber(input);
    count *= extent;
  }
  std::string bytes = io::npyHeader("<i4", shape);
  if (input.ConsumeBool())
    bytes = replaceAll(bytes, "False", "True ");
  while (count-- > 0) {
    int32_t number = takeNumber(input);
    bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
  }
  return bytes;
}

void sparseditto::fuzz(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const uint8_t *>(bytes.data()),
                           bytes.size());
  Members members = {
      {"format.npy",
       io::npyHeader("|S3", {}) +
           input.PickValueInArray({"csr", "csc", "coo", "bsr", "dia"})},
      {"shape.npy", takeArray(input)},
      {"data.npy", takeArray(input)}};
  while (input.remaining_bytes() && members.size() < 8) {
    const char *name =
        input.PickValueInArray({"indptr.npy", "indices.npy", "row.npy",
                                "col.npy", "coords.npy", "offsets.npy"});
    members.emplace_back(name, takeArray(input));
  }
  if (Result<CsrMatrix> matrix = readMatrix(fileWith(tar(members))))
    expect(isWellFormed(*matrix), "the matrix is well formed");
}
