//===- FamilySearch.cpp - Tuning the settings of a source -----------------===//

#include "FamilySearch.h"
#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace sparseditto;

static std::string describeMember(const Constants &settings,
                                  const Candidate &member) {
  if (member.trial.timing)
    return llvm::formatv("{0}: {1:F2} us", printConstants(settings),
                         member.us());
  return concat(printConstants(settings), ": ", nameOf(member.trial.verdict),
                ", ",
                llvm::StringRef(member.trial.message).take_front(120).str());
}

Candidate sparseditto::searchFamily(
    Candidate first, llvm::function_ref<Candidate(std::string)> trySource) {
  Result<SourceFamily> family = SourceFamily::of(first.source);
  if (!first.trial.timing || !family || family->settings.empty())
    return first;
  Candidate best = std::move(first);
  Constants chosen = family->own;
  std::set<Constants> seen = {chosen};
  std::vector<std::string> members = {describeMember(chosen, best)};
  // Takes the next value that the source allows, at least `step` values away.
  auto move = [&](const SourceFamily::Setting &setting, ptrdiff_t step) {
    const std::vector<int64_t> &values = setting.values;
    Constants next = chosen;
    ptrdiff_t own =
        std::ranges::find(values, chosen[setting.name]) - values.begin();
    for (ptrdiff_t at =
             std::clamp<ptrdiff_t>(own + step, 0, std::ssize(values) - 1);
         at >= 0 && at < std::ssize(values) && members.size() < kMostMembers &&
         !isInterrupted();
         at += step < 0 ? -1 : 1) {
      next[setting.name] = values[at];
      Result<std::string> source = family->member(next);
      if (!source)
        continue;
      if (!seen.insert(next).second)
        return false;
      Candidate member = trySource(std::move(*source));
      members.push_back(describeMember(next, member));
      if (!member.trial.timing || member.us() >= best.us())
        return false;
      best = std::move(member);
      chosen = next;
      return true;
    }
    return false;
  };
  // Every setting has a turn before any has a second.
  std::vector<ptrdiff_t> steps;
  for (const SourceFamily::Setting &setting : family->settings)
    steps.push_back(std::max<ptrdiff_t>(1, std::ssize(setting.values) / 4));
  for (bool goesOn = true; goesOn;) {
    goesOn = false;
    for (auto [setting, step] : llvm::zip(family->settings, steps)) {
      bool hasMoved = move(setting, step) || move(setting, step = -step);
      goesOn |= hasMoved || std::abs(step) > 1;
      if (!hasMoved && std::abs(step) > 1)
        step /= 2;
    }
  }
  // bench/written.py reads this sentence from stored trajectories.
  members.push_back("The fastest has " + printConstants(chosen) + ".");
  best.members = std::move(members);
  return best;
}
