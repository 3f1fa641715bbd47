//===- Sums.h - Adding within the accuracy bound ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SUMS_H
#define SPARSEDITTO_CODEGEN_SUMS_H

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Runtime/Accuracy.h"

namespace sparseditto {

/// Running sums, one for each column that a thread has of some rows. Each takes
/// up to `longestChain` terms. Adding and multiplying are those of the kernel's
/// algebra.
class Sums {
public:
  Sums(KernelBuilder &k, int count);
  Reals get() const;
  void set(llvm::ArrayRef<Real> values) const;
  void clear() const;
  void add(llvm::ArrayRef<Real> values) const;
  /// Adds `factor * values`, where `active`. `values` may be f16 or bf16.
  void addProduct(Real factor, llvm::ArrayRef<Real> values,
                  Bool active = {}) const;
  /// The same for a place of a layout, which may be a hole, where several rows
  /// share `values`. Either all terms of a sum are added so, or none.
  void addShared(Real stored, llvm::ArrayRef<Real> values) const;
  /// addProduct where `values` are zeros if it is not `active`, and in the
  /// plain algebra `factor` too. That spares most algebras a test for each
  /// column.
  void addPadded(Real factor, llvm::ArrayRef<Real> values,
                 llvm::function_ref<Bool()> active) const;
  void scale(Real factor) const;
  /// Adds the sums of the thread `distance` lanes away, which does the same.
  void exchange(int distance) const;
  /// Leaves the total over `count` slots of `lanes` lanes in each of them.
  void reduce(int count, int lanes) const;

private:
  KernelBuilder *k;
  /// A truth value may be any word here.
  llvm::SmallVector<Var<Real>, 4> sums;
  /// For a minimum or a maximum, each sum's last term. Repeating that in place
  /// of a missing one costs no instruction, unlike skipping it.
  llvm::SmallVector<Var<Real>, 4> terms;
};

/// Running sums of any number of terms: Kahan's summation, of whole stretches.
class LongSums {
public:
  LongSums(KernelBuilder &k, int count)
      : stretch(k, count), k(k), total(k, count) {}

  /// Terms are added here, up to `longestChain` between two folds.
  const Sums stretch;
  /// Moves the stretch into the total, but for what rounding loses on the way.
  void fold() const;
  /// Multiplies all terms so far.
  void scale(Real factor) const;
  /// The sums of all terms. Nothing may be added afterwards.
  const Sums &finish() const;

private:
  KernelBuilder &k;
  Sums total;
};

/// A rounded sum, and what it lacks. That is 0 if the sum is not finite.
struct ExactSum {
  Real sum, error;
};
ExactSum addExactly(Real a, Real b);

/// Adds `values` atomically to neighbouring numbers in global memory, and keeps
/// subnormal numbers, which the hardware's own addition of f32 flushes to zero.
void addToGlobal(Buffer<Real> place, llvm::ArrayRef<Real> values);
/// The same in another algebra. Memory holds each number's bits xor `mask`.
void reduceIntoGlobal(Buffer<Real> place, llvm::ArrayRef<Real> values,
                      Int mask);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_SUMS_H
