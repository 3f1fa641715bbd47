//===- Harness.cpp - Checking and timing SpGEMM ---------------------------===//

#include "Baseline.h"
#include "Operator.h"
#include "sparseditto/Measure/Timer.h"

#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Support/Stopwatch.h"

using namespace sparseditto;

namespace {

class SpGEMMHarness final : public Harness {
public:
  SpGEMMHarness(Device &device, const Patterns &operands)
      : device(device), operands(operands) {}

  Status prepare(const Plan &plan) override;
  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  Result<Startup> measureStartup(PrecompiledKernels &kernels,
                                 const Vendor *vendor,
                                 const Signature &signature,
                                 int64_t calls) override;
  void release() override;

private:
  Result<Finding> multiplyFully(SpGEMM &product);
  Result<Finding> enterFull(const Plan &plan, Trial &trial, Judge judge);
  Result<Finding> enterValues(const Plan &plan, Trial &trial, Judge judge);
  Entrant entrantOf(const Plan &plan, Trial &trial,
                    const SpGEMMGate::Call &call,
                    const std::function<int64_t()> &workspaceBytes,
                    const Work &scrub);
  int64_t workspaceLimit(const Plan &plan) const;
  Status trimPackings(const Plan &plan);
  void forgetPattern();

  Device &device;
  Patterns operands;
  const CsrPattern &a = *operands.matrix, &b = *operands.rhs;
  std::optional<SpGEMMSummary> summary;
  std::unique_ptr<SpGEMMGate> gate;
  std::shared_ptr<const SpGEMMPattern> pattern;
  SpGEMMPackings packings;
  std::map<std::pair<ElementType, TimingMode>, Result<Baseline>> fullBaselines;
};

} // namespace

void SpGEMMHarness::forgetPattern() {
  if (pattern)
    gate->releaseResult();
  pattern = nullptr;
  packings.clear();
}

void SpGEMMHarness::release() {
  forgetPattern();
  gate.reset();
}

Status SpGEMMHarness::prepare(const Plan &plan) {
  ElementType type = plan.type;
  if (gate && gate->elementType() == type)
    return ok();
  release();
  if (!summary) {
    SD_TRY(checkSpGEMMShapes(a, b));
    SD_TRY(checkResultFits(device, a.rows, leastSpGEMMEntries(a, b), type,
                           /*isExact=*/false));
    summary.emplace(a, b);
  }
  SD_ASSIGN(auto created, SpGEMMGate::create(device, a, b, *summary, type));
  // Now that the operands have their memory.
  SD_TRY(checkResultFits(device, a.rows, summary->entries(), type));
  gate = std::move(created);
  return ok();
}

int64_t SpGEMMHarness::workspaceLimit(const Plan &plan) const {
  return boundWorkspace(plan.maxWorkspace, a.rows, summary->entries(),
                        plan.type);
}

static int64_t operandBytes(const CsrPattern &pattern, ElementType type) {
  return 4 * std::ssize(pattern.rowPtr) +
         pattern.entries() * (4 + sizeOf(type));
}

Entrant SpGEMMHarness::entrantOf(const Plan &plan, Trial &trial,
                                 const SpGEMMGate::Call &call,
                                 const std::function<int64_t()> &workspaceBytes,
                                 const Work &scrub) {
  auto admit = [&]() -> Result<Finding> {
    SD_ASSIGN(Finding finding, plan.source.empty()
                                   ? gate->admit(call, plan.deterministic)
                                   : gate->crossExamine(call, scrub));
    trial.layoutBytes = workspaceBytes();
    trial.peakBytes = operandBytes(a, plan.type) + operandBytes(b, plan.type) +
                      resultBytes(a.rows, trial.resultEntries, plan.type) +
                      trial.layoutBytes;
    if (finding.empty() && trial.layoutBytes > workspaceLimit(plan))
      return concat("its workspace of ", trial.layoutBytes,
                    " bytes exceeds the limit of ", workspaceLimit(plan));
    return finding;
  };
  return {.admit = admit,
          .draw = [&] { return gate->draw(SpGEMMGate::Values::Signed); },
          .call = call,
          .check = [&] { return gate->check(); },
          .waits = plan.op == kFullSpGEMM,
          .redraw = [&](bool afresh) { return gate->redraw(afresh); },
          .renew = [&]() -> Status {
            SD_TRY(scrub());
            return gate->draw(SpGEMMGate::Values::Signed);
          },
          // A scrub leaves L2 full of lines that the next call must write back.
          .slackUs = 25};
}

Result<Finding> SpGEMMHarness::multiplyFully(SpGEMM &product) {
  DeviceCsr c = gate->result();
  SD_ASSIGN(int64_t entries, product.count(gate->left(), gate->right(),
                                           c.rowPtr, device.stream()));
  if (entries == c.entries)
    SD_TRY(product.fill(c.colIdx, c.values, device.stream()));
  return gate->checkCount(entries);
}

Result<Finding> SpGEMMHarness::enterFull(const Plan &plan, Trial &trial,
                                         Judge judge) {
  forgetPattern();
  SD_TRY(gate->reserveResult());
  SD_ASSIGN(SpGEMM product, SpGEMM::load(device, plan));
  auto call = [&]() -> Result<Finding> {
    SD_ASSIGN(Finding finding, multiplyFully(product));
    if (!product.fallbackReason().empty())
      return fail(product.fallbackReason());
    return finding;
  };
  return judge(entrantOf(
      plan, trial, call, [&] { return product.workspaceBytes(); },
      [&] { return product.scrubWorkspace(device.stream()); }));
}

/// Drops the packings that `plan` does not use if they take too much memory, or
/// memory that it may need.
Status SpGEMMHarness::trimPackings(const Plan &plan) {
  constexpr int64_t kMostBytes = int64_t(2) << 30;
  int64_t bytes = 0;
  for (const auto &[calls, packed] : packings)
    for (const auto &[name, buffer] : packed->buffers)
      bytes += buffer.size();
  SD_ASSIGN(int64_t free, device.freeBytes());
  if (bytes > kMostBytes || free < workspaceLimit(plan))
    std::erase_if(packings, [&](const auto &packing) {
      return packing.first != plan.tuned.packers;
    });
  return ok();
}

Result<Finding> SpGEMMHarness::enterValues(const Plan &plan, Trial &trial,
                                           Judge judge) {
  if (!pattern) {
    gate->releaseResult();
    SD_ASSIGN(pattern, SpGEMMPattern::compute(device, plan, a, b));
    if (Finding finding = gate->checkCount(pattern->entries); !finding.empty())
      return finding;
  }
  SD_TRY(gate->reserveResult(pattern));
  SD_TRY(trimPackings(plan));
  Stopwatch binding;
  SD_ASSIGN(BoundSpGEMM product,
            BoundSpGEMM::bind(device, plan, a, b, pattern, &packings));
  if (!product.fallbackReason().empty())
    return fail(product.fallbackReason());
  trial.packSeconds =
      plan.source.empty() ? product.packSeconds() : binding.seconds();
  auto call = [&]() -> Result<Finding> {
    SD_TRY(product.multiply(gate->left().values, gate->right().values,
                            gate->result().values, device.stream()));
    return Finding();
  };
  return judge(entrantOf(
      plan, trial, call, [&] { return product.workspaceBytes(); }, ok));
}

Result<Finding> SpGEMMHarness::enter(const Plan &plan, Trial &trial,
                                     Judge judge) {
  SD_TRY(prepare(plan));
  trial.resultEntries = summary->entries();
  if (plan.op == kFullSpGEMM)
    return enterFull(plan, trial, judge);
  SD_ASSIGN(Finding finding, enterValues(plan, trial, judge));
  // The fault may lie in what the trials share, or may have damaged it.
  if (!finding.empty())
    forgetPattern();
  return finding;
}

Result<Baseline> SpGEMMHarness::measureBaseline(const Vendor &vendor,
                                                const Signature &signature) {
  SD_TRY(prepare(emptyPlan(signature)));
  int64_t entries = summary->entries();
  if (!entries)
    return fail("the product has no entries");
  if (entries > INT32_MAX)
    return fail("the product has ", entries,
                " entries, too many for cuSPARSE's 32-bit row pointers");
  // cuSPARSE gets all the memory that there is.
  forgetPattern();
  SD_TRY(gate->reserveResult());
  std::pair kind(signature.type, TimingScope::currentMode());
  auto measure = [&](auto *product) {
    return measureEachCusparse(
        vendor, [&](const Vendor &own) { return product(device, own, *gate); });
  };
  if (signature.op == kFullSpGEMM)
    return fullBaselines.insert_or_assign(kind, measure(measureFullSpGEMM))
        .first->second;
  // A baseline is always fresh. Only the default call of new values is not.
  if (!fullBaselines.contains(kind))
    fullBaselines.emplace(kind, measureFullSpGEMM(device, vendor, *gate));
  SD_ASSIGN(Baseline baseline, measure(measureSpGEMMValues));
  if (const Result<Baseline> &full = fullBaselines.at(kind))
    baseline.defaultUs = full->timing.us;
  return baseline;
}

Result<Startup> SpGEMMHarness::measureStartup(PrecompiledKernels &kernels,
                                              const Vendor *vendor,
                                              const Signature &signature,
                                              int64_t calls) {
  assert(calls == 1 && "later products are like the first");
  // A result that cannot fit is nobody's to make.
  if (Status status = prepare(emptyPlan(signature)); !status)
    return isTooLarge(status.failure()) ? Result<Startup>(Startup())
                                        : status.failure();
  forgetPattern();
  SD_TRY(gate->reserveResult());
  std::optional<SpGEMM> product;
  auto multiply = [&]() -> Result<Finding> {
    if (!product)
      product = SpGEMM::precompiled(kernels, signature.type);
    return multiplyFully(*product);
  };
  SD_ASSIGN(Finding finding, gate->admit(multiply, /*deterministic=*/false));
  if (!finding.empty())
    return fail(finding);
  Startup times;
  if (!vendor)
    return times;
  SD_TRY(gate->draw(SpGEMMGate::Values::Signed));
  SD_ASSIGN(times.oursUs, timeFromScratch(
                              device,
                              [&]() -> Status {
                                product.reset();
                                return ok();
                              },
                              [&]() -> Status {
                                SD_ASSIGN(finding, multiply());
                                return finding.empty() ? ok() : fail(finding);
                              }));
  SD_ASSIGN(finding, gate->check());
  if (!finding.empty())
    return fail(finding);
  // cuSPARSE gets the whole pool too.
  product.reset();
  if (summary->entries() && summary->entries() <= INT32_MAX)
    measureFirstSpGEMM(device, *vendor, *gate, times);
  return times;
}

std::unique_ptr<Harness>
sparseditto::makeSpGEMMHarness(Device &device, const Patterns &patterns) {
  return std::make_unique<SpGEMMHarness>(device, patterns);
}
