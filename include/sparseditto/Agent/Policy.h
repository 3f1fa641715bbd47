//===- Policy.h - What to try next ------------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_POLICY_H
#define SPARSEDITTO_AGENT_POLICY_H

#include "sparseditto/Agent/DesignSpace.h"
#include "sparseditto/Agent/Proposer.h"

namespace sparseditto {

/// The numbers of the right candidates, best first.
std::vector<size_t> standingsOf(const Problem &problem,
                                std::span<const Candidate> candidates);

/// Given all trials so far, of which one is right, the untried designs that
/// should come next, most wanted first. It is asked again every few trials, and
/// no designs end the search. A policy refers to its problem.
using Policy = std::function<std::vector<Design>(std::span<const Candidate>)>;

/// Keeps the strategies that are close to the leader as branches. Among
/// `starts`, the branches' neighbours and the remedies for their profiles, it
/// wants those that are expected to gain most.
Policy guidedPolicy(const Problem &problem, std::span<const Design> starts);

/// Random neighbours of the leaders, for training and as a yardstick.
Policy randomPolicy(const Problem &problem, uint64_t seed);

/// All neighbours of every design within 30% of the best: first of each
/// strategy's best, and then from the best down.
Policy exhaustivePolicy(const Problem &problem);

/// Of a design. One with several is a composite.
enum class Parts : uint8_t { One, Several };

/// At most `count` designs with so many parts: first those among `planned`, and
/// then the best predicted of the proposals and of new combinations.
std::vector<Design> startsWith(Parts parts, const Problem &problem,
                               std::span<const Design> planned, size_t count);
/// `policy`, held to designs with so many parts.
Policy keepTo(Parts parts, const Problem &problem, Policy policy);

/// Changes to a right candidate that its profile calls for.
struct Remedy {
  /// "padding", "imbalance", "bandwidth" or "latency".
  const char *symptom;
  Design design;
};
std::vector<Remedy> remediesFor(const Problem &problem,
                                const Candidate &candidate);

} // namespace sparseditto

#endif // SPARSEDITTO_AGENT_POLICY_H
