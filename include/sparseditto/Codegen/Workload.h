//===- Workload.h - What the choice of a design may know --------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_WORKLOAD_H
#define SPARSEDITTO_CODEGEN_WORKLOAD_H

#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Matrix/Features.h"

namespace sparseditto {

/// Of an H100.
constexpr double kDramBytesPerUs = 2.8e6, kLaunchUs = 1.1;

/// A problem as formats see it, with the quantities that proposals and
/// predictions both derive from it. It refers to its arguments.
struct Workload {
  Workload(const Signature &signature, const Features &features,
           const DeviceInfo &target, bool deterministic);

  const Signature &signature;
  const Features &f;
  const DeviceInfo &target;
  /// Whether only designs will do that give the same bits in every run.
  bool deterministic;
  /// The width that candidates are measured at.
  int width;
  /// Of a value of the matrix or a sum, and of an element of x.
  double elementBytes, gatheredBytes;
  double matrixBytes, operandBytes, resultBytes;

  bool isVector() const { return width == 1; }
  /// Whether repeated calls find everything in L2. A line may be held by both
  /// halves of the cache, so only part of it counts.
  bool fitsL2() const {
    return matrixBytes + operandBytes + resultBytes <
           0.6 * double(target.l2Bytes);
  }
  /// Entries over distinct columns in `rows` neighbouring rows.
  double windowReuse(int rows) const;
  /// An estimate of the share of a square block's places that hold entries.
  double blockFill(int side) const;
};

/// The bytes of a multiprocessor's shared memory that the driver keeps for each
/// block.
constexpr int64_t kReservedShared = 1024;

/// The blocks with so much shared memory that a multiprocessor has room for.
int64_t blocksThatFit(int64_t sharedBytes, const DeviceInfo &target);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_WORKLOAD_H
