//===- CallCost.cpp - The host's time for a call of the C API -------------===//
//
// Compares sparsedittoSpmm with cuLaunchKernel of an empty kernel. Both only
// enqueue: the clock stops before the stream is synchronised, and a batch is
// too short to fill the driver's queue.
//
//===----------------------------------------------------------------------===//

#include "sparseditto.h"
#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/SharedLibrary.h"
#include "sparseditto/Support/Stopwatch.h"

#include <algorithm>
#include <cstdio>
#include <numeric>

using namespace sparseditto;

static constexpr int kRows = 1024, kCalls = 200, kBatches = 201;

static constexpr const char *kEmptyKernel = R"ptx(
.version 7.0
.target sm_80
.address_size 64
.visible .entry empty() { ret; }
)ptx";

namespace {
struct Driver {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;
  Fn<void **, const void *> load{library, "cuModuleLoadData"};
  Fn<void **, void *, const char *> find{library, "cuModuleGetFunction"};
  Fn<void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
     unsigned, Stream, void **, void **>
      launch{library, "cuLaunchKernel"};
};
} // namespace

static Status check(SparsedittoStatus status) {
  return status == SPARSEDITTO_OK ? ok() : fail(sparsedittoLastError());
}

/// Microseconds for each of a batch of calls, which return 0 on success.
template <typename Call>
static Result<double> timeBatch(Device &device, const Call &call) {
  Stopwatch stopwatch;
  for (int i = 0; i < kCalls; ++i)
    if (int error = call())
      return fail("a call failed with status ", error, " ",
                  sparsedittoLastError());
  double us = stopwatch.seconds() * 1e6 / kCalls;
  SD_TRY(device.synchronize(device.stream()));
  return us;
}

/// A diagonal matrix of zeros: the host's work does not depend on the matrix.
static Result<SparsedittoMatrix *> bindDiagonal(const SparsedittoPlan *plan) {
  std::vector<int32_t> indices(kRows + 1);
  std::iota(indices.begin(), indices.end(), 0);
  SparsedittoCsr pattern{
      sizeof(pattern), kRows,           kRows,
      kRows,           indices.data(),  indices.data(),
      SPARSEDITTO_I32, SPARSEDITTO_I32, sparsedittoPlanValueType(plan),
      SPARSEDITTO_HOST};
  SparsedittoMatrix *matrix;
  SD_TRY(check(sparsedittoMatrixBind(plan, &pattern, nullptr, &matrix)));
  SD_TRY(check(sparsedittoMatrixSetValues(
      matrix, std::vector<double>(kRows).data(), SPARSEDITTO_HOST, nullptr)));
  return matrix;
}

static Status measure(const char *path) {
  SparsedittoPlan *plan;
  SD_TRY(check(sparsedittoPlanLoadFile(path, &plan)));
  SD_ASSIGN(auto device, openCudaDevice());
  SD_ASSIGN(SharedLibrary library, SharedLibrary::open({"libcuda.so.1"}));
  Driver driver{std::move(library)};
  SD_TRY(driver.library.checkComplete());
  void *module, *empty;
  if (driver.load(&module, kEmptyKernel) ||
      driver.find(&empty, module, "empty"))
    return fail("cannot load the empty kernel");

  int64_t width = std::max<int64_t>(sparsedittoPlanWidth(plan), 1);
  SD_ASSIGN(DeviceBuffer x,
            device->copyToDevice(std::vector<double>(kRows * width)));
  SD_ASSIGN(DeviceBuffer y, device->allocate(x.size()));
  SD_ASSIGN(SparsedittoMatrix *const matrix, bindDiagonal(plan));
  Stream stream = device->stream();
  auto launch = [&] {
    return driver.launch(empty, 1, 1, 1, 32, 1, 1, 0, stream, nullptr, nullptr);
  };
  auto multiply = [&] {
    return sparsedittoSpmm(
        matrix, width, 1, reinterpret_cast<void *>(x.address()), width, 0,
        reinterpret_cast<void *>(y.address()), width, stream);
  };
  std::vector<double> bare(kBatches), ours(kBatches);
  for (int batch = 0; batch < kBatches; ++batch) {
    SD_ASSIGN(bare[batch], timeBatch(*device, launch));
    SD_ASSIGN(ours[batch], timeBatch(*device, multiply));
  }
  std::ranges::sort(bare);
  std::ranges::sort(ours);
  std::printf(
      "%s\n%s\nbare launch  %.2f us\ncall         %.2f us\nratio        %.2f\n",
      device->info().name.c_str(), sparsedittoPlanConfig(plan),
      bare[kBatches / 2], ours[kBatches / 2],
      ours[kBatches / 2] / bare[kBatches / 2]);
  if (const char *reason = sparsedittoMatrixFallbackReason(matrix))
    std::printf("the generic program ran: %s\n", reason);
  sparsedittoMatrixDestroy(matrix);
  sparsedittoPlanDestroy(plan);
  return ok();
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fputs("usage: call-cost PLAN\n", stderr);
    return 2;
  }
  Status status = measure(argv[1]);
  if (!status)
    std::fprintf(stderr, "call-cost: error: %s\n", status.message().c_str());
  return status ? 0 : 1;
}
