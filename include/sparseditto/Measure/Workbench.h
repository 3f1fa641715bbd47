//===- Workbench.h - Checking and timing, within one process ----*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_WORKBENCH_H
#define SPARSEDITTO_MEASURE_WORKBENCH_H

#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Measure/Harness.h"
#include "sparseditto/Measure/Profile.h"

namespace sparseditto {

/// What a worker process does. Every candidate is timed here, and only once its
/// gate has admitted it.
class Workbench {
public:
  Workbench(Device &device, FindHarness findHarness)
      : device(device), findHarness(findHarness) {}

  /// What it knows of patterns is kept while their pointers stay the same.
  void setPatterns(Patterns newPatterns);
  const Patterns &currentPatterns() const { return patterns; }

  /// See Harness.
  Status prepare(const Plan &plan);
  Result<Baseline> measureBaseline(const Signature &signature);
  /// See timeCalls for `hopelessUs`, and kUntimed.
  Trial runTrial(const Plan &plan, double hopelessUs);
  Result<Profile> profile(const Plan &plan);

private:
  Result<Harness *> harnessOf(std::string_view op);

  Device &device;
  FindHarness findHarness;
  Patterns patterns;
  std::unique_ptr<Vendor> vendor;
  std::map<MakeHarness, std::unique_ptr<Harness>> harnesses;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_WORKBENCH_H
