//===- Svg.h - A picture for a report ---------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_SVG_H
#define SPARSEDITTO_LIB_STUDY_SVG_H

#include "llvm/ADT/Twine.h"

#include <string>
#include <vector>

namespace sparseditto {

/// A `kind` is a list of the classes in its style sheet.
class Svg {
public:
  static constexpr double kWidth = 820;

  Svg(const std::string &title, double height);

  void text(double x, double y, const char *kind, const std::string &words);
  void line(const char *kind, double x1, double y1, double x2, double y2);
  /// The caller has escaped it.
  void element(const llvm::Twine &xml) { body += xml.str() + "\n"; }
  std::string finish() const { return body + "</svg>\n"; }

private:
  std::string body;
};

/// A logarithmic axis that maps `low` to `from` and `high` to `to`.
struct Axis {
  double place(double value) const;
  /// Round numbers within it, with their labels. It must hold 1.
  std::vector<std::pair<double, std::string>> ticks() const;
  /// The same with a little room at both ends.
  Axis widened() const;

  double low, high, from, to;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_STUDY_SVG_H
