//===- Page.cpp - An explanation as a web page ----------------------------===//

#include "sparseditto/Study/Escape.h"
#include "sparseditto/Study/Explanation.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace sparseditto;
using llvm::formatv;
using llvm::raw_ostream;

static constexpr const char *kHead = R"html(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --up: #2878c8; --down: #d9730d; --faint: #8883; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1, code { overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2rem; }
code { font-size: 12px; }
table { border-collapse: collapse; width: 100%; }
td, th { padding: 2px 8px; text-align: left; vertical-align: top; }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.wide { width: 45%; }
.bar { height: 13px; min-width: 1px; margin-top: 4px; background: var(--up); }
.down { background: var(--down); }
.mark { background: var(--faint); font-weight: 600; }
.mark .bar { background: gray; }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(var(--least), 100%), 1fr)); gap: 0 2rem; }
.grid h3 { margin-bottom: 4px; }
.scroll { overflow-x: auto; }
svg { width: 100%; outline: 1px solid var(--faint); fill: var(--up); }
summary { cursor: pointer; white-space: nowrap; }
</style>
)html";

/// A cell with a bar from `start` to `start + share` of its width.
static std::string bar(double share, double start = 0, const char *kind = "") {
  return formatv(
      R"(<td class="wide"><div class="bar {0}" style="width:{1:F1}%;margin-left:{2:F1}%"></div>)",
      kind, 100 * std::min(share, 1.0), 100 * start);
}

static void drawPattern(raw_ostream &out, const CsrPattern &pattern) {
  constexpr int64_t kSide = 160;
  constexpr int kShades = 5;
  // A very flat or tall matrix is stretched, so that it shows anything.
  auto cellsFor = [&](int64_t extent) {
    int64_t longer = std::max({pattern.rows, pattern.cols, 1});
    return std::max<int64_t>(
        1, std::min(extent, std::max(kSide / 4, kSide * extent / longer)));
  };
  int64_t height = cellsFor(pattern.rows), width = cellsFor(pattern.cols);
  std::vector<int64_t> counts(height * width);
  for (int32_t row = 0; row < pattern.rows; ++row)
    for (int32_t column : pattern.row(row))
      ++counts[row * height / pattern.rows * width +
               column * width / pattern.cols];
  double most = std::log1p(double(std::ranges::max(counts)));
  std::string paths[kShades];
  for (auto [cell, count] : llvm::enumerate(counts))
    if (count)
      paths[std::min(kShades - 1,
                     int(kShades * std::log1p(double(count)) / most))] +=
          concat("M", cell % width, " ", cell / width, "h1v1h-1z");
  out << formatv(
      R"(<div><h2>Pattern</h2><svg viewBox="0 0 {0} {1}" style="max-height:30rem" shape-rendering="crispEdges" role="img" aria-label="Where the entries are">)",
      width, height);
  for (auto [shade, path] : llvm::enumerate(paths))
    out << formatv(R"(<path opacity="{0:F1}" d="{1}"/>)",
                   double(shade + 1) / kShades, path);
  out << formatv("</svg><p>{0:N} &times; {1:N} with {2:N} entries. Stronger "
                 "cells hold more.</div>\n",
                 pattern.rows, pattern.cols, pattern.entries());
}

static void drawRowLengths(raw_ostream &out, const CsrPattern &pattern) {
  std::array<int64_t, 33> counts = {};
  for (int32_t row = 0; row < pattern.rows; ++row)
    ++counts[std::bit_width(unsigned(pattern.rowLength(row)))];
  out << R"(<div><h2>Row lengths</h2><table><tr><th class="number">Entries<th class="number">Rows<th>)";
  int64_t passed = 0;
  for (int i = 0; passed < pattern.rows; passed += counts[i++])
    if (passed || counts[i])
      out << formatv(
          R"(<tr><td class="number">{0}<td class="number">{1:N}{2})",
          i < 2 ? concat(i)
                : formatv("{0:N}&ndash;{1:N}", 1LL << (i - 1), (1LL << i) - 1)
                      .str(),
          counts[i],
          counts[i] ? bar(double(counts[i]) / double(std::ranges::max(counts)))
                    : "<td>");
  out << "</table></div>\n";
}

static void drawRanking(raw_ostream &out, const Explanation &explanation) {
  const Problem &problem = explanation.problem;
  out << "<h2>Strategies</h2><p>By energy, learned from "
      << escapeXml(problem.weights.origin(problem.signature.op))
      << ". Lower is better: blue terms, to the left, push a strategy up, and "
         "orange ones down.\n<div class=\"grid\" style=\"--least:18rem\">";
  double largest = 0.1;
  for (const StrategyAccount &account : explanation.ranking)
    for (double term : account.contributions)
      largest = std::max(largest, std::abs(term));
  for (auto [rank, account] : llvm::enumerate(explanation.ranking)) {
    out << formatv("<div><h3>{0}. {1}{2}</h3>", rank + 1, account.name,
                   account.isHopeless ? " (hopeless here)" : "");
    if (!std::isfinite(account.energy)) {
      out << "Unknown to these weights.</div>\n";
      continue;
    }
    auto row = [&](const char *name, double term) {
      out << "<tr><td>" << name << R"(<td class="number">)"
          << llvm::format("%+.2f", term);
    };
    out << "<table>";
    double rest = account.energy - account.bias;
    for (size_t i : account.strongest(6)) {
      double term = account.contributions[i],
             share = std::abs(term) / largest / 2;
      row(featureTable()[i].name, term);
      out << (term < 0 ? bar(share, 0.5 - share) : bar(share, 0.5, "down"));
      rest -= term;
    }
    row("others", rest);
    row("bias", account.bias);
    row("<b>energy</b>", account.energy);
    out << "</table></div>\n";
  }
  out << "</div><p>Without measuring, the choice is<br><code>"
      << escapeXml(explanation.choice) << "</code>\n";
}

static void drawCandidates(raw_ostream &out, const Problem &problem,
                           const TuneReport &report) {
  struct Line {
    double us;
    std::string label;
    bool isMark;
  };
  double floorUs = report.floorUs.value_or(memoryFloor(problem));
  std::vector<Line> lines = {{floorUs, "Floor", true}};
  std::optional<Peer> theirs;
  if (report.baseline) {
    theirs = report.baseline->fastestCusparse();
    lines.push_back(
        {theirs->timing.us, "cuSPARSE, " + escapeXml(theirs->config), true});
  }
  double longest = 1.25 * std::max(lines.back().us, 2 * report.best.us());
  for (auto [number, candidate] : llvm::enumerate(report.candidates)) {
    bool isRight = candidate.trial.verdict == Verdict::Ok;
    lines.push_back(
        {isRight ? candidate.us() : INFINITY,
         formatv("<details><summary>{0}. {1}{2}</summary><code>{3}</code> "
                 "{4}</details>",
                 number + 1, strategyOf(candidate.design),
                 !isRight ? concat(", ", nameOf(candidate.trial.verdict))
                 : candidate.config == report.best.config ? ", <b>chosen</b>"
                                                          : "",
                 escapeXml(candidate.config),
                 escapeXml(candidate.trial.message)),
         false});
  }
  std::ranges::stable_sort(lines, {}, &Line::us);
  out << "<h2>Candidates</h2><p>"
      << (report.best.trial.timing
              ? "Measured"
              : "Nothing was measured: the times are predicted. Checked")
      << " on " << escapeXml(report.device.name)
      << ", and numbered as they were tried. The floor is the time to move the "
         "CSR operands and the result once at "
      << (report.floorUs ? "its" : "an H100's") << " bandwidth.\n"
      << R"(<div class="scroll"><table><tr><th><th class="number">Microseconds<th class="number">Over the floor<th class="number">Speed-up<th>)";
  for (const Line &line : lines) {
    out << (line.isMark ? R"(<tr class="mark"><td>)" : "<tr><td>")
        << line.label;
    if (std::isfinite(line.us))
      out << formatv(
          R"(<td class="number">{0}<td class="number">{1:F2}<td class="number">{2}{3})",
          shortNumber(line.us), line.us / floorUs,
          theirs ? formatv("{0:F2}", theirs->timing.us / line.us).str()
                 : "&ndash;",
          bar(line.us / longest));
    out << "\n";
  }
  out << "</table></div>\n";
}

static void listFeatures(raw_ostream &out, const Features &features) {
  out << R"(<h2>Features</h2><div class="scroll"><table>)";
  llvm::StringRef group;
  for (const FeatureInfo &feature : knownFeatures(features)) {
    if (std::exchange(group, feature.group) != feature.group)
      out << R"(<tr class="mark"><th colspan="3">Of the )" << group;
    out << formatv("<tr><td>{0}<td class=\"number\">{1}<td>{2}\n", feature.name,
                   shortNumber(features.*feature.member),
                   escapeXml(feature.meaning));
  }
  out << "</table></div>\n";
}

std::string sparseditto::renderPage(const Explanation &explanation) {
  const Problem &problem = explanation.problem;
  std::string page;
  llvm::raw_string_ostream out(page);
  out << kHead
      << formatv("<title>{0}</title>\n<h1>{0}</h1>\n<p>{1} in {2} on {3}\n",
                 escapeXml(explanation.title), taskName(problem.signature),
                 problem.signature.form(), escapeXml(problem.target.name))
      << R"(<div class="grid" style="--least:24rem">)";
  drawPattern(out, *explanation.pattern);
  drawRowLengths(out, *explanation.pattern);
  out << "</div>\n";
  drawRanking(out, explanation);
  if (explanation.report)
    drawCandidates(out, problem, *explanation.report);
  listFeatures(out, problem.features);
  out << "</html>\n";
  return page;
}
