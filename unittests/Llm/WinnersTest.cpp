//===- WinnersTest.cpp - Settings, templates and cached winners -----------===//

#include "ScriptedModel.h"
#include "Sources.h"

#include "Agent/FamilySearch.h"
#include "Agent/Llm/Winners.h"
#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Support/Files.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::llm;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
namespace fs = std::filesystem;

namespace {

const char *kFamily =
    "// first\n/* plan\nsettings:\r\n  A = 4 in 1..16 // remark\r\n"
    "  B=64 in {32, 128};\n  require(A * B <= 512)\ncall:\n*/";

TEST(Family, HasMembersThatDifferInTheirNumbers) {
  ASSERT_ASSIGN(SourceFamily family, SourceFamily::of(kFamily));
  EXPECT_EQ(printConstants(family.own), "A = 4, B = 64");
  EXPECT_THAT(family.settings.at(1).values, ElementsAre(32, 64, 128));
  EXPECT_FALSE(family.isTemplate);
  EXPECT_EQ(orAbort(family.member({{"A", 16}, {"B", 32}})),
            replaced(replaced(kFamily, "A = 4", "A = 16"), "B=64", "B=32"));
  EXPECT_TRUE(failsWith(family.member({{"A", 16}, {"B", 64}}),
                        "does not hold for A = 16, B = 64"));
}

TEST(Family, NamesWhatIsWrong) {
  for (auto [line, cause] : {std::pair("block = 1", "in capitals"),
                             {"A = 1 in x", "neither a number"},
                             {"A = 1 in 4..2", "neither a number"},
                             {"A = 1 in 1..2000000000", "64 values"},
                             {"A = 1\nA = 2", "is taken"},
                             {"WIDTH = 1", "is taken"},
                             {"A = 1\nrequire(A > 1)", "does not hold"},
                             {"require(rows)", "only settings"}})
    EXPECT_TRUE(failsWith(
        SourceFamily::of(concat("/* plan\nsettings:\n", line, "\ncall:\n*/")),
        cause))
        << line;
}

TEST(Family, IsSearchedForItsFastestRightMember) {
  size_t trials = 0;
  auto trySource = [&](std::string source) {
    ++trials;
    Constants own = orAbort(SourceFamily::of(source)).own;
    Timing timing{10 + std::abs(double(own["A"]) - 7) + 64 / double(own["B"])};
    return Candidate{.trial = own["B"] == 128
                                  ? Trial{Verdict::Wrong, "it overflows"}
                                  : Trial{Verdict::Ok, "", timing},
                     .source = std::move(source)};
  };
  Candidate best = searchFamily(trySource(kFamily), trySource);
  EXPECT_EQ(best.source, replaced(kFamily, "A = 4", "A = 7"));
  EXPECT_LE(trials, kMostMembers);
  EXPECT_EQ(best.members.front(), "A = 4, B = 64: 14.00 us");
  EXPECT_EQ(best.members.back(), "The fastest has A = 7, B = 64.");

  trials = 0;
  EXPECT_FALSE(
      searchFamily(trySource(replaced(kFamily, "B=64", "B=128")), trySource)
          .isRight());
  EXPECT_EQ(trials, 1U);
}

struct SourceSettings : NeedsNvrtc {};

TEST_F(SourceSettings, ReachTheCodeAndThePlan) {
  std::string source = R"(/* plan
settings:
  BLOCK = 64 in 32, 64
  SORT = 2
bind:
  a = pack(sell, sort = SORT * 32)
call:
  k<<<rows / BLOCK, BLOCK * 2>>>(y) cluster=SORT
*/
#if BLOCK != 64
#error
#endif
extern "C" __global__ void k(int *y) {
#pragma unroll SORT
  for (int i = 0; i < *y; ++i) y[i + 1] = BLOCK;
})";
  ASSERT_ASSIGN(Plan plan, writtenPlan(source, {"spmv"}, {}));
  const auto &k = std::get<LaunchStep>(plan.tuned.onCall.at(0));
  EXPECT_EQ(std::tie(k.gridX, k.block, k.cluster),
            std::tuple("rows / 64", 128, 2));
  EXPECT_EQ(plan.tuned.packers.at(0).parameters.at("sort"), 64);
  EXPECT_TRUE(failsWith(
      writtenPlan(replaced(source, "= 64", "= 32"), {"spmv"}, {}), "#error"));
}

class Wins : public NeedsNvrtc {
protected:
  Wins() {
    setenv("SPARSEDITTO_TUNING_CACHE", (folder / "tuning").c_str(), 1);
    setenv("SPARSEDITTO_TEMPLATES", (folder / "templates").c_str(), 1);
  }
  ~Wins() override {
    unsetenv("SPARSEDITTO_TUNING_CACHE");
    unsetenv("SPARSEDITTO_TEMPLATES");
    fs::remove_all(folder);
  }

  Task taskOf(int rows, const Signature &signature = {"spmv"}) {
    CsrMatrix matrix = bandedMatrix(rows, rows);
    Task task{{signature, analyze(matrix)}, patternsOf(signature, matrix)};
    task.cache = true;
    task.search.progress = [this](const std::string &line) { said += line; };
    return task;
  }
  /// Returns the origins of those that took part.
  static std::vector<std::string> hold(const Task &task,
                                       const std::string &winner = "") {
    Winners winners(task);
    std::vector<Attempt> earlier = winners.recall();
    ContestReport contest;
    if (!winner.empty())
      contest.winner = {{.config = nameSource(winner),
                         .trial = {Verdict::Ok, "", Timing{1}},
                         .source = winner},
                        Outcome::Ok,
                        kCoder};
    winners.remember(contest, earlier);
    std::vector<std::string> origins;
    for (const Attempt &attempt : earlier)
      origins.push_back(attempt.origin);
    return origins;
  }

  fs::path folder = concat(testing::TempDir(), "wins-", getpid());
  std::string general = exampleSource("spmv"),
              special = replaced(general, "any pattern\n", ""), said;
};

TEST_F(Wins, ComeBackForTheirOwnTask) {
  EXPECT_THAT(hold(taskOf(100), special), IsEmpty());
  Task again = taskOf(100), other = taskOf(101), uncached = taskOf(100);
  EXPECT_EQ(Winners(again).recall().at(0).source, special);
  EXPECT_THAT(hold(again), ElementsAre("cache"));
  // Also after a race that it has lost.
  EXPECT_THAT(hold(again), ElementsAre("cache"));
  EXPECT_THAT(hold(other), IsEmpty());
  uncached.cache = false;
  EXPECT_THAT(hold(uncached), IsEmpty());
  EXPECT_EQ(said, "");
}

TEST_F(Wins, AreNotMergedFromAnotherCacheIfTheyHoldCode) {
  hold(taskOf(100), special);
  ASSERT_ASSIGN(
      auto merged,
      TuningCache(folder / "other", 1 << 20).merge(folder / "tuning"));
  EXPECT_EQ(merged.added, 0);
  EXPECT_EQ(merged.skipped.size(), 1U);
}

TEST_F(Wins, ForAnyPatternMeetEachSimilarMatrixOnce) {
  hold(taskOf(100), general);
  EXPECT_THAT(hold(taskOf(100)), ElementsAre("cache"));
  Task similar = taskOf(300), exact = taskOf(200);
  EXPECT_EQ(Winners(similar).recall().at(0).source, general);
  EXPECT_THAT(hold(similar), ElementsAre("template"));
  EXPECT_THAT(hold(similar), IsEmpty());
  EXPECT_THAT(hold(taskOf(20000)), IsEmpty());
  EXPECT_THAT(hold(taskOf(200, {"spmv", ElementType::F64})), IsEmpty());
  exact.problem.deterministic = true;
  EXPECT_THAT(hold(exact), IsEmpty());
}

TEST_F(Wins, OpenATemplateOfVersion1) {
  fs::create_directories(folder / "templates");
  ASSERT_OK(writeFile(
      folder / "templates/stored.cu",
      {R"(// sparseditto-template {"cols":100,"form":"f32","max_row":8,)"
       R"("mean_row":5.5,"op":"spmv","rows":100,"tile_reuse":4.25,)"
       R"("version":1,"width":1})",
       "\n", general}));
  Task task = taskOf(100);
  EXPECT_EQ(Winners(task).recall().at(0).source, general);
}

TEST_F(Wins, SurviveAnEditorAndStrayFiles) {
  hold(taskOf(100), general);
  fs::path file = fs::directory_iterator(folder / "templates")->path();
  ASSERT_ASSIGN(std::string text, readFile(file));
  ASSERT_OK(writeFile(
      file, {"\xef\xbb\xbf", llvm::join(llvm::split(text, '\n'), "\r\n")}));
  ASSERT_OK(writeFile(folder / "templates/notes.cu", {"hello"}));
  ASSERT_OK(writeFile(folder / "templates/later.cu",
                      {replaced(text, "\"version\":1", "\"version\":2")}));
  Task task = taskOf(200);
  std::vector<Attempt> found = Winners(task).recall();
  ASSERT_EQ(found.size(), 1U);
  EXPECT_TRUE(
      succeeds(passGate(found[0].source, {"spmv"}, *task.patterns.matrix)));
  EXPECT_THAT(said,
              testing::AllOf(HasSubstr("notes.cu' is left out: its first line"),
                             HasSubstr("it has version 2")));
}

} // namespace
