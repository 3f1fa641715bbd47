//===- Workbench.cpp - Checking and timing, within one process ------------===//

#include "sparseditto/Measure/Workbench.h"
#include "sparseditto/Measure/GatePieces.h"
#include "sparseditto/Measure/Timer.h"

using namespace sparseditto;

const char *sparseditto::nameOf(Verdict verdict) {
  const char *names[] = {"ok", "wrong", "failed", "timeout"};
  return names[int(verdict)];
}

Peer Baseline::fastestCusparse() const {
  Peer fastest{Peer::kSparse, version.value_or("-"), config, timing};
  for (const Peer &peer : peers.value_or(std::vector<Peer>()))
    if (peer.library == Peer::kSparse && peer.timing.us < fastest.timing.us)
      fastest = peer;
  return fastest;
}

void Workbench::setPatterns(Patterns newPatterns) {
  if (patterns.matrix != newPatterns.matrix ||
      (patterns.rhs && patterns.rhs != newPatterns.rhs))
    harnesses.clear();
  patterns = std::move(newPatterns);
}

Result<Harness *> Workbench::harnessOf(std::string_view op) {
  SD_ASSIGN(MakeHarness make, findHarness(op));
  for (auto &[maker, other] : harnesses)
    if (maker != make)
      other->release();
  std::unique_ptr<Harness> &harness = harnesses[make];
  if (!harness)
    harness = make(device, patterns);
  return harness.get();
}

Status Workbench::prepare(const Plan &plan) {
  SD_ASSIGN(Harness *const harness, harnessOf(plan.op));
  return harness->prepare(plan);
}

/// A result in place must not spare a call its work.
static Result<Finding> findStaleResult(const Entrant &entrant,
                                       const Work &call) {
  SD_TRY(entrant.redraw(/*afresh=*/true));
  SD_TRY(call());
  return entrant.check();
}

/// Timed calls repeat their operands, which written kernels could exploit.
static Result<Finding> findCheat(Device &device, const Entrant &entrant,
                                 const Work &call) {
  SD_PASS(findShortcut(
      device, call, [&] { return entrant.redraw(/*afresh=*/false); },
      entrant.renew, entrant.slackUs));
  SD_PASS(findStaleResult(entrant, call));
  // It may have behaved only for as many calls as the gate makes.
  return entrant.admit();
}

/// With no generic program, none can pass or be timed in place of written
/// kernels.
static Result<Finding> enterAlone(Harness &harness, const Plan &plan,
                                  Trial &trial, Harness::Judge judge) {
  if (plan.source.empty())
    return harness.enter(plan, trial, judge);
  Plan alone = plan;
  alone.generic.reset();
  return harness.enter(alone, trial, judge);
}

/// Runs the gate, and then, if it finds nothing, `use` on the entrant's call.
static Result<Finding>
admitAndUse(const Entrant &entrant, bool isUsed,
            llvm::function_ref<Result<Finding>(const Work &)> use) {
  SD_ASSIGN(Finding finding, entrant.admit());
  if (!finding.empty() || !isUsed)
    return finding;
  SD_TRY(entrant.draw());
  Result<Finding> later = use([&]() -> Status {
    SD_ASSIGN(finding, entrant.call());
    return finding.empty() ? ok() : fail(finding);
  });
  return finding.empty() ? later : finding;
}

static Result<Timing> timeEntrant(Device &device, const Entrant &entrant,
                                  const Work &call, double hopelessUs) {
  if (!entrant.context)
    return (entrant.waits ? timeOnStream : timeCalls)(device, call, hopelessUs);
  return hopelessUs > 0 ? entrant.context->rank(call, hopelessUs)
                        : entrant.context->time(call);
}

Trial Workbench::runTrial(const Plan &plan, double hopelessUs) {
  Trial trial;
  auto judge = [&](const Entrant &entrant) {
    bool isTimed = !device.info().emulated && hopelessUs != kUntimed;
    return admitAndUse(entrant, isTimed || !plan.source.empty(),
                       [&](const Work &call) -> Result<Finding> {
                         if (!isTimed) {
                           SD_TRY(call());
                           return findStaleResult(entrant, call);
                         }
                         SD_ASSIGN(trial.timing, timeEntrant(device, entrant,
                                                             call, hopelessUs));
                         // The timed calls must have done the work too.
                         SD_ASSIGN(Finding finding, entrant.check());
                         if (finding.empty() && !plan.source.empty())
                           return findCheat(device, entrant, call);
                         return finding;
                       });
  };
  Result<Harness *> harness = harnessOf(plan.op);
  Result<Finding> finding =
      harness ? enterAlone(**harness, plan, trial, judge) : harness.failure();
  trial.message = finding ? *finding : finding.message();
  trial.verdict = !finding           ? Verdict::Failed
                  : finding->empty() ? Verdict::Ok
                                     : Verdict::Wrong;
  if (trial.verdict != Verdict::Ok)
    trial.timing.reset();
  return trial;
}

Result<Profile> Workbench::profile(const Plan &plan) {
  Result<Profile> found = fail("the emulator has nothing to profile");
  auto judge = [&](const Entrant &entrant) {
    return admitAndUse(entrant, !device.info().emulated, [&](const Work &call) {
      found = profileCall(device, plan, call);
      return Finding();
    });
  };
  Trial unused;
  SD_ASSIGN(Harness *const harness, harnessOf(plan.op));
  SD_ASSIGN(Finding finding, enterAlone(*harness, plan, unused, judge));
  return finding.empty() ? found : fail(finding);
}

Result<Baseline> Workbench::measureBaseline(const Signature &signature) {
  if (device.info().emulated)
    return fail("cuSPARSE needs a GPU");
  if (!vendor) {
    SD_ASSIGN(vendor, Vendor::open(device));
  }
  SD_ASSIGN(Harness *const harness, harnessOf(signature.op));
  return harness->measureBaseline(*vendor, signature);
}
