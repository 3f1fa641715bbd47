//===- Harness.cpp - Checking and timing SpMV and SpMM --------------------===//

#include "Baseline.h"
#include "FeedBack.h"
#include "SpMM.h"
#include "sparseditto/Support/Stopwatch.h"

#include <list>
#include <set>

using namespace sparseditto;

namespace {

class SpMMHarness final : public Harness {
public:
  SpMMHarness(Device &device, const Patterns &patterns)
      : device(device), pattern(patterns.matrix) {}

  Status prepare(const Plan &plan) override;
  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  Result<Startup> measureStartup(PrecompiledKernels &kernels,
                                 const Vendor *vendor,
                                 const Signature &signature,
                                 int64_t calls) override {
    SD_TRY(select(signature));
    return timeSpMMStartup(device, kernels, vendor, *gate, *pattern, signature,
                           calls);
  }
  void release() override;

private:
  Status select(const Signature &signature);
  /// The latest packings are kept for the trials that need them.
  Result<std::shared_ptr<const PackedPattern>>
  pack(const std::vector<PackerCall> &calls);

  Device &device;
  std::shared_ptr<const CsrPattern> pattern;
  PackingCache packingCache;
  /// The most recently used first.
  std::list<
      std::pair<std::vector<PackerCall>, std::shared_ptr<const PackedPattern>>>
      packings;
  /// Both are for `selected`.
  std::unique_ptr<Gate> gate;
  std::unique_ptr<CallContext> context;
  Signature selected;
  std::vector<VendorFormat> vendorFormats;
};

} // namespace

void SpMMHarness::release() {
  packings.clear();
  gate.reset();
  vendorFormats.clear();
}

Status SpMMHarness::select(const Signature &signature) {
  if (gate && signature == selected)
    return ok();
  if (signature.operandType() != selected.operandType())
    vendorFormats.clear();
  gate.reset();
  selected = signature;
  SD_ASSIGN(auto made, Gate::create(device, *pattern, signature.type,
                                    measuredWidth(signature), signature.dense));
  // Nothing is timed on the emulator.
  if (!device.info().emulated) {
    SD_ASSIGN(Operands operands, made->drawOperands());
    SD_ASSIGN(Work between,
              makeFeedBack(device, *pattern, signature, operands));
    context = std::make_unique<CallContext>(device, std::move(between));
  }
  gate = std::move(made);
  return ok();
}

Result<std::shared_ptr<const PackedPattern>>
SpMMHarness::pack(const std::vector<PackerCall> &calls) {
  auto found = std::ranges::find_if(
      packings, [&](auto &own) { return own.first == calls; });
  if (found != packings.end()) {
    packings.splice(packings.begin(), packings, found);
    return found->second;
  }
  // A packing takes about 8 bytes for each entry, so these take about 1 GB.
  size_t most =
      std::clamp<int64_t>((int64_t(1) << 27) / (pattern->entries() + 1), 1, 64);
  packings.resize(std::min(packings.size(), most - 1));
  SD_ASSIGN(auto packed, packPattern(device, *pattern, calls, &packingCache));
  packings.emplace_front(calls, packed);
  return packed;
}

Status SpMMHarness::prepare(const Plan &plan) {
  if (!plan.tuned.packers.empty())
    SD_TRY(pack(plan.tuned.packers));
  return ok();
}

/// Written kernels may make a layout of their own, and leave the packer's
/// unread.
static int64_t bytesGivenToCall(const Program &program,
                                const Instance &instance) {
  std::set<std::string> names;
  for (const Step &step : program.onCall)
    if (const auto *launch = std::get_if<LaunchStep>(&step))
      names.insert(launch->arguments.begin(), launch->arguments.end());
  int64_t bytes = 0;
  for (const std::string &name : names)
    bytes += instance.bufferBytes(name);
  return bytes;
}

Result<Finding> SpMMHarness::enter(const Plan &plan, Trial &trial,
                                   Judge judge) {
  SD_TRY(select(signatureOf(plan)));
  SD_ASSIGN(auto packed, pack(plan.tuned.packers));
  trial.packSeconds = packed->seconds;
  trial.layoutBytes = packed->layoutBytes(plan.type);
  Stopwatch binding;
  SD_ASSIGN(auto instance, Instance::create(device, plan, plan.tuned, packed));
  bool isWritten = !plan.source.empty();
  if (isWritten) {
    trial.packSeconds += binding.seconds();
    trial.layoutBytes = bytesGivenToCall(plan.tuned, *instance);
  }
  Operands operands;
  return judge(
      {.admit =
           [&] {
             return isWritten ? gate->crossExamine(*instance)
                              : gate->admit(*instance);
           },
       .draw = [&]() -> Status {
         SD_ASSIGN(operands, gate->drawOperands());
         return ok();
       },
       .call = [&]() -> Result<Finding> {
         SD_TRY(instance->call(operands, device.stream()));
         return Finding();
       },
       .check = [&] { return gate->checkProduct(); },
       .redraw = [&](bool afresh) { return gate->redrawOperand(afresh); },
       .renew = [&] { return gate->redrawOperand(/*afresh=*/true); },
       .context = context.get()});
}

Result<Baseline> SpMMHarness::measureBaseline(const Vendor &vendor,
                                              const Signature &signature) {
  SD_TRY(select(signature));
  return measureSpMM(device, vendor, *gate, *context, *pattern, signature,
                     vendorFormats);
}

std::unique_ptr<Harness>
sparseditto::makeSpMMHarness(Device &device, const Patterns &patterns) {
  return std::make_unique<SpMMHarness>(device, patterns);
}
