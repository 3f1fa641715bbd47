//===- Baseline.cpp - SpGEMM by cuSPARSE ----------------------------------===//

#include "Baseline.h"
#include "Cusparse.h"
#include "sparseditto/Measure/Timer.h"

#include <algorithm>

using namespace sparseditto;
using namespace sparseditto::cusparse;

/// What the result holds at first. It is finite in both types, since cuSPARSE
/// does not promise to leave C unread where beta is 0.
static constexpr uint32_t kFiller = 0x40404040;
/// The share of the multiplications that ALG3 takes at a time.
static constexpr float kChunkFraction = 0.2F;
static constexpr DeviceAddress kQuery = 0;

namespace {

/// One of the buffers that cuSPARSE asks for.
struct Scratch {
  /// Allocates only if `bytes` has grown. Null would mean a query for the size.
  Status provide(Device &device, bool isPooled = false) {
    if (bytes > size_t(INT64_MAX))
      return fail("it asks for ", bytes, " bytes of device memory");
    if (int64_t wanted = std::max<int64_t>(int64_t(bytes), 1);
        wanted > memory.size()) {
      memory = DeviceBuffer();
      SD_ASSIGN(memory, isPooled ? device.allocatePooled(wanted)
                                 : device.allocate(wanted));
    }
    return ok();
  }
  DeviceAddress address() const { return memory.address(); }

  size_t bytes = 0;
  DeviceBuffer memory;
};

/// The gate's product by one algorithm.
class VendorSpGEMM {
public:
  VendorSpGEMM(Device &device, const Vendor &vendor, SpGEMMGate &gate,
               int algorithm)
      : device(device), gate(gate), api(vendor.api), handle(vendor.handle),
        algorithm(algorithm), dataType(dataTypeOf(gate.elementType())),
        one(bitsAs(gate.elementType(), 1)) {}

  Result<Timing> measureFull(double hopelessUs);
  Result<Timing> measureValues();
  Result<double> measureFirst();

private:
  Status describe(Descriptor &descriptor, const DeviceCsr &matrix) {
    return invoke(api.createCsr, descriptor.reset(), matrix.rows, matrix.cols,
                  matrix.entries, matrix.rowPtr, matrix.colIdx, matrix.values,
                  kIndex32, kIndex32, kBaseZero, dataType);
  }
  template <typename Function, typename... Rest>
  Status numeric(const Function &function, Rest... rest) {
    return invoke(function, handle, kNonTranspose, kNonTranspose, &one, a.get(),
                  b.get(), &zero, c.get(), dataType, algorithm, state.get(),
                  rest...);
  }
  template <typename Function, typename... Rest>
  Status symbolic(const Function &function, Rest... rest) {
    return invoke(function, handle, kNonTranspose, kNonTranspose, a.get(),
                  b.get(), c.get(), algorithm, state.get(), rest...);
  }

  Status setOperands();
  Status beginProduct();
  Status attachResult();
  Status multiply();
  Status prepareReuse(const ReuseApi &reuse);
  Status checkResult();

  Device &device;
  SpGEMMGate &gate;
  const Api &api;
  SpGEMMApi full{api.library};
  Handle handle;
  int algorithm, dataType;
  int64_t one, zero = 0;
  /// Whether its buffers come as quickly as ours.
  bool isPooled = false;
  /// In the order of cuSPARSE's externalBuffer1 to externalBuffer5.
  Scratch buffers[5];
  Descriptor a{api.destroySparse}, b{api.destroySparse}, c{api.destroySparse},
      state{full.destroySpGEMM};
};

} // namespace

Status VendorSpGEMM::setOperands() {
  SD_TRY(full.library.checkComplete());
  SD_TRY(gate.draw(SpGEMMGate::Values::Signed, kFiller));
  SD_TRY(describe(a, gate.left()));
  return describe(b, gate.right());
}

Status VendorSpGEMM::beginProduct() {
  SD_TRY(invoke(full.createSpGEMM, state.reset()));
  DeviceCsr result = gate.result();
  return describe(c, {result.rows, result.cols, 0, result.rowPtr});
}

Status VendorSpGEMM::attachResult() {
  int64_t rows, cols, entries;
  SD_TRY(invoke(full.getSize, c.get(), &rows, &cols, &entries));
  if (Finding finding = gate.checkCount(entries); !finding.empty())
    return fail(finding);
  DeviceCsr result = gate.result();
  return invoke(full.setPointers, c.get(), result.rowPtr, result.colIdx,
                result.values);
}

Status VendorSpGEMM::multiply() {
  Scratch &work = buffers[0], &products = buffers[1], &estimate = buffers[2];
  work.bytes = products.bytes = estimate.bytes = 0;
  SD_TRY(beginProduct());
  SD_TRY(numeric(full.estimateWork, &work.bytes, kQuery));
  SD_TRY(work.provide(device, isPooled));
  SD_TRY(numeric(full.estimateWork, &work.bytes, work.address()));
  if (algorithm == kSpGEMMAlg1) {
    SD_TRY(numeric(full.compute, &products.bytes, kQuery));
  } else {
    SD_TRY(numeric(full.estimateMemory, kChunkFraction, &estimate.bytes, kQuery,
                   nullptr));
    SD_TRY(estimate.provide(device, isPooled));
    SD_TRY(numeric(full.estimateMemory, kChunkFraction, &estimate.bytes,
                   estimate.address(), &products.bytes));
  }
  SD_TRY(products.provide(device, isPooled));
  SD_TRY(numeric(full.compute, &products.bytes, products.address()));
  SD_TRY(attachResult());
  return numeric(full.copy);
}

Status VendorSpGEMM::prepareReuse(const ReuseApi &reuse) {
  auto &[work, first, second, kept, alsoKept] = buffers;
  SD_TRY(beginProduct());
  SD_TRY(symbolic(reuse.estimateWork, &work.bytes, kQuery));
  SD_TRY(work.provide(device));
  SD_TRY(symbolic(reuse.estimateWork, &work.bytes, work.address()));
  SD_TRY(symbolic(reuse.count, &first.bytes, kQuery, &second.bytes, kQuery,
                  &kept.bytes, kQuery));
  for (Scratch *buffer : {&first, &second, &kept})
    SD_TRY(buffer->provide(device));
  SD_TRY(symbolic(reuse.count, &first.bytes, first.address(), &second.bytes,
                  second.address(), &kept.bytes, kept.address()));
  SD_TRY(attachResult());
  SD_TRY(symbolic(reuse.copy, &alsoKept.bytes, kQuery));
  SD_TRY(alsoKept.provide(device));
  return symbolic(reuse.copy, &alsoKept.bytes, alsoKept.address());
}

Status VendorSpGEMM::checkResult() {
  SD_ASSIGN(Finding finding, gate.check(/*rowPtrBytes=*/4));
  return finding.empty() ? ok() : fail("it is wrong: ", finding);
}

Result<Timing> VendorSpGEMM::measureFull(double hopelessUs) {
  SD_TRY(setOperands());
  SD_TRY(multiply());
  SD_ASSIGN(Timing timing,
            timeOnStream(device, [&] { return multiply(); }, hopelessUs));
  SD_TRY(checkResult());
  return timing;
}

Result<double> VendorSpGEMM::measureFirst() {
  isPooled = true;
  SD_TRY(setOperands());
  SD_TRY(multiply());
  auto clear = [&] {
    std::ranges::generate(buffers, [] { return Scratch(); });
    return ok();
  };
  SD_ASSIGN(double us,
            timeFromScratch(device, clear, [&] { return multiply(); }));
  SD_TRY(checkResult());
  return us;
}

void sparseditto::measureFirstSpGEMM(Device &device, const Vendor &vendor,
                                     SpGEMMGate &gate, Startup &times) {
  for (int algorithm : {kSpGEMMAlg1, kSpGEMMAlg2, kSpGEMMAlg3})
    if (algorithm != kSpGEMMAlg3 || times.cusparse.empty())
      if (Result<double> us =
              VendorSpGEMM(device, vendor, gate, algorithm).measureFirst())
        times.note(concat("alg", algorithm - kSpGEMMAlg1 + 1), *us);
}

Result<Timing> VendorSpGEMM::measureValues() {
  ReuseApi reuse{api.library};
  SD_TRY(reuse.library.checkComplete());
  SD_TRY(setOperands());
  SD_TRY(prepareReuse(reuse));
  Work call = [&] { return numeric(reuse.compute); };
  SD_TRY(call());
  SD_ASSIGN(Timing timing, timeCalls(device, call));
  SD_TRY(checkResult());
  return timing;
}

Result<Baseline> sparseditto::measureFullSpGEMM(Device &device,
                                                const Vendor &vendor,
                                                SpGEMMGate &gate) {
  std::optional<Baseline> best;
  std::string reasons;
  for (int algorithm : {kSpGEMMAlg1, kSpGEMMAlg2, kSpGEMMAlg3}) {
    // ALG3 trades time for memory.
    if (algorithm == kSpGEMMAlg3 && best)
      break;
    std::string name = concat("alg", algorithm - kSpGEMMAlg1 + 1);
    Result<Timing> timing = VendorSpGEMM(device, vendor, gate, algorithm)
                                .measureFull(best ? best->timing.us : 0);
    if (!timing)
      reasons +=
          concat(reasons.empty() ? "" : "; ", name, ": ", timing.message());
    else if (!best || timing->us < best->timing.us)
      best = {name, *timing, best ? best->defaultUs : timing->us,
              vendor.version()};
  }
  if (!best)
    return fail("cuSPARSE cannot run the product (", reasons, ")");
  return *best;
}

Result<Baseline> sparseditto::measureSpGEMMValues(Device &device,
                                                  const Vendor &vendor,
                                                  SpGEMMGate &gate) {
  Result<Timing> timing =
      VendorSpGEMM(device, vendor, gate, kSpGEMMDefault).measureValues();
  if (!timing)
    return fail("cuSPARSE cannot reuse the product's pattern (",
                timing.message(), ")");
  return Baseline{"reuse", *timing, 0, vendor.version()};
}

Result<Baseline> sparseditto::measureEachCusparse(
    const Vendor &vendor,
    llvm::function_ref<Result<Baseline>(const Vendor &)> measure) {
  SD_ASSIGN(Baseline baseline, measure(vendor));
  if (vendor.newer)
    if (Result<Baseline> newer = measure(*vendor.newer))
      baseline.peers = {Peer{Peer::kSparse, newer->version.value_or("-"),
                             newer->config, newer->timing}};
  return baseline;
}
