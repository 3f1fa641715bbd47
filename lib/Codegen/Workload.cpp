//===- Workload.cpp - What the choice of a design may know ----------------===//

#include "sparseditto/Codegen/Workload.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

Workload::Workload(const Signature &signature, const Features &features,
                   const DeviceInfo &target, bool deterministic)
    : signature(signature), f(features), target(target),
      deterministic(deterministic), width(int(measuredWidth(signature))),
      elementBytes(double(sizeOf(signature.type))),
      gatheredBytes(double(sizeOf(signature.operandType()))),
      matrixBytes(f.entries * (elementBytes + 4)),
      operandBytes(f.cols * width * gatheredBytes),
      resultBytes(f.rows * width * double(sizeOf(signature.resultType()))) {}

double Workload::windowReuse(int rows) const {
  return rows == 1   ? 1
         : rows == 2 ? f.windowReuse2
         : rows == 3 ? f.windowReuse3
         : rows < 8 ? f.windowReuse4
                    : std::max(8 * f.blockFill8,
                               f.windowReuse4 *
                                   std::pow(f.tileReuse / f.windowReuse4, 0.3));
}

double Workload::blockFill(int side) const {
  // Rows that share their columns mostly come from square blocks.
  return side == 4   ? f.blockFill4
         : side == 6 ? blockFill(2) * blockFill(3)
                     : windowReuse(side) / side;
}

int64_t sparseditto::blocksThatFit(int64_t sharedBytes,
                                   const DeviceInfo &target) {
  return (target.sharedBytesPerBlock + kReservedShared) /
         (sharedBytes + kReservedShared);
}
