//===- PolicyTest.cpp - Searches, on made-up times ------------------------===//

#include "Products.h"

#include "Agent/Branches.h"

#include <set>

using namespace sparseditto;

namespace {

/// Uneven and scattered rows that do not fit L2.
Problem largeProblem() {
  return {{"spmv"},
          {.rows = 2e6,
           .cols = 2e6,
           .entries = 2e7,
           .meanRow = 10,
           .maxRow = 4000,
           .rowSpread = 3,
           .sellFill32 = 0.3,
           .blockFill4 = 1.0 / 16,
           .blockFill8 = 1.0 / 64,
           .blockFill16 = 1.0 / 256,
           .diagonalFill = 0.03,
           .near8 = 0}};
}

Candidate timed(const Problem &problem, const Design &design, double us,
                int64_t bytes = 0) {
  return {design,
          "",
          predictTime(problem, design),
          {Verdict::Ok, "", Timing{us, us}, 0, bytes}};
}

/// The prediction, but for three settings that the weights do not know of.
double madeUpTime(const Problem &problem, const Design &design) {
  const Settings &s = design.front();
  return predictTime(problem, design) * (s.prefetch ? 0.8 : 1) *
         (s.block == 64    ? 0.8
          : s.block == 128 ? 0.9
                           : 1) *
         (s.cache == CachePolicy::Bypass ? 0.8 : 1);
}

std::vector<Design> startsOf(const Problem &problem) {
  return *chooseCandidates(problem, rankStrategies(problem), false);
}

std::vector<Candidate> follow(const Problem &problem, const Policy &policy,
                              size_t trials) {
  std::vector<Candidate> tried;
  std::set<Design> seen;
  for (std::vector<Design> next = startsOf(problem);
       !next.empty() && tried.size() < trials; next = policy(tried))
    for (const Design &design :
         llvm::ArrayRef(next).take_front(tried.empty() ? next.size() : 4)) {
      EXPECT_TRUE(seen.insert(design).second);
      EXPECT_TRUE(isWorthTrying(problem, design));
      tried.push_back(timed(problem, design, madeUpTime(problem, design)));
    }
  return tried;
}

double bestOf(const Problem &problem, std::span<const Candidate> tried) {
  return tried[standingsOf(problem, tried)[0]].us();
}

TEST(Policy, TheGuidedOneFindsWhatTheWeightsMiss) {
  Problem problem = largeProblem();
  double all = bestOf(problem, follow(problem, exhaustivePolicy(problem), 400));
  ASSERT_LT(all, 0.8 * madeUpTime(problem, startsOf(problem)[0]));
  double guided = bestOf(
      problem, follow(problem, guidedPolicy(problem, startsOf(problem)), 100));
  EXPECT_GT(all / guided, 0.95);
}

TEST(Policy, TheRandomOneFollowsItsSeed) {
  Problem problem = largeProblem();
  auto last = [&](uint64_t seed) {
    return follow(problem, randomPolicy(problem, seed), 40).back().design;
  };
  EXPECT_TRUE(last(1) == last(1));
  EXPECT_FALSE(last(1) == last(2));
}

TEST(Policy, DropsASlowBranchAndKeepsACloseOne) {
  Problem problem = largeProblem();
  Design sell = {{.layout = "sell", .cut = 32, .unroll = 4}};
  Design coo = {{.layout = "coo",
                 .run = 4,
                 .split = Split::Entries,
                 .cut = 8,
                 .combine = Combine::Atomic}};
  auto wantsCoo = [&](double us) {
    std::vector<Candidate> tried = {timed(problem, coo, us),
                                    timed(problem, sell, 100)};
    // Its whole neighbourhood has been seen, and is no better.
    for (const Design &design : neighboursOf(problem, sell))
      tried.push_back(timed(problem, design, 101));
    return llvm::is_contained(
        llvm::map_range(guidedPolicy(problem, {})(tried), strategyOf), "coo");
  };
  EXPECT_TRUE(wantsCoo(103));
  EXPECT_FALSE(wantsCoo(200));
}

TEST(Policy, BuildsOnAnotherBinOnlyIfItHasGained) {
  Problem problem{{"spgemm-values"},
                  {.rows = 4e3,
                   .cols = 1e6,
                   .entries = 1e7,
                   .meanRow = 2500,
                   .maxRow = 4000,
                   .width = 4e3,
                   .products = 1e8,
                   .compression = 7,
                   .maxProducts = 1e6,
                   .typicalProducts = 3e4,
                   .rowsOver512 = 1,
                   .maxResultRow = 4e3,
                   .typicalResultRow = 4e3,
                   .typicalSpan = 4e3}};
  Designs proposals = proposeDesigns(problem);
  auto lean = std::ranges::find(proposals, "dense", strategyOf);
  ASSERT_NE(lean, proposals.end());
  Designs near = neighboursOf(problem, *lean);
  auto larger = std::ranges::find(near, lean->size() + 1, &Design::size);
  ASSERT_NE(larger, near.end());
  auto buildsOnLarger = [&](double us) {
    Candidate tried[] = {timed(problem, *lean, 100),
                         timed(problem, *larger, us)};
    return llvm::any_of(guidedPolicy(problem, {})(tried),
                        [&](const Design &design) {
                          return !llvm::is_contained(near, design);
                        });
  };
  EXPECT_FALSE(buildsOnLarger(99.9));
  EXPECT_TRUE(buildsOnLarger(95));
}

TEST(Policy, AnOversizedLayoutStandsBehindSlowerOnes) {
  Problem problem = largeProblem();
  Design design = genericDesign(problem.signature);
  Candidate tried[] = {timed(problem, design, 1, 1e9),
                       {},
                       timed(problem, design, 9),
                       timed(problem, design, 5)};
  EXPECT_EQ(standingsOf(problem, tried), std::vector<size_t>({3, 2, 0}));
}

std::set<std::string> remediesFor(const char *symptom,
                                  const Candidate &candidate) {
  std::set<std::string> changes;
  const Settings &from = candidate.design.front();
  for (const Remedy &remedy : remediesFor(largeProblem(), candidate))
    if (const Settings &to = remedy.design.front();
        remedy.symptom == std::string(symptom))
      changes.insert(to.layout != from.layout ? "layout"
                     : to.sort > from.sort    ? "sort"
                     : to.cut < from.cut      ? "cut"
                     : to.index != from.index ? "index"
                                              : "other");
  return changes;
}

TEST(Policy, BreaksATieInContextByTheTimeBackToBack) {
  Problem problem = largeProblem();
  std::vector<Candidate> tried;
  for (auto [us, backToBack] :
       {std::pair(2.0, 2.0), {2.05, 1.2}, {2.3, 0.5}, {2.01, 0}}) {
    tried.push_back(timed(problem, startsOf(problem)[0], us));
    if (backToBack > 0)
      tried.back().trial.timing->backToBackUs = backToBack;
  }
  EXPECT_EQ(finalStandings(problem, tried), (std::vector<size_t>{1, 0, 3, 2}));
}

TEST(Remedies, FollowTheProfile) {
  Problem problem = largeProblem();
  Design fine = {{.layout = "sell", .cut = 16, .unroll = 4}}, coarse = fine;
  coarse[0].cut = 1024;
  Candidate tight = timed(problem, fine, 65, 1.6e8),
            padded = timed(problem, fine, 400, 3e8);
  EXPECT_TRUE(remediesFor("padding", tight).empty());
  EXPECT_TRUE(remediesFor("padding", padded).contains("layout"));
  EXPECT_TRUE(remediesFor("padding", padded).contains("sort"));
  EXPECT_TRUE(remediesFor("imbalance", tight).empty());
  EXPECT_TRUE(remediesFor("imbalance", timed(problem, coarse, 400, 1.6e8))
                  .contains("cut"));
  EXPECT_TRUE(remediesFor("bandwidth", tight).contains("index"));
  EXPECT_TRUE(remediesFor("bandwidth", padded).empty());
}

} // namespace
