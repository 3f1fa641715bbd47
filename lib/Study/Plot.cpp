//===- Plot.cpp - Ratios as an SVG picture --------------------------------===//

#include "Ratios.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using llvm::formatv;

static constexpr double kWidth = 820, kTop = 48, kStrip = 38, kBottom = 76;
static constexpr double kRight = kWidth - 72;

bool Plot::isEmpty() const {
  return llvm::none_of(strips,
                       [](const auto &own) { return own.second.size(); });
}

/// Round numbers between `low` and `high`, which hold 1.
static std::vector<double> ticksFor(double low, double high) {
  std::vector<double> ticks;
  if (high / low < 4) {
    double step = 0.01;
    for (double wider : {0.02, 0.05, 0.1, 0.25, 0.5})
      if ((high - low) / step > 9)
        step = wider;
    for (auto i = int(std::ceil(low / step)); i * step <= high; ++i)
      ticks.push_back(i * step);
    return ticks;
  }
  for (auto power = int(std::floor(std::log10(low))); power <= std::log10(high);
       ++power)
    for (double digit : {1, 2, 5})
      if (double tick = digit * std::pow(10, power);
          tick >= low && tick <= high && (digit == 1 || high / low < 1e4))
        ticks.push_back(tick);
  return ticks;
}

std::string Plot::render() const {
  double low = 0.99, high = 1.01, left = 0;
  for (const auto &[label, ratios] : strips) {
    left = std::clamp(34 + 7.6 * double(label.size()), left, kWidth / 2);
    low = std::fmin(low, ratios.least());
    high = std::fmax(high, ratios.most());
  }
  double margin = std::pow(high / low, 0.04);
  low /= margin;
  high *= margin;
  auto xOf = [&](double value) {
    return left +
           (kRight - left) * std::log(value / low) / std::log(high / low);
  };
  double bottom = kTop + kStrip * double(strips.size());

  std::string svg;
  llvm::raw_string_ostream out(svg);
  auto text = [&](double x, double y, const char *kind,
                  const std::string &words) {
    out << formatv(R"(<text x="{0:F1}" y="{1:F1}" class="{2}">{3}</text>)"
                   "\n",
                   x, y, kind, escapeXml(words));
  };
  auto line = [&](const char *kind, double x1, double y1, double x2,
                  double y2) {
    out << formatv(R"(<path class="{0}" d="M{1:F1} {2:F1}L{3:F1} {4:F1}"/>)"
                   "\n",
                   kind, x1, y1, x2, y2);
  };
  out << formatv(
             R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:F0}" height="{1:F0}" viewBox="0 0 {0:F0} {1:F0}">)",
             kWidth, bottom + kBottom)
      << R"(
<style>
text { font: 13px sans-serif; fill: #222 }
.title { font-size: 16px; font-weight: bold }
.end { text-anchor: end }
.middle { text-anchor: middle }
.note { font-size: 11px; fill: #666 }
.grid { stroke: #e4e4e4 }
.one { stroke: #555 }
.mean { stroke: #c2410c; stroke-width: 2.5 }
circle { fill: #2878c8; fill-opacity: 0.5 }
</style>
<rect width="100%" height="100%" fill="white"/>
)";
  text(16, 26, "title", title);
  for (double tick : ticksFor(low, high)) {
    line("grid", xOf(tick), kTop, xOf(tick), bottom);
    text(xOf(tick), bottom + 18, "middle",
         formatv("{0}", llvm::format("%g", tick)));
  }
  line("one", xOf(1), kTop, xOf(1), bottom);
  text((left + kRight) / 2, bottom + 40, "middle", axis);
  text(kWidth - 16, kTop - 2, "end note", "mean");
  text(16, bottom + kBottom - 12, "note",
       "A dot is one result. The mark is the geometric mean, with its 95% "
       "bootstrap interval where there are several matrices.");

  for (auto [number, strip] : llvm::enumerate(strips)) {
    const auto &[label, ratios] = strip;
    double y = kTop + kStrip * (double(number) + 0.5);
    text(left - 12, y + 4, "end", label);
    if (!ratios.size())
      continue;
    // Steps of the golden ratio keep neighbours apart.
    for (auto [rank, item] : llvm::enumerate(ratios.items()))
      out << formatv(
          R"(<circle cx="{0:F1}" cy="{1:F1}" r="3"><title>{2}: {3:F2}</title></circle>)"
          "\n",
          xOf(item.value),
          y + 22 * (std::fmod(0.5 + 0.618 * double(rank), 1) - 0.5),
          escapeXml(item.row->task()), item.value);
    double mean = ratios.mean();
    line("mean", xOf(mean), y - 13, xOf(mean), y + 13);
    if (auto [from, to] = ratios.interval(); from < to)
      line("mean", xOf(from), y, xOf(to), y);
    text(kWidth - 16, y + 4, "end", printNumber(mean));
  }
  return svg + "</svg>\n";
}
