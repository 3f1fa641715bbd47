//===- Part.h - One part's share of a kernel --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_PART_H
#define SPARSEDITTO_CODEGEN_PART_H

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Dialect/SparseDitto/Settings.h"

namespace sparseditto {

/// An expression for `count / size`, rounded up.
inline std::string ceilDivText(const std::string &count, int64_t size) {
  return concat("(", count, " + ", size - 1, ") / ", size);
}

/// KernelBuilder::finish, with all that its launch lacks.
inline Result<LaunchStep> finishLaunch(KernelBuilder &k, Plan &plan,
                                       std::string gridX,
                                       int64_t sharedBytes = 0,
                                       bool overlaps = false) {
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.gridX = std::move(gridX);
  launch.sharedBytes = concat(sharedBytes);
  launch.overlap = overlaps;
  return launch;
}

struct Part {
  Settings settings;
  Signature signature;
  /// What the names of its buffers and scalars start with.
  std::string prefix;
  /// The lengths of its rows.
  int shortest = 0, longest = INT32_MAX;
  /// Where only a call tells the width: what that must be a multiple of.
  int widthMultiple = 1;

  std::string name(llvm::StringRef local) const {
    return prefix + "." + local.str();
  }
  bool takesAllRows() const { return shortest == 0 && longest == INT32_MAX; }
  /// Of a value of the matrix or a sum, of an element of x, and of one of y.
  int elementBytes() const { return int(sizeOf(signature.type)); }
  int operandBytes() const { return int(sizeOf(signature.operandType())); }
  /// Of a value in a layout that stores those of 16 bits so.
  int valueBytes() const { return int(sizeOf(signature.valueType())); }
  Buffer<Real> values(KernelBuilder &k) const {
    return k.reals("values").asReals(signature.valueType());
  }
  int resultBytes() const { return int(sizeOf(signature.resultType())); }
  /// Rounding and an epilogue need whole sums, so atomics never add to y.
  bool defersAllRows() const {
    return settings.combine == Combine::Atomic &&
           (signature.dense.halfResult || signature.dense.epilogue);
  }
  /// The elements of a dense operand in one access.
  int accessWidth() const;
  /// The most columns that a call may have, where a workspace limits them.
  int64_t widthLimit() const {
    return signature.width ? signature.width : 1024;
  }
  /// An expression for the number of column tiles.
  std::string tiles() const { return ceilDivText("width", settings.tile()); }

  /// How the part loads the matrix.
  template <typename T>
  LoadOptions<T> matrixLoad(Bool active = {}, T otherwise = {}) const {
    return {matrixAccess(), active, otherwise, settings.keep};
  }
  /// The same for descriptors, which neighbouring warps share a line of.
  static LoadOptions<Int> descriptorLoad(Bool active = {}, Int otherwise = {}) {
    return {Access::Constant, active, otherwise};
  }

  /// Waits for the launch before, if this one may overlap it.
  void awaitOperands(KernelBuilder &k) const {
    if (settings.overlap)
      k.gridWait();
  }

private:
  Access matrixAccess() const;
};

/// Caps the registers as the settings say, and lets the next launch start if it
/// may overlap this one.
void beginKernel(KernelBuilder &k, const Settings &settings);

/// How the result is stored.
inline Access resultAccess(const Settings &settings) {
  return settings.streamResult ? Access::Streaming : Access::Plain;
}

/// The guards for accesses to `count` elements of x or y, of `bytes` each.
void addAlignmentGuards(Program &program, const char *operand, int count,
                        int64_t bytes);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_PART_H
