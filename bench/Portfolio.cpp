//===- Portfolio.cpp - Times the precompiled designs ----------------------===//
//
// portfolio MATRIX... > records.jsonl
//
// It writes a line for each matrix and product, with the traits that the model
// of Runtime/Choice.h sees and the microseconds of each option in f32. With no
// matrix it names the options. bench/portfolio.py reads both.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Ladder/Rung.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Runtime/Choice.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Support/Stopwatch.h"

#include <cmath>
#include <iostream>

using namespace sparseditto;

namespace {

using Times = std::vector<std::pair<std::string_view, double>>;

struct Recorder {
  Status record(const char *path);
  Result<DeviceCsr> upload(const CsrPattern &pattern);
  Result<DeviceBuffer> allocateReals(int64_t count);
  Result<double> timeInContext(const Work &product);
  Status recordDense(const DeviceCsr &a, int64_t width);
  Status recordSparse(const DeviceCsr &a, const DeviceCsr &b);
  void print(std::string_view op, const Traits &traits, const Times &times);

  Device &device;
  PrecompiledKernels kernels{device, precompiledPlans()};
  Stream stream = device.stream();
  int matrix = 0;
  std::vector<DeviceBuffer> arrays;
};

} // namespace

void Recorder::print(std::string_view op, const Traits &traits,
                     const Times &times) {
  std::cout << R"({"sparseditto_portfolio": 1, "op": ")" << op
            << R"(", "matrix": )" << matrix << R"(, "traits": [)";
  for (const float &trait : traits)
    std::cout << (&trait == traits.data() ? "" : ", ") << trait;
  std::cout << R"(], "times": {)";
  for (const auto &own : times)
    std::cout << (&own == times.data() ? "\"" : ", \"") << own.first
              << "\": " << own.second;
  std::cout << "}}\n" << std::flush;
}

Result<DeviceBuffer> Recorder::allocateReals(int64_t count) {
  SD_ASSIGN(DeviceBuffer reals, device.allocate(4 * count));
  SD_TRY(device.fill(reals.address(), std::bit_cast<uint32_t>(0.3F), count,
                     stream));
  return reals;
}

Result<DeviceCsr> Recorder::upload(const CsrPattern &pattern) {
  SD_ASSIGN(DeviceCsr csr, uploadPattern(device, pattern, arrays));
  SD_ASSIGN(arrays.emplace_back(), allocateReals(csr.entries));
  csr.values = arrays.back().address();
  return csr;
}

/// A fill after each product keeps it from overlapping the next.
Result<double> Recorder::timeInContext(const Work &product) {
  constexpr int kCalls = 8;
  SD_ASSIGN(double us, device.time(product));
  if (us > 100)
    return us > 700 ? us : device.time(product);
  SD_ASSIGN(Work loop, device.record([&]() -> Status {
    for (int call = 0; call < kCalls; ++call) {
      SD_TRY(product());
      SD_TRY(device.fill(arrays.back().address(), 0, 1, stream));
    }
    return ok();
  }));
  SD_TRY(loop());
  SD_ASSIGN(us, device.time(loop));
  return us / kCalls;
}

Status Recorder::recordDense(const DeviceCsr &a, int64_t width) {
  CsrArrays given{a.rows, a.cols, a.entries, a.rowPtr, a.colIdx, a.values};
  ProductShape shape{a.rows, a.cols, a.entries, width, given.type, width > 1};
  SD_ASSIGN(PatternSample sample,
            samplePattern(kernels, given, width > 1, stream));
  SD_ASSIGN(DeviceBuffer x, allocateReals(a.cols * width));
  SD_ASSIGN(DeviceBuffer y, allocateReals(a.rows * width));
  Operands operands{x.address(), y.address(), width, width, width};
  std::map<std::array<int, 3>, double> known;
  Times times;
  for (const auto &[name, choice] : sliceOptions(shape, device.info())) {
    if (!choice)
      continue;
    auto [own, isNew] =
        known.try_emplace({choice->design, choice->cut, choice->sort}, NAN);
    SD_ASSIGN(auto rung,
              isNew ? ladder::packSlices(kernels, given, width, *choice)
                    : std::unique_ptr<ladder::Rung>());
    if (rung) {
      SD_TRY(rung->setValues(device, a.values, stream));
      SD_TRY(device.synchronize(stream));
      SD_ASSIGN(own->second, timeInContext([&] {
                  return rung->multiply(operands, stream);
                }));
    }
    if (!std::isnan(own->second))
      times.emplace_back(name, own->second);
  }
  print(width == 1 ? "spmv" : "spmm", traitsOf(shape, sample, device.info()),
        times);
  return ok();
}

Status Recorder::recordSparse(const DeviceCsr &a, const DeviceCsr &b) {
  SD_ASSIGN(RowSample sample, sampleProduct(kernels, a, b, stream));
  SD_ASSIGN(DeviceBuffer rowPtr, device.allocate(8 * (a.rows + 1)));
  DeviceBuffer result;
  auto timeFirst = [&](int design) -> Result<double> {
    Stopwatch stopwatch;
    SpGEMM product = SpGEMM::precompiled(kernels, ElementType::F32, design);
    SD_ASSIGN(int64_t entries, product.count(a, b, rowPtr.address(), stream));
    if (!result.address()) {
      SD_ASSIGN(result, device.allocate(8 * entries));
    }
    SD_TRY(
        product.fill(result.address(), result.address() + 4 * entries, stream));
    SD_TRY(device.synchronize(stream));
    return 1e6 * stopwatch.seconds();
  };
  Times times;
  double best = INFINITY;
  for (int number = 0; const SparseDesign &design : sparseDesigns()) {
    if (++number; !design.takes(a.rows, b.cols, device.info()))
      continue;
    SD_TRY(kernels.find({Role::MultiplySparse, ElementType::F32, number - 1}));
    double least = INFINITY;
    // A design that is long and far behind gets one run.
    for (int run = 0;
         run < 5 && (!run || least < 3000 || (run == 1 && least < 2 * best));
         ++run) {
      SD_ASSIGN(double us, timeFirst(number - 1));
      least = std::min(least, us);
    }
    best = std::min(best, least);
    times.emplace_back(design.name, least);
  }
  print("spgemm", traitsOf(a, b, sample), times);
  return ok();
}

Status Recorder::record(const char *path) {
  constexpr double kMostProducts = 2e9;
  arrays.clear();
  SD_ASSIGN(CsrMatrix a, readMatrix(path));
  CsrMatrix b = a.rows == a.cols ? a : transpose(a);
  SD_ASSIGN(DeviceCsr left, upload(a));
  SD_ASSIGN(DeviceCsr right, upload(b));
  SD_ASSIGN(arrays.emplace_back(), allocateReals(1));
  for (int64_t width : {1, 8, 16 << matrix % 3, 128 << matrix % 2})
    SD_TRY(recordDense(left, width));
  return double(countProducts(a, b)) < kMostProducts ? recordSparse(left, right)
                                                     : ok();
}

static void printOptions() {
  for (int64_t width : {1, 8})
    for (const SliceOption &option :
         sliceOptions({1, 1, 1, width, ElementType::F32, true}, {}))
      std::cout << (width == 1 ? "spmv\t" : "spmm\t") << option.name << "\n";
  for (const SparseDesign &design : sparseDesigns())
    std::cout << "spgemm\t" << design.name << "\n";
}

static Status recordAll(std::span<char *> paths) {
  SD_ASSIGN(auto device, openCudaDevice());
  for (Recorder recorder{*device}; const char *path : paths) {
    if (Status status = recorder.record(path); !status)
      return fail(path, ": ", status.message());
    ++recorder.matrix;
  }
  return ok();
}

int main(int argc, char **argv) {
  if (argc == 1) {
    printOptions();
    return 0;
  }
  Status status = recordAll({argv + 1, argv + argc});
  if (!status)
    std::cerr << "portfolio: error: " << status.message() << "\n";
  return status ? 0 : 1;
}
