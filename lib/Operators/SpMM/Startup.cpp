//===- Startup.cpp - Timing products from the first one on ----------------===//

#include "VendorCall.h"
#include "sparseditto/Measure/GatePieces.h"
#include "sparseditto/Measure/Timer.h"

#include "sparseditto/Runtime/BorrowedMatrix.h"
#include "sparseditto/Support/Stopwatch.h"

using namespace sparseditto;

/// Reads all of y and rewrites all of x, as a vector update or an activation
/// does. With a `mask` of 0 it changes nothing.
static void emitFeedBack(KernelBuilder &k) {
  Int xWords = k.wideScalar("xWords"), yWords = k.wideScalar("yWords");
  k.gridLoop(max(xWords, yWords), [&](Int i) {
    Int change = (k.ints("y") + i).load({.active = i < yWords});
    change = change & k.scalar("mask");
    Bool hasX = i < xWords;
    Int word = (k.ints("x") + i).load({.active = hasX});
    k.when(hasX | (change != 0),
           [&] { (k.ints("x") + i).store(word ^ change); });
  });
}

namespace {

/// A program's loop of products, with another kernel after each.
class StartupLoop {
public:
  /// Sets the matrix up and enqueues the first product. It returns the work of
  /// each later one, which owns all that it needs.
  using Start = llvm::function_ref<Result<Work>()>;

  StartupLoop(Device &device, Gate &gate, int64_t calls)
      : device(device), gate(gate), calls(calls) {}
  Status prepare(const CsrPattern &pattern, const Signature &signature);
  /// The median of some runs, in microseconds. It fails if a result is wrong.
  Result<double> time(Start start);

  Operands operands;

private:
  Status feedBack();
  Result<double> runOnce(Start start);

  Device &device;
  Gate &gate;
  int64_t calls;
  std::unique_ptr<LoadedKernel> kernel;
  LaunchShape shape;
  std::map<std::string, int64_t> names;
  std::vector<void *> arguments;
  double feedBackUs = 0;
};

} // namespace

Status StartupLoop::prepare(const CsrPattern &pattern,
                            const Signature &signature) {
  constexpr int kBlock = 256, kBlocksForEachMultiprocessor = 32;
  Plan plan;
  LaunchStep step;
  SD_TRY(gate::buildKernels({{&step, "feed_back", emitFeedBack}}, kBlock,
                            signature.type, device.info(), plan));
  SD_ASSIGN(kernel, device.load(plan.kernels[0]));
  SD_ASSIGN(operands, gate.drawOperands());
  int64_t rowWords = signature.width * sizeOf(signature.type) / 4;
  names = {{"x", operands.x},
           {"y", operands.y},
           {"xWords", pattern.cols * rowWords},
           {"yWords", pattern.rows * rowWords},
           {"mask", 0}};
  for (const std::string &name : step.arguments)
    arguments.push_back(&names.at(name));
  shape.block = kBlock;
  shape.gridX = uint32_t(std::min<int64_t>(
      std::max(pattern.rows, pattern.cols) * rowWords / kBlock + 1,
      int64_t(kBlocksForEachMultiprocessor) * device.info().multiprocessors));
  if (device.info().emulated)
    return ok();
  SD_ASSIGN(Timing timing, timeCalls(device, [&] { return feedBack(); }));
  feedBackUs = timing.us;
  return ok();
}

Status StartupLoop::feedBack() {
  return kernel->launch(shape, arguments, device.stream());
}

Result<double> StartupLoop::runOnce(Start start) {
  SD_TRY(gate.drawOperands());
  SD_TRY(device.synchronize(device.stream()));
  Stopwatch stopwatch;
  SD_ASSIGN(Work product, start());
  Status status = feedBack();
  for (int64_t call = 1; status && call < calls; ++call)
    if ((status = product()))
      status = feedBack();
  SD_TRY(device.synchronize(device.stream()));
  if (!status)
    return status.failure();
  return stopwatch.seconds() * 1e6 - double(calls) * feedBackUs;
}

Result<double> StartupLoop::time(Start start) {
  constexpr size_t kMostRuns = 5;
  constexpr double kEnoughSeconds = 0.02;
  std::vector<double> runs;
  for (Stopwatch all; runs.empty() || (runs.size() < kMostRuns &&
                                       all.seconds() < kEnoughSeconds);) {
    SD_ASSIGN(runs.emplace_back(), runOnce(start));
  }
  SD_ASSIGN(Finding finding, gate.checkProduct());
  if (!finding.empty())
    return fail(finding);
  llvm::sort(runs);
  return runs[(runs.size() - 1) / 2];
}

Result<Startup> sparseditto::timeSpMMStartup(PrecompiledKernels &kernels,
                                             const Vendor *vendor, Gate &gate,
                                             const CsrPattern &pattern,
                                             const Signature &signature,
                                             int64_t calls) {
  Device &device = kernels.device;
  SD_ASSIGN(DeviceAddress values, gate.drawValues(1));
  StartupLoop loop(device, gate, calls);
  SD_TRY(loop.prepare(pattern, signature));
  // Each side runs once before, since a library loads its kernels on first use.
  auto timeWarm = [&](StartupLoop::Start start) -> Result<double> {
    SD_ASSIGN(Work first, start());
    SD_TRY(device.synchronize(device.stream()));
    first = nullptr;
    return loop.time(start);
  };

  CsrArrays arrays{pattern.rows,       pattern.cols,         pattern.entries(),
                   gate.rowPointers(), gate.columnIndices(), values,
                   signature.type};
  SD_ASSIGN(
      double ours, timeWarm([&]() -> Result<Work> {
        SD_ASSIGN(BorrowedMatrix made,
                  BorrowedMatrix::create(kernels, arrays, device.stream()));
        Work product =
            [&, matrix = std::make_shared<BorrowedMatrix>(std::move(made))] {
              return matrix->multiply(loop.operands, device.stream());
            };
        SD_TRY(product());
        return product;
      }));
  if (!vendor)
    return Startup();

  Startup times{.oursUs = ours};
  VendorFormat csr{VendorFormat::Csr, "csr", 1, pattern.rows, pattern.cols};
  auto race = [&](int algorithm, const char *name) {
    Result<double> us = timeWarm([&]() -> Result<Work> {
      std::shared_ptr<VendorCall> call(new VendorCall{
          vendor->api, vendor->handle, signature, algorithm, true});
      SD_TRY(call->prepare(device, csr, gate, pattern.entries(), values,
                           loop.operands, /*preprocess=*/algorithm != 0));
      return [call] { return call->run(); };
    });
    if (us && (times.cusparse.empty() || *us < times.cusparseUs)) {
      times.cusparse = name;
      times.cusparseUs = *us;
    }
  };
  race(0, "default");
  for (const VendorAlgorithm &algorithm : kVendorAlgorithms)
    if (algorithm.kind == VendorFormat::Csr &&
        algorithm.forVectors == (signature.width == 1))
      race(algorithm.number, algorithm.name);
  return times;
}
