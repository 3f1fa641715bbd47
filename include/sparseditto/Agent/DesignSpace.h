//===- DesignSpace.h - The designs of a problem, in order -------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_DESIGNSPACE_H
#define SPARSEDITTO_AGENT_DESIGNSPACE_H

#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Agent/Problem.h"

namespace sparseditto {

/// Whether `design` is legal, allowed, and not plainly unfit for the problem.
bool isWorthTrying(const Problem &problem, const Design &design);

/// The strategy that a design belongs to, whoever proposed it.
std::string_view strategyOf(const Design &design);

/// The sensible starting points of all strategies. The hopeless ones are legal,
/// but slower by far.
std::vector<Design> proposeDesigns(const Problem &problem,
                                   bool evenHopeless = false);

/// The first `each` proposals of every promising strategy, which take turns.
Designs promisingDesigns(const Problem &problem, size_t each);

/// Those of all formats that the operator takes.
std::vector<Strategy> strategiesOf(const Operator &op);

/// A few proposals of each strategy, and more for the likelier ones.
std::vector<Design> sampleDesigns(const Problem &problem, uint64_t seed);

/// The names of the strategies that apply to `problem`, by rising energy.
std::vector<std::string> rankStrategies(const Problem &problem);

struct StrategyAccount {
  /// The numbers of the features that move it most, at most `count` of them.
  std::vector<size_t> strongest(size_t count) const;

  std::string name;
  /// Infinite if the weights do not know the strategy.
  double energy;
  /// The bias and, by feature, the rest of the energy. Only differences between
  /// strategies matter, so both are counted from the mean of those ranked.
  double bias;
  std::vector<double> contributions;
  /// Whether it comes last whatever its energy; see proposeDesigns.
  bool isHopeless;
};

/// Why the strategies of these names rank as they do.
std::vector<StrategyAccount> accountFor(const Problem &problem,
                                        std::span<const std::string> names);

/// The likeliest winners from the first few of the named strategies, and then a
/// safety net from the rest. The first is the choice if nothing is measured.
/// With `everyDesign` all other proposals of those strategies follow.
Result<std::vector<Design>>
chooseCandidates(const Problem &problem, std::span<const std::string> ranking,
                 bool everyDesign);

/// The legal designs one step away from `design`, most promising first.
std::vector<Design> neighboursOf(const Problem &problem, const Design &design);

/// `target` with the change from `origin` to its neighbour `changed`, unless it
/// has changed the same fields. The result may be illegal.
Design combineChanges(const Design &origin, const Design &changed,
                      Design target);

/// The learned guess at a time, in microseconds. It orders trials; measurement
/// decides.
double predictTime(const Problem &problem, const Design &design);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_DESIGNSPACE_H
