//===- Population.cpp - Where a model's turns go --------------------------===//

#include "Population.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <cmath>

using namespace sparseditto::llm;
using llvm::StringRef;

/// Whether half of the shorter one's lines are in the other, braces aside.
static bool areVariants(StringRef a, StringRef b) {
  llvm::StringSet<> lines[2];
  for (auto [text, own] : llvm::zip(std::array{a, b}, lines))
    for (StringRef line : llvm::split(text, '\n'))
      if (line.trim().size() > 2)
        own.insert(line.trim());
  size_t common = llvm::count_if(
      lines[0].keys(), [&](StringRef line) { return lines[1].contains(line); });
  return 2 * common >= std::min(lines[0].size(), lines[1].size());
}

void Population::add(Branch branch) {
  branches.push_back(std::move(branch));
  auto alive = llvm::make_filter_range(branches, std::mem_fn(&Branch::isAlive));
  if (size_t(std::distance(alive.begin(), alive.end())) > most)
    llvm::min_element(alive, [](const Branch &a, const Branch &b) {
      return a.speedUp < b.speedUp;
    })->isAlive = false;
}

std::vector<Branch *> Population::choose(int count) {
  double fastest =
      std::ranges::max_element(branches, {}, &Branch::speedUp)->speedUp;
  std::vector<Branch *> chosen;
  // In shares of the best speed: what it has, what it has been gaining, and the
  // doubt that a branch enjoys until it has failed a few times. A second turn
  // in one round is worth less, since it cannot learn from the first.
  auto promise = [&](const Branch &own) {
    return !own.isAlive
               ? -INFINITY
               : own.speedUp / fastest + 2 * std::min(own.momentum, 0.25) +
                     0.4 / std::sqrt(1 + own.idleTurns) -
                     0.35 * double(llvm::count(chosen, &own));
  };
  while (std::ssize(chosen) < count)
    chosen.push_back(&*std::ranges::max_element(branches, {}, promise));
  return chosen;
}

void Population::note(Branch &parent, std::optional<Branch> child) {
  parent.momentum /= 2;
  ++parent.idleTurns;
  if (!child)
    return;
  double gain = std::max(0.0, child->speedUp / parent.speedUp - 1);
  if (!areVariants(parent.source, child->source)) {
    child->momentum = gain;
    return add(std::move(*child));
  }
  if (gain == 0)
    return;
  parent.best = child->best;
  parent.source = std::move(child->source);
  parent.speedUp = child->speedUp;
  parent.summary = std::move(child->summary);
  parent.feedback = std::move(child->feedback);
  parent.momentum += gain;
  // Less is noise.
  if (gain > 0.01)
    parent.idleTurns = 0;
}
