//===- Admit.h - The gate, for tests ----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_OPERATORS_ADMIT_H
#define SPARSEDITTO_UNITTESTS_OPERATORS_ADMIT_H

#include "Products.h"
#include "sparseditto/Measure/Workbench.h"

namespace sparseditto {

/// Passes `plan` through the gate, on a pattern with empty and long rows.
inline Status admit(Device &device, const Plan &plan) {
  Workbench workbench(device, findHarness);
  workbench.setPatterns({std::make_shared<CsrMatrix>(
      randomMatrix(9, 30, 30, 1, [](int row) { return row % 3 * 20; }))});
  Trial trial = workbench.runTrial(plan, kUntimed);
  return trial.verdict == Verdict::Ok ? ok() : fail(trial.message);
}

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_OPERATORS_ADMIT_H
