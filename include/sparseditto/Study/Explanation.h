//===- Explanation.h - Why strategies rank as they do -----------*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_EXPLANATION_H
#define SPARSEDITTO_STUDY_EXPLANATION_H

#include "sparseditto/Agent/DesignSpace.h"
#include "sparseditto/Agent/Tuner.h"

namespace sparseditto {

struct Explanation {
  static Result<Explanation> of(const Task &task);

  std::string title;
  std::shared_ptr<const CsrPattern> pattern;
  Problem problem;
  std::vector<StrategyAccount> ranking;
  /// The config that is chosen without measuring.
  std::string choice;
  /// That of a search, if there was one.
  std::optional<TuneReport> report;
};

/// With three digits or more, and no exponent.
std::string shortNumber(double value);

void printExplanationText(const Explanation &explanation);
void printExplanationJson(const Explanation &explanation);

/// One HTML page that needs no other file and runs no script.
std::string renderPage(const Explanation &explanation);

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_EXPLANATION_H
