//===- Planner.cpp - Ranking strategies, planning candidates --------------===//

#include "Product/Bins.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

using namespace sparseditto;

bool sparseditto::isWorthTrying(const Problem &problem, const Design &design) {
  if (!checkDesign(design, problem.signature, problem.target))
    return false;
  if (problem.deterministic && !isDeterministic(design))
    return false;
  if (isSparseProduct(problem.signature.op))
    return suitsProduct(problem, design);
  Workload w(problem);
  return std::ranges::all_of(design, [&](const Tuple &t) {
    int registers = std::min(160, 65536 / (t.block * std::max(1, t.occupancy)));
    double longestRow = t.upto ? t.upto : w.f.maxRow;
    return registersOf(w, t) <= registers + 8 &&
           t.tile() <= int(std::bit_ceil(unsigned(w.width))) &&
           (t.index != IndexCode::I16 || t.panel || w.f.cols <= 65536) &&
           (t.index != IndexCode::Diagonal || w.f.diagonalFill > 0.25) &&
           (t.layout != Layout::Segments || longestRow <= t.slots() * t.cut) &&
           (t.blockCols == 1 || t.blockCols <= w.f.cols) &&
           (t.layout != Layout::Ell ||
            longestRow <= std::min(3 * w.f.meanRow + 4, 256.0 * t.team)) &&
           (t.layout != Layout::Csc || longestRow <= 256) &&
           (!t.cut || (t.unroll - 1) * t.run < t.cut);
  });
}

static std::span<const Strategy> strategiesFor(const Problem &problem) {
  return isSparseProduct(problem.signature.op) ? productStrategies()
                                               : strategies();
}

/// The strategy's designs that are worth trying.
static std::vector<Design> designsOf(const Strategy &strategy,
                                     const Problem &problem) {
  std::vector<Design> designs;
  strategy.propose(Workload(problem), designs);
  for (Design &design : designs)
    if (measuredWidth(problem.signature) > 1 && !design.front().occupancy)
      for (Tuple &part : design)
        part.occupancy = fittingOccupancy(Workload(problem), design);
  std::erase_if(designs, [&](const Design &design) {
    return !isWorthTrying(problem, design);
  });
  return designs;
}

static std::string_view productStrategyOf(const Design &design) {
  const Tuple *bin = &design.front(), &last = design.back();
  if (bin->listsProducts())
    return bin->layout == Layout::Pairs ? "pairs" : "places";
  if (last.cluster > 1)
    return "clusters";
  // Such a bin takes next to nothing, and only lists rows for the others.
  if (bin->accumulator == Accumulator::Merge && bin->cut == 1 && bin != &last)
    ++bin;
  return stringifyAccumulator(bin->accumulator);
}

std::string_view sparseditto::strategyOf(const Design &design) {
  const Tuple &t = design.front();
  if (t.accumulator != Accumulator::None || t.listsProducts())
    return productStrategyOf(design);
  for (auto [applies, name] : {std::pair(t.layout == Layout::Coo, "coo"),
                               {t.layout == Layout::Csc, "csc"},
                               {t.layout == Layout::Segments, "shares"},
                               {t.flow == Flow::Staged, "staged"},
                               {t.index == IndexCode::Diagonal, "diagonals"},
                               {t.order == RowOrder::Clustered, "reordered"},
                               {t.cluster > 1, "clusters"},
                               {t.blockCols > 1, "blocks"},
                               {t.blockRows > 1, "windows"},
                               {t.combine == Combine::Atomic, "panels"},
                               {t.layout == Layout::Ell, "ell"},
                               {t.layout == Layout::Csr, "csr"}})
    if (applies)
      return name;
  return "sell";
}

std::vector<Design> sparseditto::proposeDesigns(const Problem &problem) {
  std::vector<std::string> names;
  for (const Strategy &strategy : strategiesFor(problem))
    names.emplace_back(strategy.name);
  return *planCandidates(problem, names, true);
}

std::vector<Design> sparseditto::sampleDesigns(const Problem &problem,
                                               uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Design> likely, others;
  for (const Strategy &strategy : strategiesFor(problem)) {
    std::vector<Design> designs = designsOf(strategy, problem);
    if (designs.empty())
      continue;
    std::shuffle(designs.begin() + 1, designs.end(), random);
    bool isLikely = strategy.isPromising(Workload(problem));
    designs.resize(std::min<size_t>(designs.size(), isLikely ? 3 : 1));
    llvm::append_range(isLikely ? likely : others, designs);
  }
  // With a good time to beat, the hopeless ones are dismissed quickly.
  llvm::append_range(likely, others);
  return likely;
}

std::vector<std::string> sparseditto::rankStrategies(const Problem &problem) {
  std::vector<std::tuple<bool, double, std::string>> ranked;
  for (const Strategy &strategy : strategiesFor(problem))
    if (std::vector<Design> designs = designsOf(strategy, problem);
        !designs.empty()) {
      double least = INFINITY;
      for (const Design &design : designs)
        least = std::min(least, predictTime(problem, design));
      ranked.emplace_back(!strategy.isPromising(Workload(problem)), least,
                          strategy.name);
    }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (auto &[unlikely, time, name] : ranked)
    names.push_back(name);
  return names;
}

Result<std::vector<Design>>
sparseditto::planCandidates(const Problem &problem,
                            std::span<const std::string> ranking,
                            bool everyDesign) {
  std::vector<std::vector<Design>> branches;
  size_t deepest = 0;
  for (const std::string &name : ranking) {
    auto strategy =
        std::ranges::find(strategiesFor(problem), name, &Strategy::name);
    if (strategy == strategiesFor(problem).end())
      return fail("unknown strategy '", name, "'");
    if (everyDesign || branches.empty() ||
        strategy->isPromising(Workload(problem)))
      deepest = std::max(
          deepest, branches.emplace_back(designsOf(*strategy, problem)).size());
  }
  // The strategies take turns, so that a short budget still sees all of them.
  std::vector<Design> candidates;
  for (size_t turn = 0; turn < deepest; ++turn)
    for (const std::vector<Design> &branch : branches)
      if (turn < branch.size() && !llvm::is_contained(candidates, branch[turn]))
        candidates.push_back(branch[turn]);
  return candidates;
}
