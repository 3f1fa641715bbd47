//===- Weights.cpp - The shipped weights, and predictions -----------------===//

#include "OperatorWeights.h"

#include <cmath>

using namespace sparseditto;

static const Weights &shipped() {
  static constexpr std::pair<const char *, const char *> files[] = {
#include "ShippedWeights.inc"
  };
  static const Weights weights = [] {
    Result<Weights> parsed = Weights::parse(files[0].second);
    if (!parsed)
      llvm::report_fatal_error(llvm::Twine("the shipped weights: ") +
                               parsed.message());
    return *parsed;
  }();
  return weights;
}

const OperatorWeights &Weights::of(std::string_view op) const {
  static const OperatorWeights none;
  if (auto found = own.find(op); found != own.end())
    return *found->second;
  return this == &shipped() ? none : shipped().of(op);
}

std::vector<std::string> Weights::operators() const {
  auto names = llvm::make_first_range(own);
  return {names.begin(), names.end()};
}

const EnergyModel &Weights::ranking(std::string_view op) const {
  return of(op).ranking;
}

std::string Weights::origin(std::string_view op) const {
  return of(op).searches
             ? concat(of(op).searches, " searches on ", of(op).devices)
             : "no searches";
}

double sparseditto::predictTime(const Problem &problem, const Design &design) {
  const OperatorWeights &weights = problem.weights.of(problem.signature.op);
  // Trees that have seen no such design would correct it as some other.
  if (formatOf(design.front())->hasOwnFormula() &&
      !weights.ranking.strategies.contains(
          formatOf(design.front())->strategyOf(design)))
    return problem.op().formulaTime(problem, design);
  return problem.op().baseTime(problem, design) *
         std::exp(
             std::clamp(weights.correction.predict(traitsOf(problem, design)),
                        -20.0, 20.0));
}
