//===- Plot.cpp - Ratios as an SVG picture --------------------------------===//

#include "Ratios.h"
#include "Svg.h"
#include "sparseditto/Study/Escape.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

bool Plot::isEmpty() const {
  return llvm::none_of(strips,
                       [](const auto &own) { return own.second.size(); });
}

std::string Plot::render() const {
  constexpr double kWidth = Svg::kWidth, kTop = 48, kStrip = 38, kBottom = 76;
  Axis x{0.99, 1.01, 0, kWidth - 72};
  for (const auto &[label, ratios] : strips) {
    x.from = std::clamp(34 + 7.6 * double(label.size()), x.from, kWidth / 2);
    x.low = std::fmin(x.low, ratios.least());
    x.high = std::fmax(x.high, ratios.most());
  }
  x = x.widened();
  double bottom = kTop + kStrip * double(strips.size());

  Svg svg(title, bottom + kBottom);
  for (const auto &[tick, label] : x.ticks()) {
    svg.line("grid", x.place(tick), kTop, x.place(tick), bottom);
    svg.text(x.place(tick), bottom + 18, "middle", label);
  }
  svg.line("one", x.place(1), kTop, x.place(1), bottom);
  svg.text((x.from + x.to) / 2, bottom + 40, "middle", axis);
  svg.text(kWidth - 16, kTop - 2, "end note", "mean");
  svg.text(16, bottom + kBottom - 12, "note",
           "A dot is one result. The mark is the geometric mean, with its 95% "
           "bootstrap interval where there are several matrices.");

  for (auto [number, strip] : llvm::enumerate(strips)) {
    const auto &[label, ratios] = strip;
    double y = kTop + kStrip * (double(number) + 0.5);
    svg.text(x.from - 12, y + 4, "end", label);
    if (!ratios.size())
      continue;
    // Steps of the golden ratio keep neighbours apart.
    for (auto [rank, item] : llvm::enumerate(ratios.items()))
      svg.element(llvm::formatv(
          R"(<circle cx="{0:F1}" cy="{1:F1}" r="3"><title>{2}: {3:F2}</title></circle>)",
          x.place(item.value),
          y + 22 * (std::fmod(0.5 + 0.618 * double(rank), 1) - 0.5),
          escapeXml(item.row->task()), item.value));
    double mean = ratios.mean();
    svg.line("mean", x.place(mean), y - 13, x.place(mean), y + 13);
    if (auto [from, to] = ratios.interval(); from < to)
      svg.line("mean", x.place(from), y, x.place(to), y);
    svg.text(kWidth - 16, y + 4, "end", printNumber(mean));
  }
  return svg.finish();
}
