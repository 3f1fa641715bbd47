//===- DenseOperandFormat.h - Formats that multiply x -----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_DENSEOPERANDFORMAT_H
#define SPARSEDITTO_CODEGEN_DENSEOPERANDFORMAT_H

#include "sparseditto/Codegen/Format.h"
#include "sparseditto/Codegen/Part.h"

namespace sparseditto {

/// What a part needs from its launch.
struct PartLaunch {
  /// The name of the scalar that counts what the blocks share out.
  std::string items;
  int itemsPerBlock = 1;
  std::string sharedBytes = "0";
};

/// A format whose kernel walks its entries, and multiplies each with a row of a
/// dense operand; see DenseTile. The parts of a design share one launch.
class DenseOperandFormat : public Format {
public:
  /// It also takes the settings that DenseTile and Part implement.
  DenseOperandFormat(std::string_view layout, Split split, SettingNames taken,
                     std::string_view description);

  /// Whether it can hold only some of the rows, as a part of a composite.
  virtual bool takesSomeRows() const { return false; }
  /// Whether it stores values in Signature::valueType, and not in the type of
  /// sums. All that take some rows do.
  virtual bool narrowsValues() const { return takesSomeRows(); }
  /// The rules that depend on the signature or on the part's rows.
  virtual Status checkPart(const Part &) const { return ok(); }
  /// The most shared memory that a block needs.
  virtual int64_t sharedBytes(const Part &) const { return 0; }
  /// Adds the part's packer call, guards and workspace.
  virtual PartLaunch prepare(const Part &part, const DeviceInfo &target,
                             Program &program) const = 0;
  /// Adds the steps that finish on the device what its packer has begun.
  virtual Status addBindSteps(const Part &, Plan &, Program &) const {
    return ok();
  }
  /// Adds the launches that must follow the product to `steps`.
  virtual Status addLaterSteps(const Part &, Plan &,
                               std::vector<Step> &steps) const {
    return ok();
  }
  /// Emits the work of the part's block number `block`. Every thread must call
  /// Part::awaitOperands, and touch no operand before.
  virtual void emit(KernelBuilder &k, const Part &part, Int block) const = 0;

  // Estimates for the formula of a design's time.

  /// The share of its cells that hold entries.
  virtual double cellFill(const Workload &, const Settings &) const {
    return 0.95;
  }
  /// What a call moves beside the indices and values of `cells`, x and y.
  virtual double extraBytes(const Workload &, double cells) const { return 0; }
  /// The sums that a thread holds for each of its elements of y.
  virtual int sumsPerElement() const { return 1; }
  /// These replace the guesses that suit a walk with FMAs.
  virtual std::optional<int> ownRegisters(const Workload &,
                                          const Settings &) const {
    return std::nullopt;
  }
  virtual std::optional<double> ownTime(const Workload &,
                                        const Settings &) const {
    return std::nullopt;
  }

  Status verifyParts(const Design &design) const final;
  void complete(const Workload &w, Design &design) const final;
  bool suits(const Workload &w, const Design &design) const final;

protected:
  /// `longestRow` is that of the part.
  virtual bool suitsPart(const Workload &, const Settings &,
                         double longestRow) const {
    return true;
  }
  /// Like repair, for one part.
  virtual void repairPart(const Settings &before, Settings &part) const {}
  virtual void repairFor(const Workload &, Settings &part) const {}
  /// The moves that have paid for the shared settings.
  void move(Moves &moves) const override;
  Design repair(const Workload &w, const Design &origin,
                Design moved) const final;
};

/// `part` must be of such a format.
inline const DenseOperandFormat &denseFormatOf(const Settings &part) {
  return *formatOf<DenseOperandFormat>(part);
}

/// Completes `program` for a part with `combine = atomic`, whose packer was
/// added last. Adds the workspace, and the launch that sets y to beta * y where
/// atomics add to it. Returns the launch that must follow the product, which
/// stores the rows that were summed in the workspace.
Result<LaunchStep> addAtomicRows(const Part &part, Plan &plan,
                                 Program &program);

// Guesses about the kernels of such formats.

/// The entries in a cell of a layout.
double entriesPerCell(const Workload &w, const Settings &s);

/// The bytes of a column index, on average.
double indexBytes(const Workload &w, const Settings &s);

/// A guess at the registers of a thread.
int registersOf(const Workload &w, const Settings &s);

/// The most blocks on a multiprocessor that should not spill. Left to itself
/// ptxas takes more registers, and SpMM then has too few gathers in flight.
int fittingOccupancy(const Workload &w, const Design &design);

/// Reordering takes seconds on a large matrix, and has never won a large SpMV.
inline bool mayReorder(const Workload &w) {
  return w.f.entries * w.width > 1e5 && w.f.meanRow > 2 &&
         (w.width > 1 || w.fitsL2());
}

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_DENSEOPERANDFORMAT_H
