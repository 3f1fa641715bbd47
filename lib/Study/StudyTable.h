//===- StudyTable.h - The results of sd-run study ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_STUDYTABLE_H
#define SPARSEDITTO_LIB_STUDY_STUDYTABLE_H

#include "sparseditto/Support/Result.h"

#include "llvm/Support/raw_ostream.h"

#include <array>
#include <cmath>
#include <vector>

namespace sparseditto {

class Tsv;

/// Ways to choose a design.
enum class Method : uint8_t {
  Exhaustive,
  Unmeasured,
  FirstStrategy,
  FirstThree,
  Default,
  // These get an equal number of trials.
  NoAnalysis,
  Ranking,
  Planner
};
constexpr size_t kMethods = size_t(Method::Planner) + 1;

struct StudyRow {
  void visitColumns(auto visit);
  bool hasBegun() const { return defaultTrials > 0; }
  std::string task() const { return concat(matrix, " ", op, " ", dtype); }
  bool isComplete() const { return exhaustiveTrials > 0; }

  /// A table need not have the last two.
  std::string matrix, op, dtype = "f32", device;
  /// From the first stage, in which a task has the machine to itself.
  double cusparseUs = NAN, unmeasuredAloneUs = NAN, defaultSeconds = 0,
         defaultTrials = 0;
  std::string defaultConfig;
  /// From the second. The times are those of one race among all choices.
  double exhaustiveTrials = 0, equalTrials = 0;
  std::array<double, kMethods> us = {};
  std::string exhaustiveConfig;
};

bool isStudy(const Tsv &table);
Result<std::vector<StudyRow>> studyRowsOf(const Tsv &table);
/// The rows to go on from: none if there is no file, or if it is a stream.
/// Refuses a file that writeStudy would lose part of.
Result<std::vector<StudyRow>> readStudy(const std::string &path);
Status writeStudy(const std::string &path, std::vector<StudyRow> rows);
/// Geometric means of the complete rows, as a Markdown table.
void printStudy(llvm::raw_ostream &out, const std::vector<StudyRow> &rows);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_STUDY_STUDYTABLE_H
