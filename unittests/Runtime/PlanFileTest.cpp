//===- PlanFileTest.cpp - Plan files and their expressions ----------------===//

#include "IdleDevice.h"
#include "TestSupport.h"
#include "sparseditto/Runtime/SpGEMM.h"

#include "sparseditto/Runtime/Expression.h"
#include "sparseditto/Runtime/Plan.h"

#include <cstring>
#include <unistd.h>
#include <zlib.h>

using namespace sparseditto;
using namespace std::string_literals;

namespace {

// The layout of docs/reference/plan-format.md.
constexpr size_t kVersionAt = 8, kChecksumAt = 12, kLengthAt = 16,
                 kHeaderBytes = 24;

/// No field has its default value.
Plan samplePlan() {
  LaunchStep launch{"k", {"x", "p.rowPtr"}, "rows", "2", "64", 96, 4, true};
  return {.op = "spmm",
          .type = ElementType::F64,
          .width = 41,
          .config = "a tuple",
          .deterministic = false,
          .origin = {{"device", "a GPU"}, {"matrix", ""}},
          .kernels = {{"k", "the IR", "the PTX", 89, "\0\xff\r\n"s}},
          .tuned = {{{"sell", "p", {{"cut", 8}, {"low", INT64_MIN}}}},
                    {"rows > 0"},
                    {"width == 41", "x % 16 == 0"},
                    {SizeStep{"sums", "8 * rows"}},
                    {ClearStep{"sums"}},
                    {launch, ReadStep{"total", "sums", "rows - 1", 8}},
                    {ReceiveStep{{"n", "m"}}, GuardStep{"n > m"},
                     AssignStep{"d", "n - m"}}},
          .generic = Program{.packers = {{"csr", "g"}}},
          .symbolic = Program{.bindGuards = {"cols"}},
          .maxWorkspace = 77,
          .pattern = "a hash",
          .source = "CUDA C++",
          .dense = {.epilogue = true}};
}

template <typename T>
std::string patched(std::string bytes, size_t at, T value) {
  std::memcpy(&bytes[at], &value, sizeof(value));
  return bytes;
}

/// Makes the header agree with the body.
std::string sealed(const std::string &bytes) {
  uint64_t length = bytes.size() - kHeaderBytes;
  auto checksum = uint32_t(crc32_z(
      0, reinterpret_cast<const Bytef *>(bytes.data() + kHeaderBytes), length));
  return patched(patched(bytes, kChecksumAt, checksum), kLengthAt, length);
}

TEST(PlanFile, KeepsEveryField) {
  Plan written = samplePlan();
  ASSERT_ASSIGN(Plan read, parsePlan(serializePlan(written)));
  auto top = [](const Plan &p) {
    const Kernel &k = p.kernels.at(0);
    return std::tie(p.op, p.type, p.width, p.config, p.deterministic, p.origin,
                    k.name, k.ir, k.ptx, k.sm, k.binary, p.tuned.packers,
                    p.tuned.bindGuards, p.tuned.callGuards,
                    p.generic.value().packers, p.symbolic.value().bindGuards,
                    p.maxWorkspace, p.pattern, p.source);
  };
  auto steps = [](const Program &p) {
    const auto &size = std::get<SizeStep>(p.onBind.at(0));
    const auto &clear = std::get<ClearStep>(p.onValues.at(0));
    const auto &l = std::get<LaunchStep>(p.onCall.at(0));
    const auto &r = std::get<ReadStep>(p.onCall.at(1));
    return std::tie(size.buffer, size.bytes, clear.buffer, l.kernel,
                    l.arguments, l.gridX, l.gridY, l.sharedBytes, l.block,
                    l.cluster, l.overlap, r.scalar, r.buffer, r.index, r.bytes,
                    std::get<ReceiveStep>(p.onCount.at(0)).scalars,
                    std::get<GuardStep>(p.onCount.at(1)).condition,
                    std::get<AssignStep>(p.onCount.at(2)).scalar,
                    std::get<AssignStep>(p.onCount.at(2)).value);
  };
  EXPECT_EQ(top(read), top(written));
  EXPECT_EQ(steps(read.tuned), steps(written.tuned));

  written.generic.reset();
  ASSERT_ASSIGN(read, parsePlan(serializePlan(written)));
  EXPECT_FALSE(read.generic);
}

TEST(PlanFile, GoesToDiskAndBack) {
  std::string path = concat(testing::TempDir(), "sample", getpid(), ".plan");
  ASSERT_OK(writePlan(path, samplePlan()));
  ASSERT_ASSIGN(Plan read, readPlan(path));
  EXPECT_EQ(serializePlan(read), serializePlan(samplePlan()));
  std::remove(path.c_str());
  EXPECT_TRUE(failsWith(readPlan(path), path + "': No such file"));
}

TEST(PlanFile, KeepsTheDenseFormIfItsTypesGoTogether) {
  Plan plan{.op = "spmm", .dense = {ElementType::BF16, true, true}};
  ASSERT_ASSIGN(Plan read, parsePlan(serializePlan(plan)));
  EXPECT_EQ(read.dense, plan.dense);
  for (const Plan &wrong :
       {Plan{.op = "spmm", .type = ElementType::F64, .dense = plan.dense},
        Plan{.op = "spmm", .dense = {ElementType::F64}},
        Plan{.op = "spmm", .dense = {.halfResult = true}}})
    EXPECT_TRUE(failsWith(parsePlan(serializePlan(wrong)), "inconsistent"));
  IdleDevice device;
  EXPECT_TRUE(failsWith(
      SpGEMM::load(device, {.op = "spgemm", .dense = {.epilogue = true}}),
      "has no epilogue"));
}

TEST(PlanFile, RefusesEveryTruncation) {
  std::string bytes = serializePlan(samplePlan());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_TRUE(failsWith(parsePlan(bytes.substr(0, size)),
                          size < kVersionAt     ? "not a SparseDitto plan"
                          : size < kHeaderBytes ? "ends within its header"
                                                : "its header promises"))
        << size;
    if (size >= kHeaderBytes)
      EXPECT_TRUE(
          failsWith(parsePlan(sealed(bytes.substr(0, size))), "inconsistent"))
          << size;
  }
}

TEST(PlanFile, RefusesEveryFlippedBit) {
  std::string bytes = serializePlan(samplePlan());
  for (size_t at = 0; at < bytes.size(); ++at)
    for (int bit = 0; bit < 8; ++bit) {
      ASSERT_TRUE(
          failsWith(parsePlan(patched(bytes, at, char(bytes[at] ^ 1 << bit))),
                    at < kVersionAt            ? "not a SparseDitto plan"
                    : at == kVersionAt && !bit ? "damaged"
                    : at < kChecksumAt         ? "format version"
                                               : "damaged"))
          << at;
    }
}

TEST(PlanFile, NamesTheVersions) {
  EXPECT_TRUE(failsWith(
      parsePlan(patched(serializePlan(samplePlan()), kVersionAt, 6)),
      "has format version 6, and this SparseDitto reads versions 4 and 5"));
}

TEST(PlanFile, OnlyAnAlgebraNeedsTheLaterVersion) {
  Plan plan{"spmv"};
  EXPECT_EQ(serializePlan(plan)[kVersionAt], 4);
  plan.dense.algebra = {"min-plus", Numbers::I32, true};
  EXPECT_EQ(serializePlan(plan)[kVersionAt], 5);
  ASSERT_ASSIGN(Plan read, parsePlan(serializePlan(plan)));
  EXPECT_TRUE(read.dense == plan.dense);
  plan.type = ElementType::F64;
  EXPECT_TRUE(failsWith(parsePlan(serializePlan(plan)), "inconsistent"));
}

TEST(PlanFile, RefusesInconsistentContentsUnderAValidChecksum) {
  std::string bytes = serializePlan(samplePlan());
  ASSERT_EQ(sealed(bytes), bytes);
  size_t opLength = kHeaderBytes, type = opLength + 8 + 4, width = type + 8;
  size_t lastStepKind = bytes.find("total") - 16;
  for (auto [at, value] : {std::pair<size_t, int64_t>(opLength, INT64_MAX),
                           {opLength, -1},
                           {type, 200},
                           {type, int(ElementType::F16)},
                           {width, -1},
                           {width, INT64_MAX},
                           {lastStepKind, 200}})
    EXPECT_TRUE(
        failsWith(parsePlan(sealed(patched(bytes, at, value))), "inconsistent"))
        << value << " at " << at;
  EXPECT_TRUE(failsWith(parsePlan(sealed(bytes + '\0')), "inconsistent"));
}

TEST(PlanFile, ReadsAChangedBodyFaithfullyOrNotAtAll) {
  std::string bytes = serializePlan(samplePlan());
  for (size_t at = kHeaderBytes; at < bytes.size(); ++at)
    for (int byte : {0, 1, 0x7f, 0xff}) {
      std::string changed = sealed(patched(bytes, at, char(byte)));
      if (Result<Plan> plan = parsePlan(changed))
        ASSERT_EQ(serializePlan(*plan), changed) << byte << " at " << at;
    }
}

Result<int64_t> evaluate(std::string_view text) {
  static const std::map<std::string_view, int64_t> names = {
      {"rows", 7}, {"p0.slice_count", 3}, {"least", INT64_MIN}};
  SD_ASSIGN(Expression expression,
            Expression::parse(text, [](std::string_view name) {
              return names.contains(name) ? &names.at(name) : nullptr;
            }));
  return expression.evaluate();
}

TEST(Expression, FollowsC) {
  const std::pair<const char *, int64_t> cases[] = {
      {"2 + 3 * 4", 14},
      {"(2 + 3) * 4", 20},
      {"10 - 4 - 3", 3},
      {"10 - 4 + 3", 9},
      {"100 / 10 / 5", 2},
      {"7 / 2 * 2", 6},
      {"2 * 7 % 4", 2},
      {"(0 - 7) / 2", -3},
      {"(0 - 7) % 2", -1},
      {"1 + 2 < 4 == 1", 1},
      {"2 == 2 < 3", 0},
      {"(3 < 3) + 2 * (3 <= 3) + 4 * (3 > 3) + 8 * (3 >= 3)", 10},
      {"(2 < 3) + 2 * (2 <= 3) + 4 * (2 > 3) + 8 * (2 >= 3)", 3},
      {"3 != 4", 1},
      {"1 < 2 >= 1", 1},
      {"1 >= 2 <= 0", 1},
      {" ( rows+p0.slice_count )/2 ", 5},
      {"9223372036854775807", INT64_MAX}};
  for (auto [text, want] : cases) {
    ASSERT_ASSIGN(int64_t got, evaluate(text));
    EXPECT_EQ(got, want) << text;
  }
}

TEST(Expression, ReadsItsVariablesAtEachEvaluation) {
  int64_t width = 1;
  ASSERT_ASSIGN(
      Expression expression,
      Expression::parse("2 * width", [&](std::string_view) { return &width; }));
  width = 21;
  EXPECT_EQ(*expression.evaluate(), 42);
}

TEST(Expression, RefusesUndefinedResults) {
  for (const char *text :
       {"9223372036854775807 + 1", "least - 1", "4294967296 * 4294967296",
        "1 / 0", "1 % (rows - 7)", "least / (0 - 1)", "least % (0 - 1)"})
    EXPECT_TRUE(failsWith(evaluate(text), "overflows or divides by zero"))
        << text;
}

TEST(Expression, RefusesBadText) {
  const std::pair<std::string, const char *> cases[] = {
      {"cols + 1", "a known name, not 'cols'"},
      {"", "expected a number"},
      {"1 +", "expected a number"},
      {"-1", "expected a number"},
      {"1.5", "not '1.5'"},
      {"9223372036854775808", "not '9223372036854775808'"},
      {"(1", "expected ')'"},
      {"1)", "unexpected ')'"},
      {"1 2", "unexpected '2'"},
      {"1 = 1", "unexpected '= 1'"},
      {std::string(100000, '('), "too long"}};
  for (const auto &[text, cause] : cases)
    EXPECT_TRUE(failsWith(evaluate(text), cause)) << cause;

  std::string sum = "1";
  for (int terms = 1; terms < 64; ++terms)
    sum += " + 1";
  ASSERT_ASSIGN(int64_t longest, evaluate(sum));
  EXPECT_EQ(longest, 64);
  EXPECT_TRUE(failsWith(evaluate(sum + " + 1"), "too long"));
}

TEST(Result, HoldsAnEmptyOptionalAsASuccess) {
  Result<std::optional<int>> result = std::nullopt;
  ASSERT_OK(result);
  EXPECT_EQ(*result, std::nullopt);
}

} // namespace
