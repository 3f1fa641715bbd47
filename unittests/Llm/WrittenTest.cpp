//===- WrittenTest.cpp - From CUDA C++ to a plan --------------------------===//

#include "Sources.h"

#include "Measure/CounterReader.h"
#include "ScriptedModel.h"
#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Support/Files.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <unistd.h>

using namespace sparseditto;
using testing::HasSubstr;
using testing::Not;

namespace {

Result<Plan> build(const std::string &source, const char *op = "spmv") {
  return buildWrittenPlan(source, "1", {op}, {});
}

std::string withPlan(const std::string &call, const std::string &code = "") {
  return concat("/* plan\nbind:\n a = pack(csr)\ncall:\n", call, "\n*/\n",
                code);
}

TEST(Script, NamesTheStatementAndTheCause) {
  for (auto [call, cause] :
       {std::pair("k<<<1, 32>>>(input)",
                  "at 'k<<<1, 32>>>(input)': 'input' has no"),
        {"k<<<1, rows>>>(x)", "block is a number"},
        {"k<<<1, 2048>>>(x)", "block is a number"},
        {"k<<<dim3(1, 2, 3), 32>>>(x)", "two sizes"},
        {"k<<<1 +, 32>>>(x)", "expected a number"},
        {"k<<<1, 32>>>(x) cluster=9", "may end in"},
        {"k<<<1, 32>>>(x", "lacks a ')'"},
        {"b = alloc(4)", "neither allocate nor wait"},
        {"clear(y)", "does not come from alloc"},
        {"rows = 1", "is taken"},
        {"b = pack(csr)", "only in the section bind"},
        {"n = a.rows", "csr gives valueBase, rowPtr, colIdx"},
        {"require(rows)", "may require nothing"},
        {"n = relu", "'relu' has no value"},
        {"bind:", "in order: bind, values, call"},
        {"hello", "expected kernel<<<"},
        {"", "no steps"}})
    EXPECT_TRUE(failsWith(build(withPlan(call)), cause)) << call;
  EXPECT_TRUE(failsWith(build("// plan"), "'/* plan'"));
  EXPECT_TRUE(failsWith(build("/* plan\ncall:\nn = 1\n*/"), "packs no matrix"));
  EXPECT_TRUE(failsWith(build("/* plan\nbind:\nk<<<1, 1>>>(x)"), "'x' has no"));
}

TEST(Script, KeepsAFullProductFromPreparing) {
  for (auto [steps, cause] :
       {std::pair("values:", "in order: bind, count, call"),
        {"bind:\nk<<<1, 32>>>()", "may launch nothing"},
        {"bind:\nb = alloc(rows)", "'rows' has no value"},
        {"count:\nentries = 12", "must come from read32"},
        {"count:\ncall:\nn = 1", "does not set entries"}})
    EXPECT_TRUE(failsWith(build(concat("/* plan\n", steps), "spgemm"), cause));
}

struct Nvrtc : NeedsNvrtc {};

TEST_F(Nvrtc, TakesEveryFormOfStatement) {
  ASSERT_ASSIGN(Plan plan, buildWrittenPlan(R"(/* plan
bind:
  a = pack(sell, sort = 256)  // remark
  b = alloc(WIDTH*WIDTH * sizeof(real));
  clear(b)
  n = read64(b, 1)
call:
  k<<<dim3((n + 1) / 2, 2), 64, 16>>>(a.slices,
                                      WIDTH) overlap cluster=2
*/
#include <cooperative_groups.h>
extern "C" __global__ void k(int4 *, int) { waitForGrid(); })",
                                            "hash", signatureOf(8), {}));
  const Program &program = plan.tuned;
  EXPECT_EQ(program.packers.at(0).parameters.at("sort"), 256);
  EXPECT_EQ(std::get<SizeStep>(program.onBind.at(2)).bytes, "8*8 * 4");
  EXPECT_EQ(std::get<ReadStep>(program.onBind.at(4)).bytes, 8);
  const auto &width = std::get<AssignStep>(program.onCall.at(0));
  const auto &k = std::get<LaunchStep>(program.onCall.at(1));
  EXPECT_EQ(width.value, "8");
  EXPECT_THAT(k.arguments, testing::ElementsAre("a.slices", width.scalar));
  EXPECT_EQ(
      std::tie(k.gridX, k.gridY, k.block, k.sharedBytes, k.cluster, k.overlap),
      std::tuple("(n + 1) / 2", "2", 64, "16", 2, true));
  EXPECT_EQ(plan.pattern, "hash");
  EXPECT_FALSE(plan.deterministic);
}

TEST_F(Nvrtc, RefusesKernelsThatDoNotFitTheirPlan) {
  std::string head = "extern \"C\" __global__ void ";
  for (const auto &[code, cause] :
       {std::pair(head + "k(real *y) { oops; }", "kernels.cu(7): error"),
        {"__global__ void k(real *y) {}", "no extern \"C\" __global__"},
        {head + "k() {}", "has 0 parameters, and the plan passes 1"},
        {head + "k(int4 y) {}", "only pointers and numbers"},
        {head + "k(void **y) { *y = malloc(8); }", "may not call"},
        {"__device__ int kept[99];" + head + "k(int *y) { *y = kept[*y]++; }",
         "__device__ variables, such as 'kept'"}})
    EXPECT_TRUE(failsWith(build(withPlan("k<<<1, 32>>>(y)", code)), cause));
  EXPECT_TRUE(
      failsWith(build(withPlan("k<<<1, 1>>>() overlap", head + "k() {}")),
                "never calls waitForGrid"));
  EXPECT_TRUE(failsWith(
      build(withPlan("set_values<<<1, 1>>>()", head + "set_values() {}")),
      "is kept for"));
}

TEST_F(Nvrtc, TakesConstantsWhoseNamesArePartOfOthers) {
  EXPECT_TRUE(succeeds(build(R"(/* plan
settings:
  P = 2 in 1, 2
bind:
  a = pack(csr)
call:
  PACK<<<1, 32>>>(y)
*/
constexpr int K = 3;
extern "C" __global__ void PACK(real *y) { *y = K * P; })")));
}

TEST_F(Nvrtc, TakesTheUsualHeaders) {
  std::string code = "#include <cuda_fp16.h>\n#include \"cuda_bf16.h\" /**/\n";
  for (const char *name :
       {"cuda.h", "cuda_runtime.h", "cuComplex.h", "algorithm", "array", "bit",
        "assert.h", "cfloat", "climits", "cmath", "cstdint", "cstdio",
        "cstring", "limits", "math.h", "stdint.h", "stdlib.h", "type_traits",
        "cuda/std/cmath"})
    code += concat("#include <", name, ">\n");
  EXPECT_TRUE(succeeds(build(withPlan("k<<<1, 32>>>(y)", code + R"(
extern "C" __global__ void k(real *y) {
  static_assert(std::is_same_v<std::uint32_t, uint32_t> && INT_MAX > 0);
  std::array<std::size_t, 2> at = {0, std::min<size_t>(threadIdx.x, 1)};
  std::swap(y[at[0]], y[at[1]]);
  y[0] = std::fma(__half2float(__float2half(y[0])), FLT_EPSILON,
                  __bfloat162float(__float2bfloat16(std::abs(y[1]))));
  y[1] = std::isnan(y[2]) ? INFINITY : std::numeric_limits<real>::max();
})"))));
}

TEST_F(Nvrtc, GivesPtxForAChipThatItDoesNotKnow) {
  ASSERT_ASSIGN(CompiledCuda code, compileCuda("__global__ void k() {}", 85));
  EXPECT_THAT(code.ptx, HasSubstr(".target sm_80"));
  EXPECT_EQ(code.binary, "");
}

TEST_F(Nvrtc, QuotesNoFileOfTheHost) {
  std::filesystem::path before = std::filesystem::current_path(),
                        folder = concat(testing::TempDir(), "llm-", getpid());
  std::filesystem::create_directory(folder);
  std::filesystem::current_path(folder);
  std::string path = folder / "notes";
  ASSERT_OK(writeFile(path, {"secret words\n"}));
  for (const char *start :
       {"#include \"", "#inc\\\nlude \"", "#inc\\ \r\nlude \"", "%:include \"",
        "# /* */ include_next \"", "#import \"", "#line 1 \"",
        "#include <cuda_fp16.h> // \r#include \""}) {
    auto code = compileCuda(concat(start, path, "\"\noops\n"), 90);
    EXPECT_FALSE(code);
    EXPECT_THAT(code.message(), Not(HasSubstr("secret"))) << start;
  }
  EXPECT_TRUE(failsWith(compileCuda("#include <notes>\n", 90), "source file"));
  std::filesystem::current_path(before);
  std::filesystem::remove_all(folder);
}

void expectFallback(const std::string &reason, bool isOwn, const char *other) {
  if (isOwn)
    EXPECT_EQ(reason, "");
  else
    EXPECT_THAT(reason, HasSubstr(other));
}

std::string stampPatterns(const std::string &op, const CsrPattern &a,
                          const CsrPattern *b) {
  return operatorOf({op}).contract()->stamp(
      {std::make_shared<CsrPattern>(a),
       b ? std::make_shared<CsrPattern>(*b) : nullptr});
}

Result<Plan> storedExample(const Signature &signature, const CsrPattern &a,
                           const CsrPattern *b) {
  SD_ASSIGN(Plan plan, buildWrittenPlan(llm::exampleSource(signature.op),
                                        stampPatterns(signature.op, a, b),
                                        signature, testDevice().info()));
  return parsePlan(serializePlan(plan));
}

CsrMatrix withOneEntryMoved(CsrMatrix matrix) {
  ++matrix.colIdx[matrix.rowPtr[1] - 1];
  return matrix;
}

TEST_F(Nvrtc, ADensePlanIsRightForAnyMatrix) {
  CsrMatrix own = bandedMatrix(), other = withOneEntryMoved(own);
  ASSERT_ASSIGN(Plan plan, storedExample(signatureOf(3), own, nullptr));
  for (const CsrMatrix *matrix : {&own, &other}) {
    ASSERT_ASSIGN(BoundMatrix bound, bindWithValues(plan, *matrix));
    EXPECT_TRUE(succeeds(checkAgainstHost(bound, *matrix, 3, 0.5, true)));
    expectFallback(bound.fallbackReason(), matrix == &own, "another pattern");
    EXPECT_TRUE(succeeds(checkAgainstHost(bound, *matrix, 2, 0, false)));
    EXPECT_NE(bound.fallbackReason(), "");
  }
}

TEST_F(Nvrtc, AProductsPlanIsRightForAnyMatrices) {
  CsrMatrix a = bandedMatrix(60, 60), other = withOneEntryMoved(a);
  // Sums of ones are exact.
  ASSERT_ASSIGN(std::string ones,
                convertValues(std::vector(a.entries(), 1.0), ElementType::F32));
  for (const char *op : {"spgemm", "spgemm-values"}) {
    ASSERT_ASSIGN(Plan plan, storedExample({op}, a, &a));
    ASSERT_ASSIGN(Plan generated, testPlan(genericDesign({op}), {op}));
    for (const CsrMatrix *b : {&a, &other}) {
      auto run = [&](const Plan &own) {
        return multiplyOnHost(testDevice(), own, a, ones.data(), *b,
                              ones.data());
      };
      ASSERT_ASSIGN(HostSpGEMM got, run(plan));
      ASSERT_ASSIGN(HostSpGEMM want, run(generated));
      EXPECT_EQ(
          std::tie(got.pattern.rowPtr, got.pattern.colIdx, got.values),
          std::tie(want.pattern.rowPtr, want.pattern.colIdx, want.values));
      expectFallback(got.fallbackReason, b == &a, "pattern");
    }
  }
  EXPECT_NE(stampPatterns("spgemm", a, &other),
            stampPatterns("spgemm", other, &a));
}

template <typename T>
std::vector<T> contentsOf(const PackedPattern &packed, const char *name) {
  const DeviceBuffer &buffer = packed.buffers.at(name);
  std::vector<T> items(buffer.size() / sizeof(T));
  EXPECT_TRUE(testDevice().download(items.data(), buffer.address(),
                                    buffer.size(), testDevice().stream()));
  return items;
}

TEST_F(Nvrtc, TheContractDescribesSellRightly) {
  ASSERT_ASSIGN(Plan plan, build("/* plan\nbind:\na = pack(sell, sort=64)\n"
                                 "call:\nn = 1\n*/"));
  CsrMatrix matrix = skewedMatrix();
  ASSERT_ASSIGN(auto packed,
                packPattern(testDevice(), matrix, plan.tuned.packers));
  auto rows = contentsOf<int32_t>(*packed, "a.rows");
  auto indices = contentsOf<int32_t>(*packed, "a.indices");
  auto places = contentsOf<int32_t>(*packed, "destination");
  int seen = 0;
  for (auto [firstStep, steps, firstRow, shape] :
       contentsOf<std::array<int32_t, 4>>(*packed, "a.slices"))
    for (int lane = 0; lane < (shape & 255); ++lane, ++seen) {
      int row = rows.at(firstRow + lane);
      ASSERT_LE(matrix.rowLength(row), steps);
      for (int i = 0; i < matrix.rowLength(row); ++i) {
        int place = 32 * (firstStep + i) + lane;
        ASSERT_EQ(places.at(matrix.rowPtr[row] + i), place);
        ASSERT_EQ(indices.at(place), matrix.row(row)[i]);
      }
    }
  EXPECT_EQ(seen, matrix.rows);
}

TEST(Counters, AreKnownToCupti) {
  for (const char *chip : {"GA100", "GH100"}) {
    auto reader = CounterReader::open();
    if (!reader)
      GTEST_SKIP() << reader.message();
    EXPECT_TRUE(succeeds((*reader)->configure(chip))) << chip;
  }
}

} // namespace
