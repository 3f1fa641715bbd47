//===- Problem.cpp - All that the choice of a design may know -------------===//

#include "sparseditto/Agent/Problem.h"

using namespace sparseditto;

Problem::Problem(const Signature &signature, const Features &ofOperands,
                 const DeviceInfo &target, bool deterministic, Weights weights)
    : signature(signature), features(ofOperands), target(target),
      deterministic(deterministic), weights(std::move(weights)) {
  Features &f = features;
  f.workingSet = op().fitFeatures(f, signature) / double(target.l2Bytes);
  double lanes =
      std::clamp<double>(std::ceil(f.typicalResultRow / 4), 1, kWarpSize);
  f.waves = f.rows * lanes / (2048.0 * target.multiprocessors);
}

double sparseditto::csrBytes(const Problem &problem, double rows,
                             double entries) {
  return entries * double(4 + sizeOf(problem.signature.type)) + 4 * (rows + 1);
}

double sparseditto::csrBytes(const Problem &problem) {
  return csrBytes(problem, problem.features.rows, problem.features.entries);
}

double sparseditto::memoryFloor(const Problem &problem,
                                const Measured &measured) {
  constexpr double kEmptyLaunchUs = 0.83;
  return std::max(
      kEmptyLaunchUs,
      problem.op().floorBytes(problem, measured) /
          (measured.bytesPerUs > 0 ? measured.bytesPerUs : kDramBytesPerUs));
}
