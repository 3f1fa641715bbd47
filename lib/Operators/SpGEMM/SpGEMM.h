//===- SpGEMM.h - C = A B, for sparse A and B -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_SPGEMM_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_SPGEMM_H

#include "sparseditto/Codegen/Format.h"

namespace sparseditto {

/// The names of its two modes. In the second both patterns are known, and a
/// call writes only values.
constexpr std::string_view kFullSpGEMM = "spgemm",
                           kSpGEMMValues = "spgemm-values";

struct Bins;

class SpGEMMFormat : public Format {
public:
  /// It also takes the settings that all of its kernels implement.
  SpGEMMFormat(std::string_view layout, std::optional<Split> split,
               SettingNames names, std::string_view description)
      : Format(layout, split, withCommon(std::move(names)), description) {}

  /// The rules that depend on the mode. By default it needs known patterns.
  virtual Status checkMode(const Design &design,
                           const Signature &signature) const {
    if (signature.op == kSpGEMMValues)
      return ok();
    return fail(subject(design.front()), " is for ", kSpGEMMValues);
  }
  /// Of a block that computes values for a part.
  virtual int64_t sharedBytes(const Settings &s,
                              const Signature &signature) const = 0;
  /// Adds its kernels to `plan`. The names of some start with `prefix`.
  virtual Result<Program> generate(Plan &plan, const Design &design,
                                   const DeviceInfo &target,
                                   const char *prefix) const = 0;
  /// `copyUs` is the time to move the operands and the result.
  virtual double formulaTime(const Bins &bins, const Design &design,
                             double copyUs) const = 0;

protected:
  /// The moves that all lists of products have.
  void move(Moves &m) const override {
    const Settings &s = m.origin.front();
    for (int block : {128, 512, 64, 1024})
      m.set(&Settings::block, block);
    m.set(&Settings::streamResult, !s.streamResult);
    m.set(&Settings::occupancy, s.occupancy ? 0 : 2048 / s.block);
  }

  static SettingNames withCommon(SettingNames names) {
    names.insert(names.end(), {"occupancy", "stream_result", "overlap"});
    return names;
  }
};

/// `part` must be of such a format.
inline const SpGEMMFormat &spgemmFormatOf(const Settings &part) {
  return *formatOf<SpGEMMFormat>(part);
}

/// For formulas. It is an H100's.
constexpr double kCyclesPerUs = 1750;

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_SPGEMM_H
