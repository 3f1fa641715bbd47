//===- PatternCall.h - SDDMM, attention and solves --------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_RUNTIME_COMPILED_PATTERNCALL_H
#define SPARSEDITTO_LIB_RUNTIME_COMPILED_PATTERNCALL_H

#include "DeviceCopies.h"
#include "sparseditto/Runtime/Attention.h"
#include "sparseditto/Runtime/SDDMM.h"
#include "sparseditto/Runtime/Solver.h"

namespace sparseditto {

/// A contiguous memref.
struct DenseBlock {
  void *data;
  std::vector<int64_t> shape;
  int64_t elementBytes;
  bool isOnDevice;

  int64_t bytes() const;
};

/// The last pattern of an op, and a copy of what it was made from.
struct KeptPattern {
  std::vector<std::string> source;
  ValueMap values;
  int64_t entries = 0;
  AttentionShape shape;
  std::optional<SDDMM> sddmm;
  std::unique_ptr<Attention> attention;
  /// For a solver: its indices, and the stored values that it has.
  std::vector<DeviceBuffer> indices;
  std::optional<std::string> solvedValues;
  std::unique_ptr<Solver> solver;
};

/// One run of an op. Its operands are in the op's order.
class PatternCall {
public:
  PatternCall(Device &device, DeviceCopies &copies, const StoredMatrix &matrix,
              std::span<const DenseBlock> operands, std::string_view plan,
              KeptPattern &kept)
      : device(device), copies(copies), matrix(matrix), operands(operands),
        plan(plan), kept(kept) {}
  PatternCall(const PatternCall &) = delete;
  ~PatternCall();

  Status sample();
  Status attend(bool hasWeights, std::optional<double> scale);
  Status solve(PrecompiledKernels &kernels, const DenseView &values);

private:
  /// Calls `bind` unless the pattern is the kept one.
  Status keep(bool keepsDuplicates,
              const std::function<Status(const Plan &, CsrPattern &)> &bind);
  Status setSolverValues(const DenseView &values, int64_t bytes);
  Result<DeviceAddress> allocate(int64_t bytes);
  /// Its own address on the device, or that of a copy.
  Result<DeviceAddress> read(const DenseBlock &block);
  /// The same for a row for each stored value, in the order of the entries.
  Result<DeviceAddress> readByEntry(const DenseBlock &block);
  /// Copies a result to the host, unless it has been written in place.
  Status deliver(const DenseBlock &block, DeviceAddress written);
  Status writeByValue(const DenseBlock &block, DeviceAddress byEntry);
  Status checkValueCount(const DenseBlock &block, const char *name) const;

  Device &device;
  DeviceCopies &copies;
  const StoredMatrix &matrix;
  std::span<const DenseBlock> operands;
  std::string_view plan;
  KeptPattern &kept;
  std::vector<DeviceAddress> temporaries;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNTIME_COMPILED_PATTERNCALL_H
