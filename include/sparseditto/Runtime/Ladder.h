//===- Ladder.h - A matrix that gets faster as it is used -------*- C++ -*-===//
//
// For each width of its operands, a matrix climbs three steps:
//
// 1. Precompiled kernels on the caller's CSR arrays.
// 2. Precompiled kernels on sliced ELL that is packed on the GPU.
// 3. The winner of a full search, which runs in another process.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_LADDER_H
#define SPARSEDITTO_RUNTIME_LADDER_H

#include "sparseditto/Runtime/DeviceMatrix.h"

namespace sparseditto {

class PrecompiledKernels;

/// A matrix in device memory. Its rows may be unsorted and repeat columns.
struct CsrArrays {
  int64_t rows = 0, cols = 0;
  /// The length of `colIdx`, of which the rows may leave the end unused.
  int64_t entries = 0;
  DeviceAddress rowPtr = 0, colIdx = 0, values = 0;
  /// Of the dense operands and the result. With 16 bits, the values are f32.
  ElementType type = ElementType::F32;
  /// Whether they have 64 bits, not 32.
  bool hasWideRowPtr = false, hasWideColIdx = false;
  /// Whether the caller vouches for the columns.
  bool hasValidColumns = false;
  /// See kBuiltInSemirings. Any but the first has no second step, and with
  /// duplicates no third.
  int semiring = 0;
};

/// The kernels and the arrays must outlive it, and it must outlive its work.
class Ladder final : public DeviceMatrix {
public:
  static constexpr const char *kBadIndex = "an index is out of range";

  struct Options {
    /// For each width. Steps that so many products pay for are taken at once.
    int64_t expectedCalls = 0;
    /// Whether the values change only with `setValues`. Otherwise every product
    /// reads them.
    bool hasFixedValues = false;
    /// All products of a width then use one kernel, which no timing chooses.
    bool isDeterministic = false;
    /// Multiply with the transpose of the arrays.
    bool isTransposed = false;
    /// Whether searches use the caches of tuning results and of kernels.
    bool usesCaches = true;
  };

  /// Enqueues a check of the indices. If one is bad, all that would use them
  /// fails with `kBadIndex`: a transpose here, and else a later call.
  static Result<std::unique_ptr<Ladder>> create(PrecompiledKernels &kernels,
                                                const CsrArrays &arrays,
                                                const Options &options,
                                                Stream stream);
  ~Ladder() override;
  Status awaitCheck();

  /// Unless `stream` is being captured, it may take a step first.
  Status multiply(const Operands &operands, Stream stream) override;
  /// For a caller that replays products from graphs: counts one, and returns
  /// whether it should go through `multiply` uncaptured. The others go through
  /// `multiplyUncounted`, whose graphs are outdated once `changes` has risen.
  bool count(const Operands &operands);
  Status multiplyUncounted(const Operands &operands, Stream stream);
  int64_t changes() const;

  /// Later products read `values`. Fixed ones must stay where they were.
  Status setValues(DeviceAddress values, Stream stream);

  /// Starts the search for a width now, unless it has been made. A negative
  /// budget is the default. A deterministic matrix makes none.
  Status search(int64_t width, double budget);
  /// Packs on the host, and makes the plan the third step for its width.
  Status adopt(const Plan &plan, Stream stream);
  /// Waits at most so long for each search, and turns to the winners. Returns
  /// whether all have ended, and fails if one from `search` has.
  Result<bool> wait(double seconds, Stream stream);

  /// From 1 to 3, for contiguous and aligned operands.
  int stepOf(int64_t width) const;
  /// What it holds beside the caller's arrays.
  int64_t deviceBytes() const;

private:
  struct Parts;
  Ladder();
  Status multiply(const Operands &operands, Stream stream, bool counts);

  std::unique_ptr<Parts> parts;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_LADDER_H
