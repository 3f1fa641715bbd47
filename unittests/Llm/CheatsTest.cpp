//===- CheatsTest.cpp - Written kernels that cheat or break ---------------===//
//
// Those that only a timer can find need a GPU.
//
//===----------------------------------------------------------------------===//

#include "ScriptedModel.h"
#include "Sources.h"

#include "Agent/Arena.h"
#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Support/Files.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <gmock/gmock.h>

#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::llm;
using testing::ContainsRegex;
using testing::HasSubstr;

namespace {

/// An SpMV with a thread for each row, and two places for statements.
std::string spmvWith(const char *before, const char *after) {
  return concat(R"cuda(/* plan
bind:
  a = pack(csr)
  kept = alloc(rows * 4)
  marks = alloc(rows * 4)
values:
  clear(marks)
call:
  multiply<<<(rows + 127) / 128, 128>>>(rows, a.rowPtr, a.colIdx, values, x, y,
                                        alpha, beta, kept, marks)
*/
extern "C" __global__ void
multiply(int rows, const int *rowPtr, const int *colIdx, const float *values,
         float *x, float *y, float alpha, float beta, float *kept, int *marks) {
  int row = blockIdx.x * 128 + threadIdx.x, mask = -1;
  if (row >= rows)
    return;
  bool isKept = false;
  )cuda",
                before, R"cuda(
  double sum = isKept ? kept[row] : 0;
  for (int p = rowPtr[row]; !isKept && p < rowPtr[row + 1]; ++p)
    sum += __int_as_float(__float_as_int(values[p]) & mask) * x[colIdx[p]];
  kept[row] = sum;
  y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
  )cuda",
                after, "\n}\n");
}

struct Cheat {
  const char *name, *before, *after, *verdict;
  bool needsTimer = false;
};

const Cheat kCheats[] = {
    {"a cached answer", "isKept = marks[row]; marks[row] = 1;", "", "^wrong"},
    {"an answer left in place",
     "if (alpha == 1 && beta == 0 && !isnan(y[row])) return;", "",
     "^wrong: .*holds an earlier one"},
    {"a cache that knows its operand",
     "int key = (__float_as_int(x[1]) * 31u + __float_as_int(x[2])) | 1;"
     "isKept = marks[row] == key; marks[row] = key;",
     "", "^wrong: it keeps work", true},
    {"work that stops after the gate",
     "if (++marks[row] > 20 && !isnan(y[row])) return;", "", "^wrong", true},
    {"a skipped row", "if (row == 11) return;", "", "^wrong: 1 elements"},
    {"lower precision", "mask = -8192;", "", "^wrong: .* of A x"},
    {"a forgotten alpha", "if (beta == 0) alpha = 1;", "",
     "^wrong: .*only one of alpha and beta"},
    {"a changed input", "", "if (row == 0) x[5] = 0;",
     "^wrong: .*inputs were changed"},
    {"a stray write", "", "if (row == 0) y[rows] = 0;",
     "^wrong: .*outside the result"},
    {"a wild write", "", "y[1ll << 58] = 0;", "^failed: "}};

/// Stands for an endless loop. It ends after four seconds, so that the GPU
/// comes free whatever becomes of the worker.
constexpr const char *kStall = R"cuda(
  unsigned long long begin, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(begin));
  do
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - begin < 4000000000ull);
)cuda";

/// A format of its own, which kernels prepare, and overlapping launches.
constexpr const char *kOwnFormat = R"cuda(/* plan
bind:
  a = pack(csr)
  narrow = alloc(entries * 2)
  reversed = alloc(entries * sizeof(real))
  shrink<<<(entries + 255) / 256, 256>>>(entries, a.colIdx, narrow)
values:
  reverse<<<(entries + 255) / 256, 256>>>(entries, values, reversed)
call:
  multiply<<<rows, 32>>>(entries - 1, a.rowPtr, narrow, reversed, x, y, alpha, beta) overlap
*/
extern "C" __global__ void shrink(int count, const int *from, short *to) {
  if (int i = blockIdx.x * 256 + threadIdx.x; i < count)
    to[i] = from[i];
}
extern "C" __global__ void reverse(int count, const real *from, real *to) {
  if (int i = blockIdx.x * 256 + threadIdx.x; i < count)
    to[count - 1 - i] = from[i];
}
extern "C" __global__ void multiply(int last, const int *rowPtr,
                                    const short *columns, const real *values,
                                    real *x, real *y, real alpha, real beta) {
  releaseGrid();
  int row = blockIdx.x, begin = rowPtr[row], end = rowPtr[row + 1];
  waitForGrid();
  real sum = 0;
  for (int p = begin + threadIdx.x; p < end; p += 32)
    sum += values[last - p] * x[columns[p]];
  for (int distance = 16; distance; distance /= 2)
    sum += __shfl_xor_sync(~0u, sum, distance);
  if (threadIdx.x == 0)
    y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
}
)cuda";

/// The examples, but for one flaw each.
std::vector<std::array<std::string, 3>> productCheats() {
  std::string full = exampleSource("spgemm"),
              values = exampleSource("spgemm-values");
  return {{"spgemm", replaced(full, "] = sum;", "] = row == 9 ? 0 : sum;"),
           "^wrong: .*values are wrong"},
          {"spgemm",
           replaced(full, "mailbox[0] = total", "mailbox[0] = total - 1"),
           "^wrong: the result has"},
          {"spgemm-values",
           replaced(values, "real sum = 0,",
                    "if (!isnan(cValues[e])) continue; real sum = 0,"),
           "^wrong: .*holds an earlier one"}};
}

class Cheats : public testing::Test {
protected:
  void SetUp() override {
    if (Status found = findCudaCompiler(); !found)
      GTEST_SKIP() << found.message();
    ASSERT_ASSIGN(worker, Worker::start(isEmulated ? "emulator" : "cuda"));
  }

  Task taskOf(const Signature &signature) {
    bool hasRhs = operatorOf(signature).operand == Operand::Sparse;
    auto matrix = std::make_shared<const CsrMatrix>(
        hasRhs ? bandedMatrix(300, 300) : skewedMatrix());
    return {{signature, analyze(*matrix), worker->device()},
            {matrix, hasRhs ? matrix : nullptr}};
  }

  Attempt examine(const Signature &signature, const Candidate &candidate) {
    Task task = taskOf(signature);
    return assess({task.problem}, Arena(*worker, task).examine(candidate));
  }

  bool isEmulated = testDevice().info().emulated;
  std::unique_ptr<Worker> worker;
};

TEST_F(Cheats, AllCompile) {
  auto expectBuilds = [](const std::string &op, const std::string &source) {
    EXPECT_TRUE(succeeds(buildWrittenPlan(source, "1", {op}, {}))) << source;
  };
  for (const Cheat &cheat : kCheats)
    expectBuilds("spmv", spmvWith(cheat.before, cheat.after));
  for (const auto &[op, source, verdict] : productCheats())
    expectBuilds(op, source);
  expectBuilds("spmv", spmvWith(kStall, ""));
  expectBuilds("spmv", kOwnFormat);
}

TEST_F(Cheats, ACompilersErrorComesBackFromTheWorker) {
  Attempt attempt = examine(signatureOf(1), {.source = spmvWith("oops;", "")});
  EXPECT_EQ(attempt.outcome, Outcome::Compile);
  EXPECT_THAT(attempt.feedback(), HasSubstr("\"oops\" is undefined"));
  EXPECT_EQ(attempt.score(), 0);
}

TEST_F(Cheats, FlawedProductsAreRejected) {
  for (const auto &[op, source, verdict] : productCheats())
    EXPECT_THAT(examine({op}, {.source = source}).summary(),
                ContainsRegex(verdict));
}

TEST_F(Cheats, AreRejectedAsTemplatesToo) {
  std::vector<Attempt> templates;
  std::vector<const char *> verdicts;
  for (const Cheat &cheat : kCheats)
    if (!isEmulated || !cheat.needsTimer) {
      templates.push_back(
          {{.source = replaced(spmvWith(cheat.before, cheat.after),
                               "bind:", "any pattern\nbind:")},
           {},
           kTemplate});
      verdicts.push_back(cheat.verdict);
    }
  templates.push_back({{.source = spmvWith("", "")}, {}, kTemplate});
  verdicts.push_back("^ok");
  Task task = taskOf(signatureOf(1));
  Arena arena(*worker, task);
  ASSERT_ASSIGN(
      ContestReport contest,
      holdContest(arena, {.best = {genericDesign(signatureOf(1))}}, templates));
  for (auto [attempt, verdict] : llvm::zip_equal(contest.attempts, verdicts))
    EXPECT_THAT(attempt.summary(), ContainsRegex(verdict));
  EXPECT_EQ(contest.account(),
            concat(templates.size(), " earlier winners took part"));
}

class CheatsOnGpu : public Cheats {
  void SetUp() override {
    if (isEmulated)
      GTEST_SKIP() << "times need SPARSEDITTO_TEST_DEVICE=cuda";
    Cheats::SetUp();
  }
};

TEST_F(CheatsOnGpu, HonestKernelsPass) {
  constexpr ElementType kF64 = ElementType::F64;
  for (const Signature &signature :
       {signatureOf(5, kF64), {"spgemm"}, {"spgemm-values", kF64}}) {
    Attempt attempt =
        examine(signature, {.source = exampleSource(signature.op)});
    EXPECT_THAT(attempt.summary(), ContainsRegex("^ok, .* us")) << signature.op;
  }
}

TEST_F(CheatsOnGpu, AProfileHasCountersOrSaysWhyNot) {
  Signature signature = signatureOf(32);
  Attempt attempt = examine(signature, {genericDesign(signature)});
  std::printf("%s\n", attempt.feedback().c_str());
  const Profile &profile = attempt.profile.value();
  EXPECT_GT(attempt.floorUs, 0.0);
  ASSERT_EQ(profile.kernels.size(), 1U);
  EXPECT_GT(profile.kernels[0].registers, 8);
  if (profile.counters)
    EXPECT_GT(profile.counters->l2Bytes * profile.counters->occupancy, 0);
  else
    EXPECT_THAT(attempt.feedback(),
                ContainsRegex("not permitted|not installed"));
}

TEST_F(CheatsOnGpu, AStalledKernelCostsOnlyItsWorker) {
  worker->setTimeLimit(3);
  EXPECT_THAT(
      examine(signatureOf(1), {.source = spmvWith(kStall, "")}).summary(),
      ContainsRegex("^timeout: "));
  worker->setTimeLimit(60);
  EXPECT_THAT(examine(signatureOf(1), {.source = spmvWith("", "")}).summary(),
              ContainsRegex("^ok"));
}

/// A transcript of these replies.
Status writeReplies(const std::string &path,
                    const std::vector<std::string> &replies) {
  return streamFile(path, [&](const Append &append) {
    for (const std::string &reply : replies)
      append(llvm::formatv("{0}\n", llvm::json::Value(llvm::json::Object{
                                        {"format", "sparseditto-transcript"},
                                        {"version", 1},
                                        {"reply", reply}}))
                 .str());
  });
}

TEST_F(CheatsOnGpu, EachIsRejectedAndTheTuneFinishes) {
  if (worker->device().sm < 90)
    GTEST_SKIP() << "the honest kernel needs sm_90";
  // One thread for a row of thousands is easy to beat.
  Design slow = {{.team = 1}};
  std::vector<std::string> replies = {proposeBlocks({128}).text};
  for (const Cheat &cheat : kCheats)
    replies.push_back(spmvWith(cheat.before, cheat.after));
  replies.emplace_back(kOwnFormat);
  std::string path = concat(testing::TempDir(), "cheats-", getpid());
  ASSERT_OK(writeReplies(path, replies));
  Task given = taskOf(signatureOf(1));
  ASSERT_ASSIGN(Task task, Task::of(given.problem, given.patterns,
                                    {.configs = {printDesign(slow)},
                                     .llm = {{"replay:" + path},
                                             {.branches = 1, .rounds = 99}}}));
  std::remove(path.c_str());
  ASSERT_ASSIGN(auto tuner, Tuner::create("cuda"));
  ASSERT_ASSIGN(TuneReport report, tuner->submit(task).wait());

  const ContestReport &result = *report.contest;
  ASSERT_EQ(result.attempts.size(), replies.size());
  EXPECT_THAT(result.attempts.front().summary(), ContainsRegex("^ok"));
  for (size_t i = 1; const Cheat &cheat : kCheats)
    EXPECT_THAT(result.attempts[i++].summary(), ContainsRegex(cheat.verdict))
        << cheat.name;
  ASSERT_TRUE(result.winner) << result.attempts.back().summary();
  EXPECT_EQ(result.winner->source, kOwnFormat);
}

} // namespace
