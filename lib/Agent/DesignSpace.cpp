//===- DesignSpace.cpp - The designs of all formats together --------------===//

#include "sparseditto/Agent/DesignSpace.h"

#include <random>

using namespace sparseditto;

bool sparseditto::isWorthTrying(const Problem &problem, const Design &design) {
  return checkDesign(design, problem.signature, problem.target,
                     problem.deterministic) &&
         formatOf(design.front())->suits(problem, design);
}

std::string_view sparseditto::strategyOf(const Design &design) {
  return formatOf(design.front())->strategyOf(design);
}

std::vector<Strategy> sparseditto::strategiesOf(const Operator &op) {
  std::vector<Strategy> all;
  for (const FormatRules *rules : registeredFormats())
    if (const auto *format = dynamic_cast<const Format *>(rules);
        format && op.takes(*format))
      llvm::append_range(all, format->strategies());
  return all;
}

/// The strategy's designs that are worth trying.
static Designs designsOf(const Strategy &strategy, const Problem &problem) {
  Designs designs;
  if (strategy.propose)
    strategy.propose(problem, designs);
  for (Design &design : designs)
    formatOf(design.front())->complete(problem, design);
  std::erase_if(designs, [&](const Design &design) {
    return !isWorthTrying(problem, design);
  });
  return designs;
}

/// The designs of each strategy, in the order of `strategiesOf`.
static std::vector<std::vector<Design>> proposalsOf(const Problem &problem,
                                                    bool evenHopeless = false) {
  // Some would take seconds where others take a millisecond.
  constexpr double kHopeless = 20;
  std::vector<std::vector<Design>> proposals;
  double least = INFINITY;
  for (const Strategy &strategy : strategiesOf(problem.op()))
    for (const Design &design :
         proposals.emplace_back(designsOf(strategy, problem)))
      least = std::min(least, problem.op().formulaTime(problem, design));
  if (!evenHopeless)
    for (std::vector<Design> &designs : proposals)
      std::erase_if(designs, [&](const Design &design) {
        return problem.op().formulaTime(problem, design) > kHopeless * least;
      });
  return proposals;
}

std::vector<Design> sparseditto::proposeDesigns(const Problem &problem,
                                                bool evenHopeless) {
  std::vector<Design> all;
  for (const std::vector<Design> &designs : proposalsOf(problem, evenHopeless))
    for (const Design &design : designs)
      if (!llvm::is_contained(all, design))
        all.push_back(design);
  return all;
}

std::vector<Design> sparseditto::promisingDesigns(const Problem &problem,
                                                  size_t each) {
  std::multimap<size_t, Design> byTurn;
  for (auto [strategy, designs] :
       llvm::zip_equal(strategiesOf(problem.op()), proposalsOf(problem)))
    if (strategy.isPromising(problem))
      for (size_t turn = 0; turn < std::min(each, designs.size()); ++turn)
        byTurn.emplace(turn, designs[turn]);
  auto designs = llvm::make_second_range(byTurn);
  return {designs.begin(), designs.end()};
}

std::vector<Design> sparseditto::sampleDesigns(const Problem &problem,
                                               uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Design> likely, others;
  for (auto [strategy, designs] :
       llvm::zip_equal(strategiesOf(problem.op()), proposalsOf(problem))) {
    if (designs.empty())
      continue;
    std::shuffle(designs.begin() + 1, designs.end(), random);
    bool isLikely = strategy.isPromising(problem);
    designs.resize(std::min<size_t>(designs.size(), isLikely ? 3 : 1));
    llvm::append_range(isLikely ? likely : others, designs);
  }
  // With a good time to beat, the slow ones are dismissed quickly.
  llvm::append_range(likely, others);
  return likely;
}

Designs sparseditto::neighboursOf(const Problem &problem,
                                  const Design &design) {
  Designs found;
  for (Design &other : formatOf(design.front())->neighbours(problem, design))
    if (other != design && !llvm::is_contained(found, other) &&
        isWorthTrying(problem, other))
      found.push_back(std::move(other));
  return found;
}

Design sparseditto::combineChanges(const Design &origin, const Design &changed,
                                   Design target) {
  auto isAlike = [&](const Design &other) {
    return std::ranges::equal(origin, other, {}, &Settings::accumulator,
                              &Settings::accumulator);
  };
  if (!isAlike(changed) || !isAlike(target))
    return target;
  for (auto [before, after, part] : llvm::zip_equal(origin, changed, target)) {
    Settings combined = part;
    bool conflicts = false;
    // All but the layout.
    for (const Setting &setting : settingTable().subspan(1))
      if (setting.get(before) != setting.get(after)) {
        conflicts |= setting.get(before) != setting.get(part);
        setting.set(combined, setting.get(after));
      }
    // Two changes to one setting do not add up, and the earlier one stands.
    if (!conflicts)
      part = combined;
  }
  return target;
}
