//===- Parts.cpp - Searches among composites, or among single designs -----===//

#include "Branches.h"

#include <bit>

using namespace sparseditto;

static bool has(Parts parts, const Design &design) {
  return (design.size() > 1) == (parts == Parts::Several);
}

/// Gives the short rows to one design, and the others to a second.
static std::vector<Design> pairUp(const Problem &problem,
                                  llvm::ArrayRef<Design> singles) {
  const Features &f = problem.features;
  std::vector<Design> pairs;
  for (double factor : {1, 4}) {
    auto upto = int(std::bit_ceil(unsigned(std::min(factor * f.meanRow, 1e9))));
    if (upto >= f.maxRow)
      continue;
    for (const Design &first : singles)
      for (const Design &second : singles) {
        Settings shorter = first[0], longer = second[0];
        shorter.upto = upto;
        // The parts share a launch.
        longer.block = shorter.block;
        longer.occupancy = shorter.occupancy;
        longer.overlap = shorter.overlap;
        if (first != second)
          pairs.push_back({shorter, longer});
      }
  }
  return pairs;
}

std::vector<Design> sparseditto::startsWith(Parts parts, const Problem &problem,
                                            std::span<const Design> planned,
                                            size_t count) {
  constexpr size_t kPaired = 8;
  std::vector<Design> more = proposeDesigns(problem), singles;
  for (const Design &design : planned) {
    more.push_back({design.back()});
    if (design.size() == 1 && singles.size() < kPaired)
      singles.push_back(design);
  }
  more.push_back(genericDesign(problem.signature));
  // With a sparse right operand, `upto` counts products and not entries.
  if (problem.op().operand != Operand::Sparse)
    llvm::append_range(more, pairUp(problem, singles));
  std::set<std::pair<double, Design>> byPrediction;
  for (const Design &design : more)
    if (has(parts, design) && isWorthTrying(problem, design))
      byPrediction.emplace(predictTime(problem, design), design);

  std::vector<Design> starts;
  llvm::copy_if(planned, std::back_inserter(starts),
                [&](const Design &design) { return has(parts, design); });
  for (const auto &[us, design] : byPrediction)
    if (!llvm::is_contained(starts, design))
      starts.push_back(design);
  starts.resize(std::min(starts.size(), count));
  return starts;
}

Policy sparseditto::keepTo(Parts parts, const Problem &problem, Policy policy) {
  return [parts, &problem,
          policy = std::move(policy)](std::span<const Candidate> tried) {
    auto isOther = [&](const Design &design) { return !has(parts, design); };
    std::vector<Design> wanted = policy(tried);
    std::erase_if(wanted, isOther);
    // All that the policy wants may be of the other kind.
    for (size_t number : standingsOf(problem, tried)) {
      if (!wanted.empty())
        break;
      FreshDesigns fresh(tried);
      fresh.add(neighboursOf(problem, tried[number].design));
      wanted = fresh.designs;
      std::erase_if(wanted, isOther);
    }
    return wanted;
  };
}
