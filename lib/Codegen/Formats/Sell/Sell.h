//===- Sell.h - Rows in padded slices ---------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_SELL_H
#define SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_SELL_H

#include "sparseditto/Codegen/DenseOperandFormat.h"

namespace sparseditto {

/// Both `sell` and `ell`, which share their packer and their kernel.
class PaddedRows : public DenseOperandFormat {
public:
  using DenseOperandFormat::DenseOperandFormat;

  Status verifyPart(const Settings &s) const override;
  Status checkPart(const Part &part) const override;
  std::string_view strategyOf(const Design &design) const override;
  bool takesSomeRows() const override { return true; }
  int64_t sharedBytes(const Part &part) const override;
  PartLaunch prepare(const Part &part, const DeviceInfo &target,
                     Program &program) const override;
  void emit(KernelBuilder &k, const Part &part, Int block) const override;

protected:
  bool suitsPart(const Workload &w, const Settings &s,
                 double longestRow) const override;
  void move(Moves &moves) const override;
};

constexpr std::string_view kSell = "sell", kEll = "ell";
inline bool isEll(const Settings &s) { return s.layout == kEll; }

std::vector<Strategy> sellStrategies();
std::vector<Strategy> ellStrategies();

/// Sliced ELL on `s`, with several gathers in flight and little padding.
Settings sliced(const Workload &w, Settings s, int cut);

/// Whether long rows are so dense that a byte holds the gaps between columns.
inline bool hasNarrowGaps(const Workload &w) {
  return w.f.meanRow >= 64 && w.f.meanRow > 0.04 * w.f.cols;
}

/// The settings that only `layout = sell` has.
struct SellFlags {
  const Setting &head, &backward;
};
const SellFlags &sellFlags();

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_CODEGEN_FORMATS_SELL_SELL_H
