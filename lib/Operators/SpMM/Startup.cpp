//===- Startup.cpp - Timing products from the first one on ----------------===//

#include "FeedBack.h"
#include "VendorCall.h"
#include "sparseditto/Measure/Timer.h"

#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Precompiled.h"

using namespace sparseditto;

namespace {

/// A program's loop of products, with another kernel after each.
class StartupLoop {
public:
  /// Sets the matrix up and enqueues the first product. It returns the work of
  /// each later one.
  using Start = llvm::function_ref<Result<Work>()>;

  StartupLoop(Device &device, Gate &gate) : device(device), gate(gate) {}
  Status prepare(const CsrPattern &pattern, const Signature &signature);
  /// The median of some runs, in microseconds. It fails if a result is wrong.
  /// Before each, `clear` frees what the last start has made.
  Result<double> time(Start start, int64_t calls,
                      llvm::function_ref<void()> clear);

  Operands operands;

private:
  Device &device;
  Gate &gate;
  Work feedBack;
  double feedBackUs = 0;
};

} // namespace

Status StartupLoop::prepare(const CsrPattern &pattern,
                            const Signature &signature) {
  SD_ASSIGN(operands, gate.drawOperands());
  SD_ASSIGN(feedBack, makeFeedBack(device, pattern, signature, operands));
  if (device.info().emulated)
    return ok();
  SD_ASSIGN(Timing timing, timeCalls(device, feedBack));
  feedBackUs = timing.us;
  return ok();
}

Result<double> StartupLoop::time(Start start, int64_t calls,
                                 llvm::function_ref<void()> clear) {
  auto prepare = [&]() -> Status {
    clear();
    SD_TRY(gate.drawOperands());
    return ok();
  };
  SD_ASSIGN(double us, timeFromScratch(device, prepare, [&]() -> Status {
              SD_ASSIGN(Work product, start());
              for (int64_t call = 0; call < calls; ++call) {
                if (call)
                  SD_TRY(product());
                SD_TRY(feedBack());
              }
              return ok();
            }));
  SD_ASSIGN(Finding finding, gate.checkProduct());
  if (!finding.empty())
    return fail(finding);
  return us - double(calls) * feedBackUs;
}

Result<Startup> sparseditto::timeSpMMStartup(Device &device,
                                             PrecompiledKernels &kernels,
                                             const Vendor *vendor, Gate &gate,
                                             const CsrPattern &pattern,
                                             const Signature &signature,
                                             int64_t calls) {
  SD_ASSIGN(DeviceAddress values, gate.drawValues(1));
  StartupLoop loop(device, gate);
  SD_TRY(loop.prepare(pattern, signature));
  CsrArrays arrays{pattern.rows,       pattern.cols,         pattern.entries(),
                   gate.rowPointers(), gate.columnIndices(), values,
                   signature.type};
  Startup times;
  std::unique_ptr<Ladder> matrix;
  auto startWith = [&](int64_t expectedCalls) -> Result<Work> {
    SD_ASSIGN(matrix, Ladder::create(kernels, arrays,
                                     {.expectedCalls = expectedCalls,
                                      .hasFixedValues = true,
                                      .usesCaches = false},
                                     device.stream()));
    SD_TRY(matrix->multiply(loop.operands, device.stream()));
    return [&] { return matrix->multiply(loop.operands, device.stream()); };
  };
  // Enough for the second step, and too few for a search.
  constexpr int64_t kEnoughToPack = 1000;
  SD_TRY(startWith(kEnoughToPack));
  SD_ASSIGN(double ours, loop.time([&] { return startWith(0); }, calls,
                                   [&] { matrix = nullptr; }));
  times.step = matrix->stepOf(signature.width);
  times.bytes = double(matrix->deviceBytes());
  times.csrBytes = double(4 * (pattern.rows + int64_t(1)) +
                          pattern.entries() * (4 + sizeOf(signature.type)));
  if (calls == 1) {
    SD_ASSIGN(double packed, loop.time([&] { return startWith(kEnoughToPack); },
                                       calls, [&] { matrix = nullptr; }));
    if (vendor && matrix->stepOf(signature.width) == 2)
      times.packUs = packed - ours;
  }
  matrix = nullptr;
  if (!vendor)
    return times;

  times.oursUs = ours;
  VendorFormat csr{VendorFormat::Csr, "csr", 1, pattern.rows, pattern.cols};
  auto timeVendor = [&](int algorithm, int64_t count) -> Result<double> {
    std::unique_ptr<VendorCall> call;
    auto start = [&]() -> Result<Work> {
      call.reset(new VendorCall{vendor->api, vendor->handle, signature,
                                algorithm, true});
      SD_TRY(call->prepare(device, csr, gate, pattern.entries(), values,
                           loop.operands,
                           /*preprocess=*/algorithm != 0));
      return [&] { return call->run(); };
    };
    // It too loads its kernels on first use.
    SD_TRY(start());
    return loop.time(start, count, [&] { call = nullptr; });
  };
  std::vector<std::pair<int, const char *>> algorithms = {{0, "default"}};
  for (const VendorAlgorithm &algorithm : kVendorAlgorithms)
    if (algorithm.kind == VendorFormat::Csr && !algorithm.isPlanned &&
        algorithm.forVectors == (signature.width == 1))
      algorithms.emplace_back(algorithm.number, algorithm.name);
  // Over many calls, only the algorithm with the fastest ones can win.
  if (constexpr int64_t kTrialCalls = 100; calls >= 100 * kTrialCalls) {
    std::vector<double> predicted;
    for (auto [algorithm, name] : algorithms) {
      Result<double> few = timeVendor(algorithm, 1),
                     many = timeVendor(algorithm, kTrialCalls);
      predicted.push_back(few && many ? *few + (*many - *few) * double(calls) /
                                                   kTrialCalls
                                      : INFINITY);
    }
    algorithms = {
        algorithms[std::ranges::min_element(predicted) - predicted.begin()]};
  }
  for (auto [algorithm, name] : algorithms)
    if (Result<double> us = timeVendor(algorithm, calls))
      times.note(name, *us);
  if (calls == 1 && signature.width == 1) {
    VendorCall call{vendor->api, vendor->handle, signature, 0, true};
    SD_TRY(call.prepare(device, csr, gate, pattern.entries(), values,
                        loop.operands, /*preprocess=*/false));
    SD_ASSIGN(Timing timing, timeOnStream(device, [&] { return call.run(); }));
    times.defaultUs = timing.us;
  }
  return times;
}
