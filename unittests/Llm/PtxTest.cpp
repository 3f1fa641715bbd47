//===- PtxTest.cpp - Written kernels on the emulator ----------------------===//

#include "Sources.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using testing::Each;
using testing::ElementsAre;

namespace {

class Written : public NeedsNvrtc {
protected:
  /// The first 64 words of `out`, which starts as zeros. `t` is the thread.
  static Result<std::vector<int32_t>> run(const std::string &body,
                                          LaunchShape shape = {.block = 64}) {
    Device &device = testDevice();
    SD_ASSIGN(CompiledCuda code,
              compileCuda("#include <sparseditto.cuh>\n#include "
                          "<cuda_fp16.h>\nusing namespace sd;\n"
                          "__constant__ int kPrimes[] = {2, 3, 5, 7};\n"
                          "extern \"C\" __global__ void k(int *out) { int t = "
                          "threadIdx.x;\n" +
                              body + "}",
                          device.info().sm));
    SD_ASSIGN(auto kernel,
              device.load({"k", "", code.ptx, device.info().sm, code.binary}));
    std::vector<int32_t> words(64);
    SD_ASSIGN(DeviceBuffer out, device.copyToDevice(words));
    DeviceAddress address = out.address();
    void *arguments[] = {&address};
    SD_TRY(kernel->launch(shape, arguments, device.stream()));
    SD_TRY(device.copyToHost(words.data(), out));
    return words;
  }

  static void expectEach(const std::string &body, int32_t (*wanted)(int32_t),
                         LaunchShape shape = {.block = 64}) {
    ASSERT_ASSIGN(std::vector<int32_t> got, run(body, shape));
    for (int32_t t = 0; t < 64; ++t)
      ASSERT_EQ(got[t], wanted(t)) << "thread " << t << " of " << body;
  }
};

/// The same expression on the device and on the host.
#define EXPECT_COMPUTES(...)                                                   \
  expectEach("out[t] = " #__VA_ARGS__ ";",                                     \
             [](int32_t t) -> int32_t { return __VA_ARGS__; })

TEST_F(Written, ComputeAsTheHostDoes) {
  EXPECT_COMPUTES((t - 20) / (t % 5 + 1) + (t - 30) % 7 * ((t - 9) >> 1));
  EXPECT_COMPUTES(int((t * 0x9e3779b97f4a7c15ULL >> (t % 40)) % (t + 3)));
  EXPECT_COMPUTES((signed char)(t * 37) + (unsigned short)(t * -1500) +
                  (t * 999 >> 4 & 31));
  EXPECT_COMPUTES(int(1000 / (t + 0.25f) - 40) + int(double(t - 32) * -2.75));
  EXPECT_COMPUTES((float(t) / float(t % 3) > 9) +
                  2 * !(float(t % 2) / float(t % 4) <= 1));
  expectEach(
      "out[t] = __popc(t) + __clz(t) * 8 + __ffs(t) * 512 + (__brev(t) >> 8);",
      [](int32_t t) -> int32_t {
        return std::popcount(unsigned(t)) + std::countl_zero(unsigned(t)) * 8 +
               __builtin_ffs(t) * 512 +
               int32_t(llvm::reverseBits(unsigned(t)) >> 8);
      });
  expectEach(
      "out[t] = __byte_perm(t, 0x7700, 0x5440) + __funnelshift_l(~0u, t, 4);",
      [](int32_t t) { return 0x77000000 + t + (t << 4 | 15); });
  expectEach("out[t] = lrintf(1000 * expf(t / 16.0f)) + "
             "float(__hmul(__half(t), __half(0.5f))) * 2;",
             [](int32_t t) {
               return int32_t(std::lrint(1000 * std::exp(t / 16.0))) + t;
             });
  expectEach("int own[8]; for (int i = 0; i < 8; ++i) own[(i + t) % 8] = "
             "kPrimes[i % 4]; out[t] = own[t * 2 % 8];",
             [](int32_t t) { return std::array{2, 3, 5, 7}[t % 4]; });
}

TEST_F(Written, HaveTheHeadersSumsAndScans) {
  expectEach("out[t] = warpSum<8>(t);",
             [](int32_t t) { return t / 8 * 64 + 28; });
  expectEach("out[t] = warpScan(1.0, t % 5 == 0);",
             [](int32_t t) { return std::min(t % 5, t % 32) + 1; });
  expectEach("__shared__ int scratch[32]; out[t] = blockScan(t, scratch);",
             [](int32_t t) { return t * (t + 1) / 2; });
}

TEST_F(Written, MayLetLanesPart) {
  expectEach("if (t % 32 >= 4) return; out[t] = __shfl_down_sync(15, t, 1, 4) "
             "+ 100 * __syncthreads_count(t < 3);",
             [](int32_t t) { return t % 32 < 4 ? 300 + t + (t % 32 < 3) : 0; });
  expectEach("out[t] = __reduce_add_sync(__match_any_sync(~0u, t % 2), 1) + "
             "__any_sync(~0u, t == 40);",
             [](int32_t t) { return 16 + t / 32; });
}

TEST_F(Written, MayWaitForALaterBlock) {
  // With a bound, for a GPU's sake.
  ASSERT_ASSIGN(auto out, run(R"(
    if (blockIdx.x == 2) out[0] = 1;
    else if (t == 0)
      for (int i = 0; i < 10000000; ++i)
        if (load<Volatile>(out)) { atomicAdd(out + 1, 1); break; })",
                              {.gridX = 3, .block = 32}));
  EXPECT_EQ(out[1], 2);
}

TEST_F(Written, HaveHoppersOwnInstructions) {
  if (testDevice().info().sm != 90)
    GTEST_SKIP() << "they need sm_90";
  expectEach(R"(
    __shared__ __align__(16) int staged[64];
    __shared__ u64 arrived;
    u32 to = __cvta_generic_to_shared(staged), at = __cvta_generic_to_shared(&arrived);
    out[t] = 3 * t;
    if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at));
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (t == 63)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;"
                   "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 256, [%0];"
                   ::"r"(at), "r"(to), "l"(out) : "memory");
    for (int done = 0, i = 0; !done && i < 1000000; ++i)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                   : "=r"(done) : "r"(at) : "memory");
    int pair;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(to + (7 - t % 8) * 16));
    out[t] = pair;)",
             [](int32_t t) { return 3 * ((7 - t % 32 / 4) * 4 + t % 4); });
  std::string waits = "extern \"C\" __global__ void k() { asm "
                      "volatile(\"wgmma.fence.sync.aligned;\"); }";
  EXPECT_THAT(orAbort(compileCuda(waits, 90)).ptx,
              testing::HasSubstr(".target sm_90a\n"));
  EXPECT_THAT(orAbort(compileCuda("__global__ void k() {}", 90)).ptx,
              testing::HasSubstr(".target sm_90\n"));
}

TEST_F(Written, AreWatchedByTheEmulator) {
  if (!testDevice().info().emulated)
    GTEST_SKIP() << "a GPU would go on, or hang";
  for (auto [body, cause] :
       {std::pair("out[t + 1] = 1;", "thread 63, at st.global.u32: an access "
                                     "of 4 bytes is out of bounds"),
        {"store(out + 1, 1, 2);", "not aligned"},
        {"extern __shared__ int staged[]; out[t] = staged[t];",
         "offset 0 of shared memory"},
        {"if (t % 2) __syncwarp(); else __syncthreads();", "deadlock"},
        {"__shfl_sync(1, t, 0);", "a mask without its own lane"},
        {"out[t] = __dp4a(t, t, t);",
         "runs only on a GPU: the emulator lacks dp4a"}})
    EXPECT_TRUE(failsWith(run(body), cause)) << body;
  // A lane runs ahead of its neighbours, and a copy arrives only when it must.
  ASSERT_ASSIGN(
      auto early,
      run("volatile __shared__ int s[64]; s[t] = 1; out[t] = s[t ^ 1];"));
  EXPECT_THAT(std::span(early).first(2), ElementsAre(-1, 1));
  ASSERT_ASSIGN(auto late, run("__shared__ int s[64]; copyAsync<4>(s + t, out "
                               "+ t); out[t] = load<Shared>(s + t);"));
  EXPECT_THAT(late, Each(-1));
}

} // namespace
