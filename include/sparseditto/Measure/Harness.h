//===- Harness.h - An operator's gate and baseline --------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_HARNESS_H
#define SPARSEDITTO_MEASURE_HARNESS_H

#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Measure/Trial.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cmath>

namespace sparseditto {

class CallContext;
class PrecompiledKernels;
class Vendor;

/// The microseconds from a matrix on the device to the end of some products,
/// with all set-up. They are NaN where nothing was measured.
struct Startup {
  /// Keeps the fastest of cuSPARSE's algorithms.
  void note(const std::string &algorithm, double us) {
    if (cusparse.empty() || us < cusparseUs) {
      cusparse = algorithm;
      cusparseUs = us;
    }
  }

  double oursUs = NAN, cusparseUs = NAN;
  /// Its fastest right algorithm for that many.
  std::string cusparse;
  /// At the end: our step on the ladder, and the device memory that we hold
  /// beside the CSR arrays.
  double step = 1, bytes = NAN, csrBytes = NAN;
  /// For one product: what it adds to take the second step first, and, with
  /// a vector, the time of one of many default calls of cuSPARSE.
  double packUs = NAN, defaultUs = NAN;
};

/// What is wrong with a result. Empty if nothing is. A fault of the device or
/// of a launch is a failure instead.
using Finding = std::string;

/// A candidate that is bound to its gate's operands.
struct Entrant {
  /// The whole gate.
  std::function<Result<Finding>()> admit;
  /// Draws the operands of the timed calls, and spoils the result.
  Work draw;
  /// Enqueues one call. It finds what the host sees at once, if anything.
  std::function<Result<Finding>()> call;
  /// Checks the result of the calls since.
  std::function<Result<Finding>()> check;
  /// Whether a call waits for the device, so that no graph can hold it.
  bool waits = false;

  // Only for written kernels; see findShortcut.

  /// Writes the operands again, new or the same. The result stays as it is.
  std::function<Status(bool afresh)> redraw;
  /// Writes new operands, and overwrites all that a call may have kept.
  Work renew;
  double slackUs = 3;

  /// The loop that it is timed in. Without one, its calls are back to back.
  CallContext *context = nullptr;
};

/// Keeps what the candidates of an operator share for one set of patterns.
class Harness {
public:
  using Judge = llvm::function_ref<Result<Finding>(const Entrant &)>;

  virtual ~Harness() = default;
  /// Work for `plan` that disturbs no other's timing. The plan may have no
  /// programs yet. It refuses a task whose result cannot fit.
  virtual Status prepare(const Plan &plan) { return ok(); }
  /// Binds the tuned program of `plan`, fills in the sizes of `trial` and its
  /// time for packing, and returns what `judge` makes of it.
  virtual Result<Finding> enter(const Plan &plan, Trial &trial,
                                Judge judge) = 0;
  /// The fastest right way in which cuSPARSE does the task.
  virtual Result<Baseline> measureBaseline(const Vendor &,
                                           const Signature &signature) {
    return fail("cuSPARSE has no ", signature.op);
  }
  /// For an operator that starts at once. It fails if our result is wrong, and
  /// without a vendor it checks only that.
  virtual Result<Startup> measureStartup(PrecompiledKernels &, const Vendor *,
                                         const Signature &signature,
                                         int64_t calls) {
    return fail(signature.op, " has no precompiled kernels");
  }
  /// Frees all device memory, and keeps what the host has computed.
  virtual void release() = 0;
};

/// Operators with the same function share a harness.
using MakeHarness = std::unique_ptr<Harness> (*)(Device &, const Patterns &);

/// From the name of an operator.
using FindHarness = Result<MakeHarness> (*)(std::string_view);

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_HARNESS_H
