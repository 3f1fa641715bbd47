//===- Explanation.cpp - Why strategies rank as they do -------------------===//

#include "sparseditto/Study/Explanation.h"

#include "sparseditto/Study/Studies.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace sparseditto;
using llvm::formatv;

Result<Explanation> Explanation::of(const Task &task) {
  const Problem &problem = task.problem;
  SD_ASSIGN(Designs candidates, chooseCandidates(problem, task.ranking, false));
  std::string choice = printDesign(
      candidates.empty() ? genericDesign(problem.signature) : candidates[0]);
  return Explanation{task.matrix, task.patterns.matrix, problem,
                     accountFor(problem, task.ranking), choice};
}

std::string sparseditto::shortNumber(double value) {
  if (!std::isfinite(value))
    return "unknown";
  int decimals =
      value == std::round(value)
          ? 0
          : std::clamp(2 - int(std::floor(std::log10(std::abs(value)))), 0, 6);
  return printNumber(value, decimals);
}

void sparseditto::printExplanationText(const Explanation &explanation) {
  llvm::raw_ostream &out = summaryStream();
  const Problem &problem = explanation.problem;
  out << explanation.title << ": " << taskName(problem.signature) << " in "
      << problem.signature.form() << " on " << problem.target.name << "\n";
  llvm::StringRef group;
  for (const FeatureInfo &feature : knownFeatures(problem.features)) {
    if (std::exchange(group, feature.group) != feature.group)
      out << "\nFeatures of the " << group << "\n";
    out << formatv("  {0,-18} {1,12}  {2}\n", feature.name,
                   shortNumber(problem.features.*feature.member),
                   feature.meaning);
  }
  out << "\nStrategies by energy, learned from "
      << printable(problem.weights.origin(problem.signature.op))
      << "\nLower is better, so a negative term pushes a strategy up.\n";
  for (auto [rank, account] : llvm::enumerate(explanation.ranking)) {
    out << formatv("{0,4}  {1,-10} ", rank + 1, account.name);
    if (!std::isfinite(account.energy)) {
      out << "unknown to these weights\n";
      continue;
    }
    out << llvm::format("%+6.2f  bias %+.2f", account.energy, account.bias);
    for (size_t i : account.strongest(5))
      out << llvm::format(", %s %+.2f", featureTable()[i].name,
                          account.contributions[i]);
    out << (account.isHopeless ? "; hopeless here\n" : "\n");
  }
  out << "\nWithout measuring, the choice is\n  " << explanation.choice << "\n";
  if (const std::optional<TuneReport> &report = explanation.report)
    out << formatv("An earlier search chose {0}, {1} at {2:F2} us\n  {3}\n",
                   strategyOf(report->best.design),
                   report->best.trial.timing ? "measured" : "predicted",
                   report->best.us(), report->best.config);
}

void sparseditto::printExplanationJson(const Explanation &explanation) {
  llvm::json::OStream out(llvm::outs(), 2);
  auto orNull = [](double value) {
    return std::isfinite(value) ? llvm::json::Value(value) : nullptr;
  };
  out.object([&] {
    out.attributeObject("features", [&] {
      for (const FeatureInfo &feature :
           knownFeatures(explanation.problem.features))
        out.attribute(feature.name,
                      explanation.problem.features.*feature.member);
    });
    out.attributeArray("ranking", [&] {
      for (const StrategyAccount &account : explanation.ranking)
        out.object([&] {
          out.attribute("strategy", account.name);
          out.attribute("hopeless", account.isHopeless);
          out.attribute("energy", orNull(account.energy));
          out.attribute("bias", orNull(account.bias));
          out.attributeObject("contributions", [&] {
            for (auto [feature, term] :
                 llvm::zip_equal(featureTable(), account.contributions))
              out.attribute(feature.name, term);
          });
        });
    });
    out.attribute("choice", explanation.choice);
  });
  llvm::outs() << "\n";
}
