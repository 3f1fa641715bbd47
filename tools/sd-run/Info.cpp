//===- Info.cpp - sd-run info ---------------------------------------------===//

#include "Commands.h"
#include "Flags.h"

#include "sparseditto/Study/Tasks.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <numeric>

using namespace sparseditto;

Status sparseditto::runInfo(const Flags &flags, const Signature &signature) {
  SD_ASSIGN(TaskOperands operands,
            TaskOperands::read(flags.files[0], flags.operand));
  const CsrMatrix &matrix = *operands.matrix;
  Features features = operands.problemOf(signature, DeviceInfo()).features;
  auto sum =
      double(std::accumulate(matrix.values.begin(), matrix.values.end(), 0.0L));
  if (!flags.json) {
    llvm::outs() << llvm::formatv("{0} x {1}, {2} entries, which sum to ",
                                  matrix.rows, matrix.cols, matrix.entries())
                 << llvm::format("%.15g\n", sum);
    for (const FeatureInfo &feature : featureTable())
      llvm::outs() << llvm::format(
          "  %-18s %12.10g  %s\n", feature.name,
          std::round(features.*feature.member * 1e3) / 1e3, feature.meaning);
    return ok();
  }
  llvm::json::OStream out(llvm::outs(), 2);
  out.object([&] {
    out.attribute("rows", matrix.rows);
    out.attribute("cols", matrix.cols);
    out.attribute("entries", matrix.entries());
    // JSON has no Inf or NaN.
    out.attribute("sum", std::isfinite(sum) ? llvm::json::Value(sum) : nullptr);
    out.attributeObject("features", [&] {
      for (const FeatureInfo &feature : featureTable())
        out.attribute(feature.name, features.*feature.member);
    });
  });
  llvm::outs() << "\n";
  return ok();
}
