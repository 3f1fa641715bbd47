//===- LoopTest.cpp - The loop, its prompts and its rewards ---------------===//

#include "ScriptedModel.h"
#include "TestSupport.h"

#include "Agent/Llm/Json.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/ADT/StringExtras.h"

#include <gmock/gmock.h>

#include <thread>
#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::llm;
using testing::AllOf;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace {

const Design kBuiltIn = {{.team = 8}};
constexpr double kBuiltInUs = 100;

Problem sampleProblem() {
  return Problem{{"spmv"}, {.rows = 1e6, .cols = 1e6, .entries = 11e6}};
}

/// A design takes as long as its block is large, and a source as long as the
/// number that it ends in. 0 is wrong, -1 hangs, and -2 is interrupted.
Candidate madeUpTrial(Candidate candidate) {
  const std::string &source = candidate.source;
  double us = source.empty() ? candidate.design[0].block
                             : std::stod(source.substr(source.rfind(' ')));
  candidate.trial =
      us > 0    ? Trial{Verdict::Ok, "", Timing{us}}
      : us == 0 ? Trial{Verdict::Wrong, "7 elements are wrong"}
                : Trial{Verdict::Timeout,
                        us == -1 ? "no result within 30 s" : kInterrupted};
  return candidate;
}

std::string kernel(int us) { return concat("__global__ ", us, "\n"); }
Reply code(int us) {
  return {concat("Idea ", us, "\n```\n", kernel(us), "```")};
}

class LoopTest : public testing::Test {
protected:
  std::string run(const LoopOptions &options) { return run(options, model); }
  std::string run(const LoopOptions &options, Model &asked) {
    auto proposer = modelProposer(asked, options, task, {&kBuiltIn, 1});
    std::vector<Candidate> tried, wanted;
    while (!(wanted = proposer->propose(tried)).empty())
      for (const Candidate &candidate : wanted)
        if (Candidate own = madeUpTrial(candidate);
            own.trial.message != kInterrupted)
          tried.push_back(own);
    result = proposer->finish();
    std::string outcomes;
    for (const Attempt &attempt : result.attempts)
      outcomes += concat(nameOf(attempt.outcome), " ");
    return outcomes;
  }

  Attempt attemptOf(int us) {
    return assess(task, madeUpTrial({.source = kernel(us)}));
  }
  const Attempt *winnerOf(std::span<Attempt> attempts) {
    auto repeat = [&](const Candidate &own) {
      return repeats.contains(own.source) ? repeats[own.source] : own.trial;
    };
    return findWinner(repeat, attemptOf(100), attempts);
  }

  ScriptedModel model;
  Briefing task{sampleProblem(),
                {"csr"},
                {{printDesign(kBuiltIn), kBuiltInUs}},
                {},
                Trial{Verdict::Ok, "", Timing{kBuiltInUs}},
                ok()};
  std::map<std::string, Trial> repeats;
  Consultation result;
};

/// A source of some lines. Those of another `idea` have none in common.
std::string program(const char *idea, int us) {
  return concat("/* plan\n", idea, "*/\n", idea, "1\n", idea, "2\n", idea,
                "3\n", kernel(us));
}
Reply edit(int from, int to, const char *label = "edit") {
  return {concat("To ", to, "\n```", label, "\n<<<<<<< SEARCH\n", kernel(from),
                 "=======\n", kernel(to), ">>>>>>> REPLACE\n```")};
}

class Tree : public LoopTest {
protected:
  Tree() {
    task.sourceOf = [](const Design &design) {
      return design == kBuiltIn ? program("built-in", 100)
                                : program("planned", design[0].block);
    };
  }
  std::vector<int> bases() const {
    std::vector<int> all;
    for (const Request &request : model.requests)
      if (request.schema.empty())
        all.push_back(request.base);
    return all;
  }
};

TEST_F(Tree, SpendsThePapersBudgetInRounds) {
  model.planner = {proposeBlocks({128, 512, 1024})};
  model.coder.assign(99, {"No idea."});
  run({});
  EXPECT_EQ(result.usage.requests, 1 + 25);
  EXPECT_EQ(result.stopped, "");
  EXPECT_THAT(model.rounds, ElementsAre(1, 1, 3, 3, 3, 3, 3, 3, 3, 3));
  // The winner comes first, and a branch that is ten times slower gets no turn.
  EXPECT_EQ(bases().front(), kBuiltInSource);
  EXPECT_GT(llvm::count(bases(), kBuiltInSource), llvm::count(bases(), -2));
  EXPECT_GT(llvm::count(bases(), -2), 0);
  EXPECT_EQ(llvm::count(bases(), -4), 0);
}

TEST_F(Tree, StartsAllRequestsAlike) {
  model.planner = {proposeBlocks({128, 512})};
  model.coder = {edit(100, 90), proposeBlocks({64}), code(0), code(70),
                 code(60)};
  run({.branches = 2});
  const Request &first = model.requests.at(1);
  EXPECT_THAT(first.user.substr(first.sharedBytes),
              HasSubstr(program("built-in", 100)));
  EXPECT_THAT(first.user.substr(0, first.sharedBytes),
              HasSubstr("takes 100.00 us"));
  std::set<std::string> prompts;
  for (const Request &request : llvm::drop_begin(model.requests)) {
    EXPECT_EQ(request.system, first.system);
    EXPECT_EQ(request.user.substr(0, request.sharedBytes),
              first.user.substr(0, first.sharedBytes));
    EXPECT_TRUE(prompts.insert(request.user).second);
  }
}

TEST_F(Tree, BuildsOnWhatIsFaster) {
  model.planner = {proposeBlocks({1024})};
  model.coder = {edit(100, 90), edit(90, 95),          edit(100, 1),
                 edit(90, 0),   edit(0, 80, "edit 5"), edit(80, 70, "edit 9")};
  EXPECT_EQ(run({.branches = 1}), "ok ok ok misplaced wrong ok misplaced ");
  EXPECT_THAT(bases(), ElementsAre(0, 2, 2, 2, 2, 6, 6));
  EXPECT_EQ(result.attempts.at(5).source, program("built-in", 80));
  EXPECT_THAT(model.requests.at(4).user,
              HasSubstr("edit 1 fits nowhere in the source: __global__ 100"));
  EXPECT_THAT(model.requests.back().user, HasSubstr("there is no source 9"));
}

TEST_F(Tree, KeepsASlowerIdeaAliveAndFollowsItsGains) {
  model.planner = {proposeBlocks({1024})};
  model.coder = {
      {program("another", 110)}, edit(110, 102), {"No idea."}, {"None."}};
  run({.branches = 1});
  // It keeps the turn while it gains, though the built-in one is still faster.
  EXPECT_THAT(bases(), ElementsAre(0, 2, 3, 3, 0));
}

TEST_F(Tree, GivesAnswersToEveryLaterTurn) {
  task.answer = [](const std::string &question) {
    return "of " + question + ": 42\n";
  };
  model.planner = {proposeBlocks({1024})};
  model.coder = {{"```ask\nrows\n```"},
                 {edit(100, 90).text + "\n```ask\ngaps\n```"}};
  EXPECT_EQ(run({.branches = 1}), "ok asked ok ");
  EXPECT_THAT(model.requests.back().user,
              HasSubstr("of rows: 42\nof gaps: 42\n"));
}

TEST_F(Tree, LeavesOutTheLaterKernelsOfALongSource) {
  std::string first = "extern \"C\" __global__ void\nfirst() {" +
                      std::string(40'000, 'a') + "}\n",
              second = "extern \"C\" __global__ void\nsecond(int n) {" +
                       std::string(40'000, 'b') + "}\n";
  task.sourceOf = [&](const Design &) {
    return "/* plan\n*/\n" + first + second;
  };
  model.planner = {proposeBlocks({1024})};
  model.coder = {{"```ask\nkernel second\n```"}};
  run({.branches = 1});
  EXPECT_THAT(
      model.requests.at(1).user,
      AllOf(HasSubstr(first), HasSubstr("second(int n) { /* Left out")));
  EXPECT_THAT(model.requests.at(2).user, HasSubstr(second));
}

TEST_F(Tree, LendsThePlanToKernelsThatLackOne) {
  model.planner = {proposeBlocks({1024})};
  model.coder = {code(50)};
  run({.branches = 1});
  EXPECT_EQ(result.attempts.back().source,
            "/* plan\nbuilt-in*/\n" + kernel(50));
}

TEST_F(Tree, IsReplayedWithTheSameEditsWhateverTheTimes) {
  std::string path = concat(testing::TempDir(), "tree-", getpid());
  auto scripted = std::make_unique<ScriptedModel>();
  scripted->planner = {proposeBlocks({1024})};
  scripted->coder = {edit(100, 90), edit(90, 80)};
  ASSERT_ASSIGN(auto recorder,
                record(std::move(scripted), {.transcript = path}));
  EXPECT_EQ(run({.branches = 1}, *recorder), "ok ok ok ");
  // Now no edit is faster, so every prompt shows the built-in source.
  task.reference->timing->us = 10;
  ASSERT_ASSIGN(auto player, replay(path));
  EXPECT_EQ(run({.branches = 1}, *player), "ok ok ok ");
  EXPECT_EQ(result.attempts.back().source, program("built-in", 80));
  std::remove(path.c_str());
}

TEST_F(LoopTest, CountsFailuresByKindAndTellsTheModel) {
  model.planner = {{"Hello."},
                   {"{", Stop::Truncated},
                   {"", Stop::Refused},
                   proposeBlocks({48}),
                   proposeBlocks({256})};
  model.coder = {code(0), code(0)};
  EXPECT_EQ(run({.branches = 1}),
            "unreadable truncated refused illegal repeated wrong repeated ");
  EXPECT_THAT(
      model.requests.at(4).user,
      HasSubstr("block = 48 is not supported; expected a power of two"));
  EXPECT_THAT(model.requests.at(6).user, HasSubstr("7 elements are wrong"));
  EXPECT_EQ(result.stopped, "the script has ended");
  EXPECT_EQ(model.requests.size(), 8U);
}

TEST_F(LoopTest, GoesOnAfterAKernelThatHangs) {
  model.planner = {proposeBlocks({128})};
  model.coder = {code(-1), code(50)};
  EXPECT_EQ(run({.branches = 1}), "ok timeout ok ");
  EXPECT_THAT(model.requests.at(2).user, HasSubstr("no result within 30 s"));
}

TEST_F(Tree, QuotesOnlyTheBestAndTheLastTurn) {
  model.planner = {proposeBlocks({1024})};
  model.coder = {edit(100, 90), edit(90, 50), edit(50, 80), edit(50, 70)};
  run({.branches = 1});
  EXPECT_THAT(model.requests.back().user,
              AllOf(HasSubstr("2. To 90 -> ok, 90.00 us, speed-up 1.11\n"),
                    HasSubstr(kernel(50)), HasSubstr(kernel(70)),
                    Not(HasSubstr(kernel(90))), Not(HasSubstr(kernel(80)))));
  for (const Request &request : model.requests)
    EXPECT_THAT(request.system + request.user, Not(HasSubstr("{{")));
}

TEST_F(LoopTest, AsksForTuplesWhereSourcesCannotRun) {
  task.admitsSource = fail("no NVRTC");
  model.planner = {proposeBlocks({128}), proposeBlocks({64}),
                   proposeBlocks({32})};
  EXPECT_EQ(run({.branches = 1, .rounds = 1}), "ok ok ok ");
  EXPECT_THAT(model.requests.back().user, HasSubstr("takes 64.00 us"));
}

TEST_F(LoopTest, AWinnerMustBeRightAndFasterAgain) {
  std::vector<Attempt> attempts;
  for (int us : {0, 10, 20, 30, 200})
    attempts.push_back(attemptOf(us));
  repeats = {{kernel(10), {Verdict::Wrong}},
             {kernel(20), {Verdict::Ok, "", Timing{99}}}};
  EXPECT_EQ(winnerOf(attempts), &attempts[3]);
  EXPECT_EQ(attempts[1].outcome, Outcome::Wrong);
  attempts.erase(attempts.begin() + 3);
  EXPECT_EQ(winnerOf(attempts), nullptr);
}

TEST_F(LoopTest, AnInterruptKeepsTheFinishedAttempts) {
  model.planner = {proposeBlocks({128})};
  model.coder = {code(50), code(-2), code(10)};
  EXPECT_EQ(run({.branches = 1}), "ok ok ");
  EXPECT_EQ(result.stopped, kInterrupted);
  EXPECT_EQ(result.trajectories.at(1).size(), 1U);
  repeats = {{kernel(50), {Verdict::Timeout, kInterrupted}}};
  EXPECT_EQ(winnerOf(result.attempts), &result.attempts[1]);
}

TEST_F(Tree, WritesScoresAndDiscountedReturns) {
  model.planner = {proposeBlocks({1024})};
  model.coder = {edit(100, 0), edit(100, 50), edit(50, 200)};
  run({.branches = 1});
  std::string path = concat(testing::TempDir(), "turns-", getpid());
  auto numbers = [&](const char *key) {
    std::vector<double> column;
    auto lines =
        parseJsonLines(path, *readFile(path), {"sparseditto-trajectory"}, 1);
    for (const json::Object &line : *lines)
      column.push_back(line.getNumber(key).value());
    return column;
  };
  ASSERT_ASSIGN(TrajectoryFile file, TrajectoryFile::open(path, "a task"));
  ASSERT_OK(file.add(result.trajectories.at(1)));
  EXPECT_THAT(numbers("score"), ElementsAre(0, DoubleEq(2.3), DoubleEq(0.8)));
  EXPECT_THAT(numbers("return"),
              ElementsAre(DoubleEq(0.4 * 2.3 + 0.16 * 0.8),
                          DoubleEq(2.3 + 0.4 * 0.8), DoubleEq(0.8)));

  // Another program's turns come one process at a time.
  for (const char *task : {"a task", "another", "a task"}) {
    ASSERT_ASSIGN(file, TrajectoryFile::open(path, task));
    ASSERT_OK(file.add({{.origin = kExternal, .verdict = "{}", .score = 1}}));
  }
  EXPECT_EQ(file.externalTurns().size(), 2U);
  EXPECT_THAT(numbers("trajectory"), ElementsAre(1, 1, 1, 2, 3, 2));
  EXPECT_THAT(numbers("turn"), ElementsAre(1, 2, 3, 1, 1, 2));
  EXPECT_DOUBLE_EQ(numbers("return").at(3), 1.4);

  ASSERT_OK(writeFile(path, {"{}"}));
  EXPECT_TRUE(failsWith(TrajectoryFile::open(path, ""), "expected the format"));
  std::remove(path.c_str());
}

TEST(TrajectoryFile, LosesNoTurnOfOtherWriters) {
  constexpr int kWriters = 4, kTurns = 25;
  std::string path = concat(testing::TempDir(), "shared-turns-", getpid());
  ASSERT_ASSIGN(TrajectoryFile file, TrajectoryFile::open(path, "a task"));
  std::array<std::thread, kWriters> writers;
  for (std::thread &writer : writers)
    writer = std::thread([file]() mutable {
      for (int i = 0; i < kTurns; ++i)
        ASSERT_OK(file.add({{.origin = kExternal, .verdict = "{}"}}));
    });
  for (std::thread &writer : writers)
    writer.join();
  ASSERT_ASSIGN(file, TrajectoryFile::open(path, "a task"));
  EXPECT_EQ(std::ssize(file.externalTurns()), kWriters * kTurns);
  std::remove(path.c_str());
}

TEST(Schema, HasTheDialectsFieldsAndLegalValues) {
  std::string schema = plannerSchema(2, 3, 4);
  for (const char *piece :
       {R"("enum":["block_rows"])", R"("enum":["upto"])",
        R"("enum":["i32","i16","delta16","delta8","diagonal","gap8"])",
        R"("enum":[32,64,128,256,512,1024])", R"("enum":[0,1,2,3,4,5,6,7])"})
    EXPECT_THAT(schema, HasSubstr(piece));
  // OpenAI's limit on the values of all enums.
  int values = 0;
  for (llvm::StringRef list : llvm::drop_begin(llvm::split(schema, "\"enum\"")))
    values += 1 + int(list.split(']').first.count(','));
  EXPECT_LT(values, 1000);
  EXPECT_THAT(describeSettings(),
              HasSubstr("- `order`: order of the rows (natural, clustered); "
                        "default natural\n"));
}

TEST(Schema, ChangesReachEveryPart) {
  Settings sell{.layout = "sell", .cut = 8}, first = sell, second = sell;
  first.upto = 64;
  second.index = IndexCode::Delta16;
  second.prefetch = true;
  ASSERT_ASSIGN(std::string text,
                applyChanges(printDesign({sell}), {{1, "index", "delta16"},
                                                   {1, "prefetch", "true"},
                                                   {0, "upto", "64"}}));
  EXPECT_EQ(text, printDesign({first, second}));
  EXPECT_EQ(*applyChanges(text, {}), text);
  EXPECT_TRUE(
      failsWith(applyChanges(text, {{3, "cut", "1"}}), "expected 0 to 2"));
  EXPECT_TRUE(
      failsWith(applyChanges(text, {{0, "size", "1"}}), "no field 'size'"));
}

std::string adviceOn(Profile profile) {
  return assess({sampleProblem()},
                {.trial = {Verdict::Ok, "", Timing{100}}, .profile = profile})
      .feedback();
}

TEST(Advice, NamesTheFloorAndTheLimit) {
  // The sample moves 100 MB.
  EXPECT_THAT(adviceOn({1.25e6, {}, Counters{1e8}}),
              AllOf(HasSubstr("times the floor of 80.00 us"),
                    HasSubstr("DRAM is the limit")));
  EXPECT_THAT(adviceOn({4e6, {}, Counters{2e8, 9e8}}),
              AllOf(HasSubstr("4.0 times"), HasSubstr("more than once"),
                    HasSubstr("read again from L2")));
  EXPECT_THAT(adviceOn({4e6, {}, Counters{.occupancy = 10}}),
              HasSubstr("Few warps"));
  EXPECT_THAT(adviceOn({0, {{"k", 128, 255, 24}}, {}, "not permitted"}),
              AllOf(HasSubstr("no counters (not permitted)"),
                    HasSubstr("255 registers"), HasSubstr("24 bytes of slow")));
}

} // namespace
