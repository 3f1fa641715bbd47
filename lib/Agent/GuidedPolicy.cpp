//===- GuidedPolicy.cpp - The default search ------------------------------===//

#include "Branches.h"
#include "Surrogate.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

namespace {

class GuidedPolicy {
public:
  GuidedPolicy(const Problem &problem, std::span<const Design> starts)
      : problem(problem), starts(starts.begin(), starts.end()) {
    for (const Design &design : proposeDesigns(problem))
      if (llvm::is_contained(llvm::map_range(starts, strategyOf),
                             strategyOf(design)))
        this->starts.push_back(design);
  }
  std::vector<Design> operator()(std::span<const Candidate> tried);

private:
  template <typename T>
  const T &remember(std::map<Design, T> &known,
                    T (*find)(const Problem &, const Design &),
                    const Design &design) {
    auto [found, isNew] = known.try_emplace(design);
    if (isNew)
      found->second = find(problem, design);
    return found->second;
  }
  const Designs &knownNeighbours(const Design &design) {
    return remember(neighbours, neighboursOf, design);
  }

  const Problem &problem;
  /// With the other proposals of their strategies.
  std::vector<Design> starts;
  std::map<Design, std::vector<Design>> neighbours;
  std::map<Design, double> predictions;
};

} // namespace

/// The trials since the last clear gain.
static std::span<const Candidate> idleTrials(std::span<const Candidate> tried) {
  double best = INFINITY;
  size_t first = 0;
  for (auto [number, candidate] : llvm::enumerate(tried))
    if (candidate.isRight() && candidate.us() < 0.985 * best) {
      best = candidate.us();
      first = number + 1;
    }
  return tried.subspan(first);
}

/// `all` standings, but for designs that only tie with one of fewer parts. A
/// part that gains nothing may have no rows, and steps in it would all be
/// wasted.
static std::vector<size_t> leanStandings(const Problem &problem,
                                         std::span<const Candidate> tried,
                                         std::span<const size_t> all) {
  constexpr double kTie = 0.005;
  const Operator &op = problem.op();
  std::vector<size_t> lean;
  for (size_t number : all)
    if (llvm::none_of(all, [&, &own = tried[number]](size_t other) {
          return tried[other].design.size() < own.design.size() &&
                 std::abs(tried[other].us() - own.us()) < kTie * own.us() &&
                 !op.isOversized(problem, tried[other].trial);
        }))
      lean.push_back(number);
  return lean;
}

/// Whether `design` changes a setting of `leader` to a value that none of the
/// `idle` trials has had.
static bool isNovel(const Design &design, const Design &leader,
                    std::span<const Candidate> idle) {
  if (design.size() != leader.size())
    return llvm::none_of(idle, [&](const Candidate &other) {
      return countDifferences(design, other.design) < 3;
    });
  for (size_t part = 0; part < design.size(); ++part)
    for (const Setting &setting : settingTable())
      if (int value = setting.get(design[part]);
          value != setting.get(leader[part]) &&
          llvm::none_of(idle, [&](const Candidate &other) {
            return other.design.size() == design.size() &&
                   setting.get(other.design[part]) == value &&
                   countDifferences(design, other.design) <= 4;
          }))
        return true;
  return false;
}

/// The best of other branches, with `gains`. They may be behind only for lack
/// of those.
static Designs rivalsOf(const Problem &problem,
                        std::span<const Candidate> tried,
                        std::span<const size_t> standings,
                        std::span<const Change> gains) {
  constexpr double kFurthest = 1.6;
  constexpr size_t kRivals = 3;
  std::vector<size_t> leaders = branchLeaders(tried, standings, kFurthest);
  Designs rivals;
  for (size_t number : llvm::ArrayRef(leaders).drop_front().take_front(kRivals))
    if (Designs changed = combineGains(problem, gains, tried[number].design);
        !changed.empty())
      rivals.push_back(changed.back());
  return rivals;
}

/// Whether `design` takes `leader` further in the direction of `gain`, which
/// has changed one setting to the leader's value.
static bool goesOn(const Design &design, const Design &leader,
                   const Change &gain) {
  return countDifferences(*gain.from, *gain.to) == 1 &&
         llvm::any_of(settingTable(), [&](const Setting &setting) {
           int from = setting.get(gain.from->front()),
               to = setting.get(gain.to->front());
           return from != to && to == setting.get(leader.front()) &&
                  (setting.get(design.front()) <=> to) == (to <=> from);
         });
}

std::vector<Design> GuidedPolicy::operator()(std::span<const Candidate> tried) {
  // A branch that is further behind is unlikely to catch up.
  constexpr double kContender = 1.25;
  constexpr size_t kBranches = 4, kLeaders = 3, kChoice = 32, kAhead = 16,
                   kPatience = 8;
  // What a remedy is trusted to gain beyond its prediction.
  constexpr double kRemedy = 0.97;
  constexpr double kClearGain = 0.95;
  // The surrogate is too sure of itself to end a search, but for this.
  constexpr double kLeastGain = 1e-8;

  std::vector<size_t> all = standingsOf(problem, tried);
  std::vector<size_t> standings = leanStandings(problem, tried, all);
  std::vector<size_t> origins = branchLeaders(tried, standings, kContender);
  origins.resize(std::min(origins.size(), kBranches));
  FreshDesigns pool(tried);
  for (size_t number : origins)
    for (const Remedy &remedy : remediesFor(problem, tried[number]))
      pool.add(remedy.design);
  size_t remedies = pool.designs.size();
  const Design &leader = tried[standings[0]].design;
  std::vector<Change> changes = findGains(tried, standings);
  pool.add(combineGains(problem, changes, leader));
  pool.add(starts);
  size_t given = pool.designs.size();
  for (size_t number : origins)
    pool.add(knownNeighbours(tried[number].design));
  for (auto [rank, number] : llvm::enumerate(standings))
    if ((rank < kLeaders || pool.designs.size() < given + kChoice) &&
        tried[number].us() < kContender * tried[standings[0]].us())
      pool.add(knownNeighbours(tried[number].design));

  Surrogate surrogate(tried, all, problem.op().waitsForDevice ? 0.03 : 0.01);
  std::vector<std::pair<double, const Design *>> gains;
  for (auto [index, design] : llvm::enumerate(pool.designs))
    gains.emplace_back(-surrogate.expectedGain(
                           design, remember(predictions, predictTime, design) *
                                       (index < remedies ? kRemedy : 1)),
                       &design);
  std::ranges::sort(gains);
  // Clear gains are followed up, whatever the predictions say.
  std::span<const Candidate> idle = idleTrials(tried);
  llvm::ArrayRef<Change> clear = llvm::ArrayRef(changes).take_while(
      [](const Change &change) { return change.ratio < kClearGain; });
  FreshDesigns sequels(tried);
  for (const Change &gain : clear)
    for (const Design &design : knownNeighbours(leader))
      if (goesOn(design, leader, gain)) {
        sequels.add(design);
        break;
      }
  if (idle.size() >= kPatience)
    sequels.add(rivalsOf(problem, tried, standings, clear));
  std::erase_if(gains, [&](const auto &gain) {
    return llvm::is_contained(sequels.designs, *gain.second);
  });
  // Where the predictions have stopped paying, every other trial is a step from
  // the leader that they had spurned.
  std::vector<const Design *> likely, novel;
  for (const Design &design : sequels.designs)
    novel.push_back(&design);
  for (auto [gain, design] : gains)
    if (idle.size() >= kPatience &&
        llvm::is_contained(knownNeighbours(leader), *design) &&
        isNovel(*design, leader, idle))
      novel.push_back(design);
    else if (-gain > kLeastGain)
      likely.push_back(design);
  std::vector<Design> wanted;
  for (size_t turn = 0; turn < kAhead; ++turn)
    for (const auto &list : {std::span(novel), std::span(likely)})
      if (turn < list.size() && wanted.size() < kAhead)
        wanted.push_back(*list[turn]);
  return wanted;
}

Policy sparseditto::guidedPolicy(const Problem &problem,
                                 std::span<const Design> starts) {
  return GuidedPolicy(problem, starts);
}
