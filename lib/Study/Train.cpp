//===- Train.cpp - sd-run train -------------------------------------------===//

#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace sparseditto;
using llvm::formatv;

namespace {
/// Sums of the logarithms of shares of the best recorded speed.
struct Score {
  int searches = 0;
  double first = 0, three = 0, design = 0, error = 0;
};
} // namespace

static void addScore(const TuningRecord &record, const Weights &weights,
                     Score &score) {
  Problem problem = record.problem;
  problem.weights = weights;
  const EnergyModel &model = weights.ranking(problem.signature.op);
  std::vector<std::pair<double, double>> ranked;
  for (const auto &[name, us] : rankingExampleOf(record).us)
    ranked.emplace_back(model.energy(name, problem.features), us);
  llvm::sort(ranked);
  auto least = [&](size_t count) {
    return *llvm::min_element(
        llvm::make_second_range(llvm::ArrayRef(ranked).take_front(count)));
  };
  std::pair<double, double> chosen(INFINITY, 0);
  for (const auto &[design, us] : record.times)
    chosen = std::min(chosen, {predictTime(problem, design), us});
  double best = least(ranked.size());
  ++score.searches;
  score.first += std::log(best / least(1));
  score.three += std::log(best / least(3));
  score.design += std::log(best / chosen.second);
  score.error += std::abs(std::log(chosen.first / chosen.second));
}

/// Judges each matrix by weights that were fitted without it.
static void crossValidate(std::span<const TuningRecord> records, uint64_t seed,
                          unsigned folds) {
  std::map<std::string, Score> scores;
  for (unsigned fold = 0; fold < folds; ++fold) {
    std::vector<TuningRecord> sides[2];
    for (const TuningRecord &record : records) {
      const Features &f = record.problem.features;
      uint64_t draw =
          seedFor(seed, concat(f.rows, " ", f.cols, " ", f.entries));
      sides[draw % folds == fold].push_back(record);
    }
    Weights weights = Weights::train(sides[0], seed);
    for (const TuningRecord &record : sides[1])
      if (const std::string &op = record.problem.signature.op;
          llvm::is_contained(weights.operators(), op))
        addScore(record, weights, scores[op]);
  }
  summaryStream() << "On matrices left out of the fit, as shares of the best "
                     "recorded speed:\n"
                  << formatv("{0,-14} {1,8} {2,15} {3,13} {4,13} {5,14}\n", "",
                             "searches", "first strategy", "first three",
                             "first design", "its time errs");
  for (const auto &[op, score] : scores) {
    auto mean = [&](double sum) { return std::exp(sum / score.searches); };
    summaryStream() << formatv(
        "{0,-14} {1,8} {2,15:P1} {3,13:P1} {4,13:P1} {5,14:P1}\n", op,
        score.searches, mean(score.first), mean(score.three),
        mean(score.design), mean(score.error) - 1);
  }
}

static void printImportance(std::span<const TuningRecord> records,
                            const Weights &weights, const std::string &op) {
  std::vector<RankingExample> examples;
  for (const TuningRecord &record : records)
    if (record.problem.signature.op == op)
      examples.push_back(rankingExampleOf(record));
  std::vector<double> shares = featureImportance(weights.ranking(op), examples);
  auto order = llvm::to_vector(llvm::seq(shares.size()));
  std::ranges::stable_sort(order, {}, [&](size_t i) { return -shares[i]; });
  summaryStream() << op << ": " << printable(weights.origin(op)) << "\n  ";
  llvm::ListSeparator comma;
  for (size_t i : llvm::ArrayRef(order).take_front(8))
    summaryStream() << comma
                    << formatv("{0} {1:P0}", featureTable()[i].name, shares[i]);
  summaryStream() << "\n";
}

Status sparseditto::runTrain(llvm::ArrayRef<std::string> recordFiles,
                             const std::string &weightsFile, uint64_t seed,
                             unsigned folds) {
  std::vector<TuningRecord> records;
  for (const std::string &file : recordFiles) {
    SD_ASSIGN(std::vector<TuningRecord> own, readRecords(file));
    llvm::append_range(records, own);
  }
  std::erase_if(records, [](const TuningRecord &record) {
    return record.times.size() < 2;
  });
  if (records.empty())
    return fail(
        "no record has the times of two designs; they must come from a GPU");
  Weights weights = Weights::train(records, seed);
  SD_TRY(writeFile(weightsFile, {weights.print()}));
  for (const std::string &op : weights.operators())
    printImportance(records, weights, op);
  if (folds)
    crossValidate(records, seed, folds);
  return ok();
}
