//===- ReportTable.h - Tables of a benchmark's rows -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_REPORTTABLE_H
#define SPARSEDITTO_LIB_STUDY_REPORTTABLE_H

#include "Ratios.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/raw_ostream.h"

namespace sparseditto::report {

using R = const BenchRow &;
using Groups = std::vector<std::pair<std::string, Rows>>;

Rows where(const Rows &rows, llvm::function_ref<bool(R)> isWanted);
/// In the order in which their names first appear.
Groups groupBy(const Rows &rows, llvm::function_ref<std::string(R)> nameOf);
constexpr std::string_view kOverall = "Overall";
/// If there are several operators, that group follows them, unless it is empty.
Groups byOperator(const Rows &rows);

std::vector<double> valuesOf(const Rows &rows, const Measure &measure);
/// The greatest over the least, less one, in per cent.
double spreadOf(const Rows &rows, const Measure &measure);
/// A dash for NaN, and "never" for infinity.
std::string number(double value, int digits = 2, const char *unit = "");

struct Column {
  std::string title;
  std::function<std::string(const Rows &)> cell;
};

Column meanColumn(const std::string &title, const Measure &measure);
Column winsColumn(const Measure &measure);
Column extremeColumn(bool isBest, const Measure &measure);
Column medianColumn(const char *title, const Measure &measure, int digits,
                    const char *unit = "");
Column validColumn();
Column countColumn(const char *title);

/// In Markdown, with a line for each group.
void printTable(llvm::raw_ostream &out, const Groups &groups,
                const std::vector<Column> &columns);

} // namespace sparseditto::report

#endif // SPARSEDITTO_LIB_STUDY_REPORTTABLE_H
