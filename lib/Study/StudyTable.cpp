//===- StudyTable.cpp - The results of sd-run study -----------------------===//

#include "StudyTable.h"
#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Study/BenchTable.h"

#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

static constexpr std::pair<const char *, const char *> kNames[kMethods] = {
    {"exhaustive_us", ""},
    {"unmeasured_us", "The unmeasured choice"},
    {"first_strategy_us", "The best of the first strategy"},
    {"first_three_us", "The best of the first three"},
    {"default_us", "The default search"},
    {"no_analysis_us", "Equal trials: no analysis"},
    {"ranking_us", "Equal trials: with the ranking"},
    {"planner_us", "Equal trials: with ranking and planner"}};

void StudyRow::visitColumns(auto visit) {
  visit("matrix", matrix, -1);
  visit("op", op, -1);
  visit("cusparse_us", cusparseUs, -1);
  visit("unmeasured_alone_us", unmeasuredAloneUs, -1);
  visit("default_s", defaultSeconds, -1);
  visit("default_trials", defaultTrials, -1);
  visit("exhaustive_trials", exhaustiveTrials, -1);
  visit("equal_trials", equalTrials, -1);
  for (auto [name, time] : llvm::zip_equal(kNames, us))
    visit(name.first, time, -1);
  visit("default_config", defaultConfig, -1);
  visit("exhaustive_config", exhaustiveConfig, -1);
  visit("dtype", dtype, -1);
  visit("device", device, -1);
}

bool sparseditto::isStudy(const Tsv &table) {
  return llvm::is_contained(table.columns(), "exhaustive_config");
}

static Status finishStudyRow(StudyRow &row) {
  SD_TRY(checkOpColumn(row.op));
  if (row.isComplete() && llvm::is_contained(row.us, 0))
    return fail("a finished task lacks a time");
  return ok();
}

Result<std::vector<StudyRow>> sparseditto::studyRowsOf(const Tsv &table) {
  std::vector<const char *> required = columnsOf<StudyRow>();
  // Older tables lack the last two.
  required.resize(required.size() - 2);
  SD_TRY(table.expectColumns("sd-run study", required));
  return parseRows(table, finishStudyRow);
}

Result<std::vector<StudyRow>> sparseditto::readStudy(const std::string &path) {
  if (isStream(path) || !llvm::sys::fs::exists(path))
    return std::vector<StudyRow>();
  SD_ASSIGN(Tsv table, Tsv::read(path));
  if (table.columns().empty())
    return std::vector<StudyRow>();
  if (!isStudy(table))
    return fail("cannot add to '", path, "': it is not the table of a study");
  for (const std::string &name : table.columns())
    if (!llvm::is_contained(columnsOf<StudyRow>(), name))
      return fail("cannot add to '", path, "': its column '", name,
                  "' would be lost");
  return studyRowsOf(table);
}

Status sparseditto::writeStudy(const std::string &path,
                               std::vector<StudyRow> rows) {
  return writeFile(path, {printRows(std::move(rows))});
}

void sparseditto::printStudy(llvm::raw_ostream &out,
                             const std::vector<StudyRow> &rows) {
  std::vector<std::string_view> groups = {"all"};
  for (const Operator *op : registeredOperators())
    if (!op->benchWidths.empty())
      groups.push_back(op->name);
  // Of the logarithms of what `value` gives, where that is a number.
  auto line = [&](const char *title, const char *format, bool isCount,
                  auto value) {
    out << "| " << title;
    for (std::string_view group : groups) {
      double sum = 0, count = 0;
      for (const StudyRow &row : rows)
        if (row.isComplete() && std::isfinite(value(row)) &&
            (group == "all" || (*findOperatorOfTask(row.op))->name == group)) {
          sum += std::log(value(row));
          ++count;
        }
      out << " | ";
      if (count > 0 || isCount)
        out << llvm::formatv(format, isCount ? count : std::exp(sum / count));
    }
    out << " |\n";
  };
  using R = const StudyRow &;
  out << "| | " << llvm::join(groups, " | ")
      << " |\n|---|---|---|---|---|---|\n";
  line("Tasks", "{0:F0}", true, [](R) { return 1.0; });
  for (size_t method = 1; method < kMethods; ++method)
    line(kNames[method].second, "{0:P1}", false,
         [&](R row) { return row.us[0] / row.us[method]; });
  line("Unmeasured, over the fastest cuSPARSE", "{0:F2}", false,
       [](R row) { return row.cusparseUs / row.unmeasuredAloneUs; });
  line("Trials of the default search", "{0:F0}", false,
       [](R row) { return row.defaultTrials; });
  line("Trials of the exhaustive search", "{0:F0}", false,
       [](R row) { return row.exhaustiveTrials; });
  line("Seconds of the default search", "{0:F1}", false,
       [](R row) { return row.defaultSeconds; });
  if (auto open = llvm::count_if(rows, [](R row) { return !row.isComplete(); }))
    out << "\nUnfinished tasks: " << open
        << ". The slowest run first, so the others are no fair "
           "sample.\n";
}
