//===- Problem.h - All that the choice of a design may know -----*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_PROBLEM_H
#define SPARSEDITTO_AGENT_PROBLEM_H

#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Agent/Weights.h"

namespace sparseditto {

struct Problem {
  /// `ofOperands` is the result of analyze, or for a sparse right operand of
  /// analyzeSpGEMM. It may also be another problem's features.
  Problem(const Signature &signature, const Features &ofOperands,
          const DeviceInfo &target = {}, bool deterministic = false,
          Weights weights = {});

  const Operator &op() const { return operatorOf(signature); }
  operator Workload() const {
    return {signature, features, target, deterministic};
  }

  Signature signature;
  Features features;
  DeviceInfo target;
  /// Only designs that give the same bits in every run.
  bool deterministic;
  Weights weights;
};

/// The size of a matrix as CSR, by default the problem's.
double csrBytes(const Problem &problem);
double csrBytes(const Problem &problem, double rows, double entries);

/// The microseconds to move Operator::floorBytes, and at least those of an
/// empty launch.
double memoryFloor(const Problem &problem, const Measured &measured = {});

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_PROBLEM_H
