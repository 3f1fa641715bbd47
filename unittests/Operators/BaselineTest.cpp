//===- BaselineTest.cpp - The baseline, with a mock of cuSPARSE -----------===//

#include "Operators/SpMM/Baseline.h"
#include "IdleDevice.h"
#include "Operators/SpGEMM/Baseline.h"
#include "Operators/SpGEMM/Operator.h"
#include "Products.h"

#include "sparseditto/Runtime/CudaToolkit.h"

#include <filesystem>

using namespace sparseditto;
using cusparse::Handle;

namespace {

/// The emulator's memory, and a clock that only the mock advances.
struct TimedDevice : IdleDevice {
  Result<DeviceBuffer> allocate(int64_t bytes) override {
    return emulator->allocate(bytes);
  }
  Status upload(DeviceAddress to, const void *from, int64_t bytes) override {
    return emulator->upload(to, from, bytes);
  }
  Status download(void *to, DeviceAddress from, int64_t bytes,
                  Stream stream) override {
    return emulator->download(to, from, bytes, stream);
  }
  Result<double> time(const Work &work) override {
    double start = elapsed;
    SD_TRY(work());
    return elapsed - start;
  }

  std::unique_ptr<Device> emulator = createEmulator();
  double elapsed = 0;
};

struct MockAlgorithm {
  double us;
  /// Whether it keeps partial sums in the result's type.
  bool roundsSums = false;
  /// What it takes longer after another kernel.
  double contextUs = 0;
};

constexpr int kDefault = 0, kAlg1 = 4, kAlg2 = 6, kAlg3 = 12;
constexpr int64_t kWidth = 2;
constexpr ElementType kHalf = ElementType::F16;

/// The mock multiplies CSR matrices in f16, and supports nothing else. It has
/// only the symbols of CUDA 12.0.
class VendorTest : public testing::Test {
public:
  static inline VendorTest *current = nullptr;

  int multiply(DeviceAddress values, DeviceAddress x, DeviceAddress y,
               int number) {
    if (!algorithms.contains(number))
      return cusparse::kNotSupported;
    std::vector<double> entries = read(values, a.entries()),
                        operand = read(x, a.cols * kWidth),
                        result(a.rows * kWidth);
    for (int64_t i = 0; i < std::ssize(result); ++i)
      for (int32_t p = a.rowPtr[i / kWidth]; p < a.rowPtr[i / kWidth + 1];
           ++p) {
        result[i] += entries[p] * operand[a.colIdx[p] * kWidth + i % kWidth];
        if (algorithms[number].roundsSums)
          result[i] = widenHalf(roundToHalf(result[i], kHalf), kHalf);
      }
    std::string bytes = *convertValues(result, kHalf);
    device.elapsed += algorithms[number].us;
    if (std::exchange(isAfterOtherKernel, false))
      device.elapsed += algorithms[number].contextUs;
    return !device.upload(y, bytes.data(), std::ssize(bytes));
  }

  /// y = A x as cublasGemmEx sees it, for a matrix by rows alone.
  int multiplyDense(bool isTransposed, int width, int rows, int cols,
                    DeviceAddress x, DeviceAddress matrix, DeviceAddress y) {
    if (isTransposed)
      return 15;
    std::vector<double> entries = read(matrix, int64_t(rows) * cols),
                        operand = read(x, int64_t(cols) * width),
                        result(size_t(rows) * width);
    for (int i = 0; i < rows * width; ++i)
      for (int j = 0; j < cols; ++j)
        result[i] +=
            entries[i / width * cols + j] * operand[j * width + i % width];
    std::string bytes = *convertValues(result, kHalf);
    device.elapsed += 600;
    return !device.upload(y, bytes.data(), std::ssize(bytes));
  }

  int productsBegun = 0;
  bool isAfterOtherKernel = false;

protected:
  void SetUp() override {
    current = this;
    // The empty name is that of this program.
    ASSERT_ASSIGN(SharedLibrary self, SharedLibrary::open({""}));
    ASSERT_ASSIGN(vendor, Vendor::open(device, std::move(self)));
  }
  Result<Baseline> measure() {
    DenseForm form{kHalf, true};
    SD_ASSIGN(auto gate, Gate::create(*device.emulator, a, ElementType::F32,
                                      kWidth, form));
    std::vector<VendorFormat> formats;
    CallContext context(device, [&] {
      device.elapsed += 40;
      isAfterOtherKernel = true;
      return ok();
    });
    return measureSpMM(device, *vendor, *gate, context, a,
                       Signature::of("spmm", kHalf, kWidth), formats);
  }
  std::vector<double> read(DeviceAddress from, int64_t count) {
    std::string bytes(count * sizeOf(kHalf), '\0');
    EXPECT_TRUE(
        device.download(bytes.data(), from, std::ssize(bytes), nullptr));
    return widenValues(bytes, kHalf);
  }

  TimedDevice device;
  CsrMatrix a = bandedMatrix(61, 61);
  std::map<int, MockAlgorithm> algorithms;
  std::unique_ptr<Vendor> vendor;
};

} // namespace

// A descriptor is the address of its values.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
int cusparseCreateCsr(DeviceAddress *a, int64_t, int64_t, int64_t,
                      DeviceAddress, DeviceAddress, DeviceAddress values) {
  *a = values;
  return 0;
}
int cusparseCreateDnMat(DeviceAddress *dense, int64_t, int64_t, int64_t,
                        DeviceAddress values) {
  *dense = values;
  return 0;
}
int cusparseSpMM(Handle, int, int, const void *, DeviceAddress a,
                 DeviceAddress x, const void *, DeviceAddress y, int,
                 int algorithm) {
  return VendorTest::current->multiply(a, x, y, algorithm);
}
int cusparseSpGEMM_createDescr() {
  ++VendorTest::current->productsBegun;
  return cusparse::kAllocationFailed;
}
int cusparseGetProperty(int which, int *value) {
  *value = std::array{12, 0, 2}[which];
  return 0;
}
int cublasGemmEx(Handle, int, int isTransposed, int width, int rows, int cols,
                 const void *, DeviceAddress x, int, int, DeviceAddress matrix,
                 int, int, const void *, DeviceAddress y) {
  return VendorTest::current->multiplyDense(isTransposed, width, rows, cols, x,
                                            matrix, y);
}
int cublasGetProperty(int which, int *value) {
  *value = 13 - which;
  return 0;
}
#define DENSE(name)                                                            \
  int cublas##name() { return 0; }
DENSE(Create_v2)
DENSE(Destroy_v2)
DENSE(SetStream_v2)
DENSE(SetWorkspace_v2)
DENSE(SetMathMode)
DENSE(Sgemv_v2)
DENSE(Dgemv_v2)
#define MOCK(name, code)                                                       \
  int cusparse##name() { return code; }
MOCK(Create, 0)
MOCK(Destroy, 0)
MOCK(SetStream, 0)
MOCK(DestroySpMat, 0)
MOCK(DestroyDnMat, 0)
MOCK(SpMM_bufferSize, 0)
MOCK(SpMM_preprocess, 0)
#define LACK(name) MOCK(name, cusparse::kNotSupported)
LACK(CreateCoo)
LACK(CreateBlockedEll)
LACK(CreateDnVec)
LACK(DestroyDnVec)
LACK(SpMV_bufferSize)
LACK(SpMV)
LACK(SpGEMM_destroyDescr)
LACK(SpMatGetSize)
LACK(CsrSetPointers)
LACK(SpGEMM_workEstimation)
LACK(SpGEMM_estimateMemory)
LACK(SpGEMM_compute)
LACK(SpGEMM_copy)
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

TEST_F(VendorTest, TakesTheFastestRightAlgorithm) {
  algorithms = {{kDefault, {900}},
                {kAlg1, {700}},
                {kAlg2, {500, /*roundsSums=*/true}},
                {kAlg3, {800}}};
  ASSERT_ASSIGN(Baseline baseline, measure());
  EXPECT_EQ(baseline.config, "csr/alg1");
  EXPECT_EQ(baseline.timing.us, 700);
  EXPECT_EQ(baseline.timing.streamUs, 700);
  EXPECT_EQ(baseline.defaultUs, 900);
  EXPECT_EQ(baseline.version, "12.0.2");
}

TEST_F(VendorTest, TakesTheBestAlgorithmForEachTime) {
  algorithms = {{kAlg3, {.us = 700, .contextUs = 300}}, {kAlg1, {800}}};
  ASSERT_ASSIGN(Baseline baseline, measure());
  EXPECT_EQ(baseline.config, "csr/alg1");
  EXPECT_EQ(baseline.timing.us, 800);
  EXPECT_EQ(baseline.timing.backToBackUs, 700);
}

TEST_F(VendorTest, HasANewerLibraryAndFromTwoPercentOnADenseOneAsPeers) {
  algorithms = {{kAlg1, {800}}};
  vendor->findCublas = [] { return SharedLibrary::open({""}); };
  ASSERT_ASSIGN(vendor->newer,
                Vendor::open(device, *SharedLibrary::open({""})));
  auto peers = [&] {
    std::string text;
    for (const Peer &peer : measure()->peers.value_or(std::vector<Peer>()))
      text += concat(peer.library, " ", peer.version, " ", peer.config, " ",
                     int(peer.timing.us), "; ");
    return text;
  };
  EXPECT_EQ(peers(),
            "cuSPARSE 12.0.2 csr/alg1 800; cuBLAS 13.12.11 rows/gemm 600; ");
  a = bandedMatrix(300, 300);
  EXPECT_EQ(peers(), "cuSPARSE 12.0.2 csr/alg1 800; ");
}

TEST_F(VendorTest, GoesOnIfTheDefaultCallIsWrong) {
  algorithms = {{kDefault, {500, /*roundsSums=*/true}}, {kAlg2, {900}}};
  ASSERT_ASSIGN(Baseline baseline, measure());
  EXPECT_EQ(baseline.config, "csr/alg2");
  EXPECT_EQ(baseline.timing.us, 900);
  EXPECT_EQ(baseline.defaultUs, 0);
}

TEST_F(VendorTest, SaysWhyNoAlgorithmCounts) {
  EXPECT_TRUE(failsWith(measure(), "failed with status 10"));
  algorithms = {{kDefault, {500, /*roundsSums=*/true}}};
  EXPECT_TRUE(failsWith(measure(), "elements of A x are wrong"));
}

TEST_F(VendorTest, MeasuresAProductAfreshEachTime) {
  auto pattern = std::make_shared<CsrPattern>(a);
  auto bench = makeSpGEMMHarness(*device.emulator, {pattern, pattern});
  for (int round : {1, 2}) {
    EXPECT_TRUE(failsWith(bench->measureBaseline(*vendor, {"spgemm"}),
                          "out of memory"));
    EXPECT_EQ(productsBegun, 3 * round);
  }
}

TEST_F(VendorTest, HasANewerLibraryAsAPeerOfAProductThatItCanRun) {
  ASSERT_ASSIGN(vendor->newer,
                Vendor::open(device, *SharedLibrary::open({""})));
  Result<Baseline> newer = Baseline{"alg2", {300}, 0, "12.9.8"};
  auto measure = [&](const Vendor &own) -> Result<Baseline> {
    return &own == vendor.get() ? Baseline{"alg1", {400}} : newer;
  };
  ASSERT_ASSIGN(Baseline both, measureEachCusparse(*vendor, measure));
  EXPECT_EQ(both.timing.us, 400);
  std::vector<Peer> peers = both.peers.value_or(std::vector<Peer>());
  ASSERT_EQ(peers.size(), 1U);
  EXPECT_EQ(peers[0].version, "12.9.8");
  EXPECT_EQ(peers[0].timing.us, 300);

  newer = fail("out of memory");
  ASSERT_ASSIGN(Baseline alone, measureEachCusparse(*vendor, measure));
  EXPECT_FALSE(alone.peers);
}

TEST(Toolkit, ComesFromCudaHomeFirst) {
  namespace fs = std::filesystem;
  fs::path home = concat(testing::TempDir(), "toolkit-", getpid());
  fs::create_directories(home / "lib");
  fs::copy_file(MOCK_NVML, home / "lib/libcusparse.so.12");
  auto open = [&] {
    setenv("CUDA_HOME", home.c_str(), 1);
    Result<SharedLibrary> library = openCudaLibrary("libcusparse", {});
    std::_Exit(library && library->folder() == home / "lib" ? 0 : 1);
  };
  EXPECT_EXIT(open(), testing::ExitedWithCode(0), "");
  fs::remove_all(home);
}
