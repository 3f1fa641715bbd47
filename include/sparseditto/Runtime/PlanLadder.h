//===- PlanLadder.h - The ladder for calls that need no layout --*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_PLANLADDER_H
#define SPARSEDITTO_RUNTIME_PLANLADDER_H

#include "sparseditto/Runtime/Ladder.h"

#include <list>

namespace sparseditto {

/// What one kind of call computes and costs.
struct CallKind {
  /// It has no programs.
  Plan wanted;
  /// An estimate of its time, and the memory of its dense arrays.
  double us = 0;
  int64_t operandBytes = 0;
};

/// Searches by the rules of a Ladder's third step, for an operator whose
/// kernels read the pattern as it is. Its owner runs the winners.
class PlanLadder {
public:
  /// Gets each winner, and may refuse it.
  using Adopt = std::function<Status(const Plan &)>;

  /// The indices have been checked, and must outlive it.
  PlanLadder(Device &device, const CsrArrays &arrays,
             const Ladder::Options &options, Adopt adopt);
  ~PlanLadder();

  /// Counts a call. Unless `stream` is being captured it may start a search, or
  /// hand on its winner. A failure there changes nothing.
  void count(const CallKind &kind, Stream stream);
  /// A plan from elsewhere serves that kind, so no search starts for it
  /// unasked.
  void skip(const CallKind &kind);
  /// See the functions of Ladder.
  Status search(const CallKind &kind, double budget);
  Result<bool> wait(double seconds);

private:
  struct Climb;
  Climb &climbOf(const CallKind &kind);
  Status review(Climb &climb);
  Status takeWinner(Climb &climb);

  Device &device;
  CsrArrays arrays;
  Ladder::Options options;
  Adopt adopt;
  std::list<Climb> climbs;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PLANLADDER_H
