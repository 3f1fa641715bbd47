//===- Format.h - Rows in bins, each with an accumulator --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_FORMAT_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_FORMAT_H

#include "../SpGEMM.h"

namespace sparseditto {

/// An ordered sort packs a column and a product's number into a key below this
/// one, the greatest float.
constexpr int32_t kLastSortKey = 0x7f7fffff;
/// The keys for each column.
inline int sortKeyBase(const Settings &bin) {
  return int(llvm::PowerOf2Ceil(bin.table));
}

/// A first bin that merges, or sorts in order, does not count the products of
/// longer rows of A. They go to a bin without `upto`.
constexpr int kLongestWeighedRow = 1024;

/// Whether a team of the bin takes a group of neighbouring rows.
inline bool takesGroups(const Settings &bin) {
  return bin.accumulator == Accumulator::Masks && bin.blockRows > 1;
}

/// Whether a cluster of the bin takes a row, with sums in a workspace.
inline bool takesGiants(const Settings &bin) {
  return bin.accumulator == Accumulator::Global && bin.cluster > 1;
}

/// The most entries in a row of A that a bin of an SpGEMM takes.
int longestRowOf(const Settings &bin, ElementType type);

/// The most that it sums in one go. A longer row is summed in stretches, each
/// of which ends with a sweep over all sums.
int stretchOf(const Settings &bin, ElementType type);

/// The most columns of a result that `accumulator = masks` takes.
constexpr int kWidestMasked = (1 << 26) - 32;

/// It reads the matrices as they are, so its layout is `csr`.
class BinFormat final : public SpGEMMFormat {
public:
  BinFormat();

  bool holds(const Settings &s) const override {
    return s.accumulator != Accumulator::None;
  }
  std::string subject(const Settings &s) const override;
  Status verifyPart(const Settings &s) const override;
  Status verifyParts(const Design &design) const override;
  Status checkMode(const Design &design,
                   const Signature &signature) const override;
  std::vector<Strategy> strategies() const override;
  std::string_view strategyOf(const Design &design) const override;
  bool suits(const Workload &w, const Design &design) const override;
  int64_t sharedBytes(const Settings &s,
                      const Signature &signature) const override;
  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &target,
                           const char *prefix) const override;
  double formulaTime(const Bins &bins, const Design &design,
                     double copyUs) const override;

  static Design genericDesign();
  /// The program that finds the pattern of a result.
  static Result<Program> generateSymbolic(Plan &plan, const DeviceInfo &target);

private:
  void move(Moves &moves) const override;
  Design repair(const Workload &w, const Design &origin,
                Design moved) const override;

  /// Refuses the settings that only other accumulators take.
  Status allow(const Settings &s, SettingNames names) const;
  Status verifySortingBin(const Settings &s) const;
  Status verifyMasks(const Settings &s) const;
  Status verifyGroups(const Settings &s) const;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_FORMAT_H
