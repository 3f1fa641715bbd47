//===- Gate.h - No candidate is timed before it is right --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPMM_GATE_H
#define SPARSEDITTO_LIB_OPERATORS_SPMM_GATE_H

#include "GateKernels.h"
#include "sparseditto/Measure/Harness.h"
#include "sparseditto/Measure/Inspector.h"
#include "sparseditto/Runtime/Instance.h"

#include <random>

namespace sparseditto {

/// The checks for one pattern, element type, width and dense form.
///
/// Each element must be within 1e-5 (f32) or 1e-13 (f64) of the sum of its
/// terms' sizes from a reference in higher precision, before it is rounded
/// to f16 or bf16. All inputs are drawn
/// afresh for each candidate.
class Gate {
public:
  static Result<std::unique_ptr<Gate>> create(Device &device,
                                              const CsrPattern &pattern,
                                              ElementType type, int64_t width,
                                              const DenseForm &dense = {});

  /// The whole gate: chained calls into NaNs, an operand with Inf and NaN, and
  /// new values with alpha and beta, any epilogue, and equal terms if a row is
  /// long. Inputs and the memory around the result must stay as they were.
  Result<Finding> admit(Instance &candidate);

  /// The whole gate, and what only written kernels could get wrong: subnormal
  /// terms, special cases of alpha and beta, and results that are kept from
  /// earlier calls.
  Result<Finding> crossExamine(Instance &candidate);

  /// Draws the matrix's values from `seed`. They are in CSR order.
  Result<DeviceAddress> drawValues(uint64_t seed);
  /// Draws x and fills y with NaN, for y = A x. Both have room for 64 more
  /// rows.
  Result<Operands> drawOperands();
  /// Writes x again, with new numbers or the same. y stays as it is.
  Status redrawOperand(bool afresh);
  /// Checks y against the values and the x that were drawn last.
  Result<Finding> checkProduct();

  DeviceAddress rowPointers() const { return rowPtr.address(); }
  DeviceAddress columnIndices() const { return colIdx.address(); }

private:
  /// An array within a margin, both holding what `seed`, `poison` and `equal`
  /// give.
  struct Canvas {
    DeviceBuffer memory;
    ElementType type = ElementType::F32;
    int64_t elements = 0;
    uint64_t seed = 0;
    int64_t poison = 0;
    double equal = 0;
  };
  enum Check : uint8_t;

  Gate(Device &device, ElementType type, int64_t width, const DenseForm &dense)
      : device(device), type(type), dense(dense), width(width) {}
  /// Draws the elements from `first` to `end`, or with a `check` compares them.
  Status visitRange(const Canvas &canvas, int64_t first, int64_t end,
                    std::optional<Check> check = {});
  DeviceAddress start(const Canvas &canvas) const;
  Operands operands(const Canvas &from, const Canvas &to) const;
  Status draw(Canvas &canvas, int64_t poison = 0, double equal = 0);
  Status drawOutput(Canvas &canvas);
  Status checkInput(const Canvas &canvas);
  Status renewValues(Instance &candidate);
  /// Checks a call from x to y.
  Status checkCall(Instance &candidate, const Operands &call, Check check);
  Status checkChain(Instance &candidate);
  Status checkEqualTerms(Instance &candidate, double term, Check check);
  Status checkEpilogues(Instance &candidate);
  Status checkOutput(const Operands &operands, const Canvas &output,
                     Check check);
  Status checkElements(const Operands &operands, const Canvas &output,
                       Check check);
  Result<Finding> collect();

  Device &device;
  ElementType type;
  DenseForm dense;
  int64_t width, rows = 0, cols = 0, poisonRate = 1;
  bool hasLongSums = false;
  GateKernels kernels;
  std::unique_ptr<Inspector> inspector;
  DeviceBuffer rowPtr, colIdx, longRows;
  /// `y` is the operand of the chained call, whose result is `z`.
  Canvas values, x, y, z, bias;
  std::mt19937_64 random{std::random_device()()};
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPMM_GATE_H
