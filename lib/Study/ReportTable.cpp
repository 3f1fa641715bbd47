//===- ReportTable.cpp - Tables of a benchmark's rows ---------------------===//

#include "ReportTable.h"
#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/ADT/MapVector.h"

using namespace sparseditto;
using namespace sparseditto::report;

Rows report::where(const Rows &rows, llvm::function_ref<bool(R)> isWanted) {
  Rows wanted;
  llvm::copy_if(rows, std::back_inserter(wanted),
                [&](const BenchRow *row) { return isWanted(*row); });
  return wanted;
}

Groups report::groupBy(const Rows &rows,
                       llvm::function_ref<std::string(R)> nameOf) {
  llvm::MapVector<std::string, Rows, std::map<std::string, unsigned>, Groups>
      groups;
  for (const BenchRow *row : rows)
    groups[nameOf(*row)].push_back(row);
  return groups.takeVector();
}

Groups report::byOperator(const Rows &rows) {
  Groups groups = groupBy(rows, [](R row) { return row.op; });
  Rows overall = where(rows, [](R row) { return row.operation().isOverall; });
  std::ranges::sort(groups, {}, [](const auto &group) {
    const std::string &op = group.first;
    return std::tuple(
        llvm::find(registeredOperators(), *findOperatorOfTask(op)), op.size(),
        op);
  });
  if (groups.size() > 1 && !overall.empty())
    groups.emplace_back(kOverall, overall);
  return groups;
}

std::string report::number(double value, int digits, const char *unit) {
  return std::isnan(value)   ? "-"
         : std::isinf(value) ? "never"
                             : printNumber(value, digits) + unit;
}

static std::string share(size_t part, size_t whole) {
  return whole ? concat(part, " of ", whole, " (",
                        printNumber(100.0 * double(part) / double(whole),
                                    part == whole ? 0 : 1),
                        "%)")
               : "-";
}

std::vector<double> report::valuesOf(const Rows &rows, const Measure &measure) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const BenchRow *row : rows)
    values.push_back(measure(*row));
  return values;
}

double report::spreadOf(const Rows &rows, const Measure &measure) {
  Ratios all(rows, measure);
  return all.size() > 1 ? 100 * (all.most() / all.least() - 1) : NAN;
}

Column report::meanColumn(const std::string &title, const Measure &measure) {
  return {title, [=](const Rows &rows) {
            Ratios ratios(rows, measure);
            auto [from, to] = ratios.interval();
            return number(ratios.mean()) +
                   (std::isnan(from)
                        ? ""
                        : concat(" (", number(from), " to ", number(to), ")"));
          }};
}

Column report::winsColumn(const Measure &measure) {
  return {"Wins", [=](const Rows &rows) {
            Ratios ratios(rows, measure);
            return share(ratios.countAbove(1), ratios.size());
          }};
}

Column report::extremeColumn(bool isBest, const Measure &measure) {
  return {isBest ? "Best" : "Worst", [=](const Rows &rows) -> std::string {
            Ratios ratios(rows, measure);
            if (!ratios.size())
              return "-";
            auto [value, row] =
                isBest ? ratios.items().back() : ratios.items().front();
            return concat(number(value), ", ", row->task());
          }};
}

Column report::medianColumn(const char *title, const Measure &measure,
                            int digits, const char *unit) {
  return {title, [=](const Rows &rows) {
            return number(medianOf(valuesOf(rows, measure)), digits, unit);
          }};
}

Column report::validColumn() {
  return {"Valid kernel", [](const Rows &rows) {
            auto count = [&](const char *outcome) {
              return where(rows, [&](R row) { return row.outcome == outcome; })
                  .size();
            };
            return count("unknown") ? "-" : share(count("valid"), rows.size());
          }};
}

Column report::countColumn(const char *title) {
  return {title, [](const Rows &rows) { return concat(rows.size()); }};
}

void report::printTable(llvm::raw_ostream &out, const Groups &groups,
                        const std::vector<Column> &columns) {
  out << "\n| Task |";
  for (const Column &column : columns)
    out << " " << column.title << " |";
  out << "\n|---|";
  for (size_t i = 0; i < columns.size(); ++i)
    out << "---|";
  for (const auto &[name, own] : groups) {
    out << "\n| " << escapeMarkdown(name) << " |";
    for (const Column &column : columns)
      out << " " << escapeMarkdown(column.cell(own)) << " |";
  }
  out << "\n";
}
