//===- TuningCacheTest.cpp - What the tuning cache answers ----------------===//

#include "TestSupport.h"

#include "sparseditto/Agent/TuningCache.h"

#include <filesystem>
#include <fstream>
#include <set>
#include <thread>
#include <unistd.h>

using namespace sparseditto;
namespace fs = std::filesystem;

namespace {

class Cache : public testing::Test {
protected:
  void SetUp() override {
    problem.target.name = "Some GPU";
    problem.target.emulated = false;
    report.device = problem.target;
    report.best = {designs[0], printDesign(designs[0]), 3,
                   Trial{Verdict::Ok, "", Timing{1.1, 2.5}, 0.25, 1LL << 40}};
    report.candidates = {report.best, report.best};
    report.candidates[1].trial = {Verdict::Timeout, "it hung"};
    report.baseline = Baseline{"csr alg2", {4, 5}, 6};
  }
  void TearDown() override { fs::remove_all(folder); }

  CacheKey task() const {
    return {problem, {std::make_shared<CsrPattern>(pattern)}, designs};
  }
  int64_t fileCount() const {
    return std::distance(fs::directory_iterator(folder), {});
  }

  fs::path folder = concat(testing::TempDir(), "tuning-cache-", getpid());
  TuningCache cache{folder, 1 << 20};
  Problem problem{{"spmv"}, {}};
  CsrPattern pattern{2, 3, {0, 1, 2}, {0, 2}};
  std::vector<Design> designs = {genericDesign({"spmv"})};
  TuneReport report;
};

TEST_F(Cache, ReadsEntriesFromBeforeClocksAndFloors) {
  CacheEntry entry{.report = report};
  std::string body =
      llvm::StringRef(serializeEntry(entry)).split('\n').second.str();
  for (std::string_view field : {R"("clocks":null,)", R"("floor_us":null,)"}) {
    ASSERT_NE(body.find(field), std::string::npos);
    for (size_t at; (at = body.find(field)) != std::string::npos;)
      body.erase(at, field.size());
  }
  ASSERT_ASSIGN(entry,
                parseEntry(concat("SDITTUNE 1 ", hashOf(body), "\n", body)));
  EXPECT_EQ(entry.report.best.us(), 1.1);
  EXPECT_FALSE(entry.report.floorUs);
}

TEST_F(Cache, KeepsMeasurements) {
  EXPECT_FALSE(cache.find(task(), 1));
  ASSERT_OK(cache.store(task(), 1, report));
  std::optional<TuneReport> found = cache.find(task(), 1);
  ASSERT_TRUE(found && found->best.trial.timing && found->baseline);
  EXPECT_TRUE(found->cached);
  EXPECT_EQ(found->best.design, designs[0]);
  EXPECT_EQ(found->best.us(), 1.1);
  EXPECT_EQ(found->best.trial.layoutBytes, 1LL << 40);
  EXPECT_EQ(found->baseline->defaultUs, 6);
  ASSERT_EQ(found->candidates.size(), 2U);
  EXPECT_EQ(found->candidates[1].trial.verdict, Verdict::Timeout);
  EXPECT_FALSE(found->candidates[1].trial.timing);
}

TEST_F(Cache, EveryPartOfTheTaskChangesTheKey) {
  std::set<std::string> keys = {task().key};
  for (const auto &change : std::vector<std::function<void()>>{
           [&] { pattern.colIdx[1] = 1; }, [&] { pattern.rowPtr[1] = 2; },
           [&] { ++pattern.cols; }, [&] { problem.signature.op = "spmm"; },
           [&] { problem.signature.width = 8; },
           [&] { problem.signature.type = ElementType::F64; },
           [&] { problem.signature.maxWorkspace = 1000; },
           [&] { problem.deterministic = true; },
           [&] { problem.target.name = "Another GPU"; },
           [&] { problem.target.multiprocessors = 16; },
           [&] { problem.target.emulated = true; },
           [&] { designs[0][0].block *= 2; }}) {
    change();
    EXPECT_TRUE(keys.insert(task().key).second) << "change " << keys.size();
  }
  for (int column : {0, 1}) {
    CsrPattern rhs{1, 2, {0, 1}, {column}};
    EXPECT_TRUE(keys.insert(CacheKey(problem,
                                     {std::make_shared<CsrPattern>(pattern),
                                      std::make_shared<CsrPattern>(rhs)},
                                     designs)
                                .key)
                    .second);
  }
}

TEST_F(Cache, AnswersOnlyForBudgetsThatItCovers) {
  struct Row {
    double stored, wanted;
    bool answers;
  };
  for (Row row : {Row{2, 2, true},
                  {2, 0, true},
                  {2, 2.5, false},
                  {0, -1, false},
                  {7, -1, false},
                  {8, -1, true},
                  {-1, -1, true},
                  {-1, 1, true},
                  {-1, 2, false}}) {
    ASSERT_OK(cache.clear());
    ASSERT_OK(cache.store(task(), row.stored, report));
    EXPECT_EQ(cache.find(task(), row.wanted).has_value(), row.answers)
        << row.stored << " for " << row.wanted;
  }
}

TEST_F(Cache, TheLongestSearchAnswers) {
  for (double budget : {30, 2}) {
    report.best.trial.timing->us = 60 / budget;
    ASSERT_OK(cache.store(task(), budget, report));
  }
  EXPECT_EQ(cache.find(task(), 1).value().best.us(), 2);
}

TEST_F(Cache, OtherKernelsThanThoseCheckedAreAMiss) {
  report.best.design[0].unroll = 2;
  ASSERT_OK(cache.store(task(), 1, report));
  EXPECT_EQ(cache.list().size(), 1U);
  EXPECT_FALSE(cache.find(task(), 1));
}

TEST_F(Cache, DropsTheLeastRecentlyUsedAndWhatKillsLeft) {
  ASSERT_OK(cache.store(task(), 1, report));
  CacheKey first = task();
  fs::path file = fs::directory_iterator(folder)->path();
  TuningCache small(folder, int64_t(fs::file_size(file)) * 5 / 2);
  ++pattern.cols;
  CacheKey second = task();
  ASSERT_OK(small.store(second, 1, report));
  std::ofstream(file.string() + ".tmp1-0") << "SDIT";
  std::ofstream(folder / "notes.tuning") << "not an entry";
  for (const auto &entry : fs::directory_iterator(folder))
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(2));
  EXPECT_TRUE(small.find(first, 1));
  ++pattern.cols;
  ASSERT_OK(small.store(task(), 1, report));
  EXPECT_TRUE(small.find(first, 1));
  EXPECT_FALSE(small.find(second, 1));
  EXPECT_EQ(fileCount(), 3);
  ASSERT_OK(small.clear());
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Cache, ConcurrentWritersNeverHideAnEntry) {
  std::vector<std::jthread> writers;
  for (int i = 0; i < 4; ++i)
    writers.emplace_back([&] {
      for (int turn = 0; turn < 3; ++turn) {
        ASSERT_OK(cache.store(task(), 1, report));
        EXPECT_TRUE(cache.find(task(), 1));
      }
    });
  writers.clear();
  EXPECT_EQ(fileCount(), 1);
}

} // namespace
