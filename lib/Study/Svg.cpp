//===- Svg.cpp - A picture for a report -----------------------------------===//

#include "Svg.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace sparseditto;
using llvm::formatv;

Svg::Svg(const std::string &title, double height) {
  element(formatv(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:F0}" height="{1:F0}" viewBox="0 0 {0:F0} {1:F0}">)",
      kWidth, height));
  element(R"(<style>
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
<rect width="100%" height="100%" fill="white"/>)");
  text(16, 26, "title", title);
}

void Svg::text(double x, double y, const char *kind, const std::string &words) {
  element(formatv(R"(<text x="{0:F1}" y="{1:F1}" class="{2}">{3}</text>)", x, y,
                  kind, escapeXml(words)));
}

void Svg::line(const char *kind, double x1, double y1, double x2, double y2) {
  element(formatv(R"(<path class="{0}" d="M{1:F1} {2:F1}L{3:F1} {4:F1}"/>)",
                  kind, x1, y1, x2, y2));
}

double Axis::place(double value) const {
  return from + (to - from) * std::log(value / low) / std::log(high / low);
}

Axis Axis::widened() const {
  double margin = std::pow(high / low, 0.04);
  return {low / margin, high * margin, from, to};
}

std::vector<std::pair<double, std::string>> Axis::ticks() const {
  std::vector<std::pair<double, std::string>> all;
  auto add = [&](double tick) {
    all.emplace_back(tick, formatv("{0}", llvm::format("%g", tick)));
  };
  if (high / low < 4) {
    double step = 0.01;
    for (double wider : {0.02, 0.05, 0.1, 0.25, 0.5})
      if ((high - low) / step > 9)
        step = wider;
    for (auto i = int(std::ceil(low / step)); i * step <= high; ++i)
      add(i * step);
    return all;
  }
  for (auto power = int(std::floor(std::log10(low))); power <= std::log10(high);
       ++power)
    for (double digit : {1, 2, 5})
      if (double tick = digit * std::pow(10, power);
          tick >= low && tick <= high && (digit == 1 || high / low < 1e4))
        add(tick);
  return all;
}
