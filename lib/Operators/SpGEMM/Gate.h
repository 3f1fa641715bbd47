//===- Gate.h - The gate for SpGEMM -----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATE_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATE_H

#include "GateKernels.h"
#include "Summary.h"
#include "sparseditto/Measure/Harness.h"
#include "sparseditto/Measure/Inspector.h"
#include "sparseditto/Runtime/SpGEMM.h"

namespace sparseditto {

/// The checks for one pair of patterns and one element type, in both modes.
///
/// Every row must have the length and the hash of columns that the host found,
/// increasing columns, and a product with a random vector that agrees with
/// A (B x). Each entry of some rows, or of all in a small product, must be
/// within Gate's tolerance. The result is never copied.
class SpGEMMGate {
public:
  /// Multiplies the gate's operands into its result.
  using Call = std::function<Result<Finding>()>;

  enum class Values : uint8_t {
    Signed,
    /// Rounding errors in long sums are largest where nothing cancels.
    Positive,
    /// Many zeros of both signs, and a few Inf and NaN.
    Odd,
    /// All terms are one number, whose rounding errors lean one way.
    Equal,
    /// All terms are one number that is subnormal in f32.
    Subnormal
  };

  /// The patterns and their summary must outlive the gate. A product of up to
  /// `mostInFull` multiplications is checked in full; the default suits the
  /// device.
  static Result<std::unique_ptr<SpGEMMGate>>
  create(Device &device, const CsrPattern &a, const CsrPattern &b,
         const SpGEMMSummary &summary, ElementType type,
         std::optional<int64_t> mostInFull = {});

  /// Makes room for a result, unless it is there. With `pattern`, calls write
  /// only values, and the rest of the result is that pattern's.
  Status reserveResult(std::shared_ptr<const SpGEMMPattern> pattern = {});
  void releaseResult();

  /// A call each for signed, positive and odd values, one for equal values if
  /// a row of A is long, and if `deterministic` one that must repeat its bits.
  Result<Finding> admit(const Call &call, bool deterministic);
  /// The same, and what only written kernels could get wrong: they must keep
  /// subnormal terms, and may rely neither on an earlier result nor on what
  /// `scrub` overwrites.
  Result<Finding> crossExamine(const Call &call, const Work &scrub);

  /// Draws new values of A and B, and fills the result with the word `filler`.
  Status draw(Values kind, uint32_t filler = ~0U);
  /// Writes signed values again, new or the same. The result stays as it is.
  Status redraw(bool afresh);
  /// Checks what calls have done since. Row pointers have `rowPtrBytes` each.
  Result<Finding> check(int rowPtrBytes = 8);
  /// The finding for a result of so many entries.
  Finding checkCount(int64_t entries) const;

  /// A and B share no memory, even if they are the same matrix.
  DeviceCsr left() const { return a.describe(); }
  DeviceCsr right() const { return b.describe(); }
  DeviceCsr result() const;
  ElementType elementType() const { return type; }

private:
  struct Operand {
    DeviceCsr describe() const;
    const CsrPattern &pattern;
    DeviceBuffer rowPtr, colIdx, values;
    uint64_t seed = 0;
  };
  /// Rows whose entries are all checked; see SpGEMMGateKernels.
  struct Sample {
    DeviceBuffer table;
    int64_t rows = 0, products = 0, entries = 0;
  };

  SpGEMMGate(Device &device, const CsrPattern &a, const CsrPattern &b,
             const SpGEMMSummary &summary, ElementType type)
      : device(device), summary(summary), type(type), a{a}, b{b} {}
  Status allocate(int64_t mostInFull);
  Status setSample(std::span<const int32_t> rows);
  Status drawOperands(Values kind, bool afresh);
  Status fillResult(uint32_t filler);
  Status tally(DeviceAddress data, int64_t bytes, int sign, int fault);
  Status tallyUntouchable(int sign);
  Inspector::Arguments checkArguments() const;
  Status checkRows(int rowPtrBytes);
  Status checkSample();
  Result<Finding> checkCall(const Call &call);
  Result<Finding> checkRepeatable(const Call &call);
  Result<Finding> collect();

  Device &device;
  const SpGEMMSummary &summary;
  ElementType type;
  SpGEMMGateKernels kernels;
  std::unique_ptr<Inspector> inspector;
  Operand a, b;
  /// The result's arrays, each between two margins.
  DeviceBuffer rowPtr, colIdx, values;
  std::shared_ptr<const SpGEMMPattern> known;
  DeviceBuffer expectedRowPtr, expectedHashes, offsets;
  DeviceBuffer inner, outer, hashes, terms;
  Sample sample;
  /// The multiplications of each new sample. Nothing if it holds all rows.
  std::optional<int64_t> sampleBudget;
  Values drawn = Values::Signed;
  /// False while a call may have changed the operands' patterns.
  bool arePatternsIntact = false;
  bool hasLongSums = false;
  std::mt19937_64 random{std::random_device()()};
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_GATE_H
