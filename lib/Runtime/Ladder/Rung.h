//===- Rung.h - A packed copy of a matrix, and its kernel -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_LADDER_RUNG_H
#define SPARSEDITTO_LIB_RUNTIME_LADDER_RUNG_H

#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Portfolio.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Runtime/ValueGather.h"

namespace sparseditto::ladder {

/// What the second or third step makes. Its memory is pooled, so it must
/// outlive its work.
struct Rung {
  /// For the tuned program of a plan. `destination` and `map` are still to set.
  static Result<std::unique_ptr<Rung>>
  ofPlan(Device &device, const Plan &plan,
         std::shared_ptr<const PackedPattern> packed,
         const ValueSources &order);

  /// Copies the values, which are in the order of the CSR arrays.
  Status setValues(Device &device, DeviceAddress values, Stream stream);
  /// The second step's kernels take any width, in strips.
  bool isForAnyWidth() const { return step == 2; }
  bool accepts(const Operands &operands) const {
    return !(isForAnyWidth() ? program->failedGuardOfStrip(operands)
                             : program->failedGuard(operands));
  }
  Status multiply(const Operands &operands, Stream stream) const {
    return isForAnyWidth() ? program->callInStrips(operands, stream)
                           : program->call(operands, stream);
  }
  int64_t deviceBytes() const {
    return program->workspaceBytes() + gather.deviceBytes() + map.size();
  }

  int step = 2;
  std::string config;
  std::unique_ptr<Instance> program;
  /// Whether a graph may still run it.
  bool isCaptured = false;

  /// A searched layout has each value's place in `destination`. `map` is its
  /// copy on the device, which may be freed until values come again.
  std::vector<int32_t> destination;
  DeviceBuffer map;
  ValueGather gather;
};

/// Packs on the device's own stream, and is finished on return. The result has
/// no values yet. It is null if the choice does not suit the matrix. It fails
/// rather than take a large share of the free memory.
Result<std::unique_ptr<Rung>> packSlices(PrecompiledKernels &kernels,
                                         const CsrArrays &arrays, int64_t width,
                                         const SliceChoice &choice);

/// Waits for the device's own stream, and copies the indices.
Result<CsrPattern> downloadPattern(Device &device, const CsrArrays &arrays);
/// checkPatterns, for arrays on the device.
Status checkArrays(Device &device, const Plan &plan, const CsrArrays &arrays);
/// Packs on the host. The result has no values yet.
Result<std::unique_ptr<Rung>>
packForPlan(Device &device, const CsrArrays &arrays, const Plan &plan);

} // namespace sparseditto::ladder

#endif // SPARSEDITTO_LIB_RUNTIME_LADDER_RUNG_H
