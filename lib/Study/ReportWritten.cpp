//===- ReportWritten.cpp - The report on a model's kernels ----------------===//

#include "ReportWritten.h"
#include "ReportTable.h"
#include "sparseditto/Study/Escape.h"

using namespace sparseditto;
using namespace sparseditto::report;

namespace {

struct WrittenRow {
  void visitColumns(auto visit) {
    visit("matrix", matrix, 0);
    visit("op", op, 0);
    visit("generator_us", generatorUs, 2);
    visit("written_us", writtenUs, 2);
    visit("floor_us", floorUs, 2);
    visit("turns", turns, 0);
  }
  double speedUp() const { return generatorUs / writtenUs; }

  std::string matrix, op, turns;
  /// `writtenUs` is NaN if no right attempt was timed.
  double generatorUs = NAN, writtenUs = NAN, floorUs = NAN;
};

} // namespace

bool report::hasWritten(const Tsv &table) {
  return llvm::is_contained(table.columns(), "written_us");
}

static Status finishWrittenRow(WrittenRow &row) {
  if (row.matrix.empty() || row.op.empty())
    return fail("it does not name its task");
  return row.generatorUs > 0 && row.writtenUs != 0 && row.floorUs != 0
             ? ok()
             : fail("a time is 0 or missing");
}

Status report::printWritten(llvm::raw_ostream &out, const Tsv &table) {
  constexpr double kLeastWin = 1.05;
  SD_TRY(table.expectColumns("bench/written.py",
                             {"matrix", "op", "generator_us", "written_us"}));
  SD_ASSIGN(std::vector<WrittenRow> rows, parseRows(table, finishWrittenRow));
  out << "| Task | The generator, us | Over the floor | Model-written, us | "
         "Speed-up | The model's turns |\n"
         "|---|---|---|---|---|---|\n";
  std::vector<double> written, kept;
  int wins = 0;
  for (const WrittenRow &row : rows) {
    out << "| " << escapeMarkdown(concat(row.matrix, " ", row.op)) << " | "
        << number(row.generatorUs) << " | "
        << number(row.generatorUs / row.floorUs, 1) << " | "
        << number(row.writtenUs) << " | " << number(row.speedUp()) << " | "
        << escapeMarkdown(row.turns) << " |\n";
    if (!std::isnan(row.writtenUs))
      written.push_back(row.speedUp());
    kept.push_back(std::fmax(1, row.speedUp()));
    wins += row.speedUp() >= kLeastWin;
  }
  out << "\n| Tasks | With a time | Its mean speed-up | Wins by 5% or "
         "more | Mean of all, keeping the faster kernel |\n"
         "|---|---|---|---|---|\n| "
      << rows.size() << " | " << written.size() << " | "
      << number(geometricMean(written)) << " | " << wins << " | "
      << number(geometricMean(kept)) << " |\n";
  return ok();
}
