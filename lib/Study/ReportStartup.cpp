//===- ReportStartup.cpp - The report on bench --startup ------------------===//

#include "ReportStartup.h"
#include "ReportTable.h"
#include "Svg.h"
#include "sparseditto/Agent/Operator.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using namespace sparseditto::report;

namespace {
/// The mean speed-up for each number of calls.
struct Curve {
  std::string label;
  std::vector<std::pair<double, double>> points;
};
} // namespace

bool report::isStartup(const Tsv &table) {
  return llvm::is_contained(table.columns(), "calls");
}

static std::string renderCurves(const std::string &title,
                                std::vector<Curve> curves) {
  constexpr double kHeight = 360, kLabel = 16;
  constexpr std::array kColours = {"#2878c8", "#c2410c", "#15803d", "#7e22ce",
                                   "#a16207"};
  Axis x{INFINITY, 0, 70, Svg::kWidth - 130}, y{0.95, 1.05, kHeight - 76, 48};
  for (const Curve &curve : curves)
    for (auto [calls, gain] : curve.points) {
      x = {std::min(x.low, calls), std::max(x.high, calls), x.from, x.to};
      y = {std::min(y.low, gain), std::max(y.high, gain), y.from, y.to};
    }
  y = y.widened();
  Svg svg(title + ": how much sooner than with cuSPARSE", kHeight);
  for (const auto &[tick, label] : y.ticks()) {
    svg.line("grid", x.from, y.place(tick), x.to, y.place(tick));
    svg.text(x.from - 10, y.place(tick) + 4, "end", label + "×");
  }
  svg.line("one", x.from, y.place(1), x.to, y.place(1));
  for (auto power = int(std::ceil(std::log10(x.low)));
       power <= std::log10(x.high); ++power) {
    double calls = std::pow(10, power);
    svg.line("grid", x.place(calls), y.from, x.place(calls), y.to);
    svg.text(x.place(calls), y.from + 18, "middle",
             llvm::formatv("{0:N}", int64_t(calls)));
  }
  svg.text((x.from + x.to) / 2, y.from + 40, "middle",
           "Products with one matrix");
  svg.text(16, kHeight - 12, "note",
           "No tuning beforehand, and all set-up is counted. A dot is a "
           "geometric mean over the matrices; the lines only join them.");

  std::ranges::stable_sort(curves, std::greater(), [](const Curve &curve) {
    return curve.points.back().second;
  });
  double labelY = 0;
  for (auto [number, curve] : llvm::enumerate(curves)) {
    const char *colour = kColours[number % kColours.size()];
    std::string path;
    for (auto [calls, gain] : curve.points) {
      path += llvm::formatv("{0:F1},{1:F1} ", x.place(calls), y.place(gain));
      svg.element(llvm::formatv(
          R"(<circle cx="{0:F1}" cy="{1:F1}" r="4" style="fill: {2}; fill-opacity: 1"/>)",
          x.place(calls), y.place(gain), colour));
    }
    svg.element(llvm::formatv(
        R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="2"/>)",
        path, colour));
    labelY = std::max(labelY + kLabel, y.place(curve.points.back().second) + 4);
    svg.element(llvm::formatv(
        R"(<text x="{0:F1}" y="{1:F1}" style="fill: {2}">{3}</text>)",
        x.to + 12, labelY, colour, escapeXml(curve.label)));
  }
  return svg.finish();
}

/// `byCalls` has the rows of one GPU and type.
static std::vector<Curve> printByCalls(llvm::raw_ostream &out,
                                       const std::map<double, Rows> &byCalls) {
  Measure speedUp = &BenchRow::speedUp;
  Groups lines;
  std::map<std::string, std::pair<size_t, Curve>> curves;
  for (const auto &[calls, rows] : byCalls) {
    std::string suffix =
        llvm::formatv(", {0:N} call{1}", int64_t(calls), calls > 1 ? "s" : "");
    // A sparse product is timed for one call only, so it joins no mean.
    Rows dense = where(
        rows, [](R row) { return row.operation().operand != Operand::Sparse; });
    for (const auto &[op, own] : byOperator(rows)) {
      if (op == kOverall) {
        lines.emplace_back("All but SpGEMM" + suffix, dense);
        continue;
      }
      lines.emplace_back(op + suffix, own);
      // Points of a smaller draw would bend the curve by their choice of tasks.
      Ratios ratios(own, speedUp);
      auto &[tasks, curve] = curves[op];
      if (ratios.size() > tasks)
        std::tie(tasks, curve) = std::pair(ratios.size(), Curve{op});
      if (tasks && ratios.size() == tasks)
        curve.points.emplace_back(calls, ratios.mean());
    }
  }
  printTable(out, lines,
             {countColumn("Tasks"), meanColumn("Over cuSPARSE", speedUp),
              winsColumn(speedUp), extremeColumn(false, speedUp)});
  std::vector<Curve> drawn;
  for (const auto &[tasks, curve] : llvm::make_second_range(curves))
    if (curve.points.size() > 1)
      drawn.push_back(curve);
  return drawn;
}

Result<std::vector<std::pair<std::string, std::string>>>
report::printStartupTable(llvm::raw_ostream &out, const Tsv &table) {
  SD_ASSIGN(std::vector<BenchRow> rows, benchRowsOf(table));
  std::map<std::string, std::map<double, Rows>> sections;
  const BenchRow *row = rows.data();
  SD_TRY(table.forEachRow([&](const Tsv::Cells &cells) -> Status {
    double calls = 0;
    SD_TRY(readNumber("calls", cells.at("calls"), calls));
    if (std::isnan(calls) || calls < 1 || calls > 1e15 ||
        calls != std::round(calls))
      return fail("calls is '", cells.at("calls"), "', and not a count");
    sections[concat(row->device, ", ", row->dtype)][calls].push_back(row);
    ++row;
    return ok();
  }));
  std::vector<std::pair<std::string, std::string>> pictures;
  for (const auto &[title, byCalls] : sections) {
    out << "## From the first call: " << escapeMarkdown(title) << "\n";
    if (std::vector<Curve> curves = printByCalls(out, byCalls); !curves.empty())
      pictures.emplace_back(title, renderCurves(title, std::move(curves)));
    out << "\n";
  }
  return pictures;
}
