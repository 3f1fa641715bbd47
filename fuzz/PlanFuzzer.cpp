//===- PlanFuzzer.cpp - Any bytes as a plan -------------------------------===//
//
// A plan that loads is also bound and called, so its packers, expressions and
// steps run. Its kernels do not: they are code, and trusted as such.
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "IdleDevice.h"

#include "sparseditto/Runtime/BoundMatrix.h"
#include "sparseditto/Runtime/SDDMM.h"
#include "sparseditto/Runtime/SpGEMM.h"

#include <cstring>
#include <zlib.h>

using namespace sparseditto;

constexpr size_t kChecksumAt = 12, kLengthAt = 16, kHeaderBytes = 24;

/// Makes the header agree with the body, and returns the checksum.
static uint32_t seal(std::string &bytes) {
  uint64_t length = bytes.size() - kHeaderBytes;
  auto checksum = uint32_t(crc32_z(
      0, reinterpret_cast<const Bytef *>(bytes.data() + kHeaderBytes), length));
  std::memcpy(&bytes[kChecksumAt], &checksum, sizeof(checksum));
  std::memcpy(&bytes[kLengthAt], &length, sizeof(length));
  return checksum;
}

static CsrMatrix matrixOf(int rows, int cols, int longestRow, int step) {
  std::vector<Triplet> entries;
  for (int row = 0; row < rows; ++row)
    for (int i = 0; i < (row == 2 ? longestRow : row % 4) && cols; ++i)
      entries.push_back({row, int32_t((row + int64_t(i) * step) % cols), 1});
  return *fromTriplets(rows, cols, entries);
}

static void requireDistinctPlaces(Device &device, const CsrPattern &pattern,
                                  const Program &program) {
  auto packed = packPattern(device, pattern, program.packers);
  if (!packed)
    return;
  const auto *first = reinterpret_cast<const int32_t *>(
      (*packed)->buffers.at("destination").address());
  std::vector<int32_t> places(first, first + pattern.entries());
  std::ranges::sort(places);
  expect(places.empty() ||
             (places.front() >= 0 &&
              places.back() < (*packed)->scalars.at("valueCount") &&
              std::ranges::adjacent_find(places) == places.end()),
         "each entry has a place of its own among the values");
}

void sparseditto::fuzz(std::string_view input) {
  std::string bytes(input);
  uint32_t checksum = 0;
  if (!parsePlan(bytes) && bytes.size() >= kHeaderBytes)
    checksum = seal(bytes);
  Result<Plan> plan = parsePlan(bytes);
  if (!plan)
    return;
  std::string written = serializePlan(*plan);
  Result<Plan> again = parsePlan(written);
  expect(again && serializePlan(*again) == written, "the plan reads back");

  static const CsrMatrix matrices[] = {
      matrixOf(37, 41, 5, 1),
      matrixOf(9, 700, 300, 2),
      matrixOf(3, 0, 0, 0),
      matrixOf(0, 3, 0, 0),
      matrixOf(5, 1, 1, 1),
      matrixOf(11, int(kMaxExtent), 40, int(kMaxExtent / 39 - 1))};
  const CsrMatrix &a = matrices[checksum % std::size(matrices)];
  IdleDevice device;
  if (plan->op.starts_with("spgemm")) {
    const CsrMatrix &left = matrices[0];
    static const CsrMatrix right = transpose(left);
    (void)multiplyOnHost(device, *plan, left, left.values.data(), right,
                         right.values.data());
    return;
  }
  if (Result<SDDMM> sampled = SDDMM::bind(device, *plan, a)) {
    for (int64_t width : {plan->width, int64_t(3)})
      (void)sampled->multiply({1 << 20, 1 << 20, 256, width, width, width},
                              device.stream());
    return;
  }
  requireDistinctPlaces(device, a, plan->tuned);
  Result<BoundMatrix> bound = BoundMatrix::bind(device, *plan, a);
  if (bound && bound->setHostValues(a.values.data()))
    for (int64_t width : {plan->width, int64_t(3)})
      (void)bound->multiply({256, 512, width, width, width}, device.stream());
}
