//===- LearningTest.cpp - Records, training and weights -------------------===//

#include "Products.h"

#include "sparseditto/Agent/Records.h"
#include "sparseditto/Support/Files.h"

#include <cmath>
#include <unistd.h>

using namespace sparseditto;

namespace {

Problem problemWith(double rowSpread, double entries, Weights weights = {}) {
  Features f{.rows = entries / 8,
             .cols = entries / 8,
             .entries = entries,
             .meanRow = 8,
             .maxRow = 20,
             .rowSpread = rowSpread};
  return {{"spmv"},
          f,
          {.name = "Some GPU", .emulated = false},
          false,
          std::move(weights)};
}

/// A made-up GPU, on which coo wins for uneven rows and csr for even ones, and
/// blocks of 128 threads are best.
double madeUpTime(const Problem &problem, const Design &design) {
  std::string_view winner = problem.features.rowSpread > 1 ? "coo" : "csr";
  return (1 + problem.features.entries / 1e5) *
         (strategyOf(design) == winner ? 1 : 1.5) *
         (design.front().block == 128 ? 1 : 1.2);
}

std::vector<TuningRecord> madeUpRecords(int count) {
  std::vector<TuningRecord> records;
  std::mt19937 random(1);
  for (int i = 0; i < count; ++i) {
    Problem problem =
        problemWith(2.0 * i / count, 8e4 * double(1 + random() % 9));
    TuningRecord &record =
        records.emplace_back(TuningRecord{concat("m", i), problem});
    for (Design design : sampleDesigns(problem, i)) {
      design.front().block = random() % 2 ? 128 : 256;
      if (checkDesign(design, problem.signature, problem.target))
        record.times.emplace_back(design, madeUpTime(problem, design));
    }
  }
  return records;
}

const Weights &madeUpWeights() {
  static const Weights weights = Weights::train(madeUpRecords(60), 1);
  return weights;
}

TEST(Training, LearnsWhatDecidesOnAnotherGpu) {
  for (auto [spread, winner] : {std::pair(0.31, "csr"), {1.71, "coo"}}) {
    Problem problem = problemWith(spread, 333e3, madeUpWeights());
    std::vector<std::string> ranking = rankStrategies(problem);
    EXPECT_EQ(ranking[0], winner);
    ASSERT_ASSIGN(std::vector<Design> designs,
                  chooseCandidates(problem, ranking, false));
    EXPECT_EQ(strategyOf(designs[0]), winner);
    EXPECT_EQ(designs[0].front().block, 128);
    EXPECT_NEAR(predictTime(problem, designs[0]) /
                    madeUpTime(problem, designs[0]),
                1, 0.2);
  }
}

TEST(Training, NamesTheFeatureThatDecides) {
  std::vector<RankingExample> examples;
  for (const TuningRecord &record : madeUpRecords(60))
    examples.push_back(rankingExampleOf(record));
  const EnergyModel &model = madeUpWeights().ranking("spmv");
  std::vector<double> shares = featureImportance(model, examples);
  size_t strongest = std::ranges::max_element(shares) - shares.begin();
  EXPECT_STREQ(featureTable()[strongest].name, "row_spread");
  EXPECT_GT(
      model.contributions("coo", problemWith(0.2, 1e5).features)[strongest], 0);
  EXPECT_LT(
      model.contributions("coo", problemWith(1.8, 1e5).features)[strongest], 0);
  EXPECT_EQ(model.energy("quantum", {}), INFINITY);
}

TEST(Training, DependsOnlyOnRecordsAndSeed) {
  std::vector<TuningRecord> records = madeUpRecords(8);
  std::string text = Weights::train(records, 5).print();
  EXPECT_TRUE(Weights::train(records, 5).print() == text);
  EXPECT_FALSE(Weights::train(records, 6).print() == text);
}

TEST(Weights, AreParsedAsTheyWerePrinted) {
  ASSERT_ASSIGN(Weights parsed, Weights::parse(madeUpWeights().print()));
  EXPECT_TRUE(parsed.print() == madeUpWeights().print());
  EXPECT_EQ(parsed.origin("spmv"), "60 searches on Some GPU");
  Problem before = problemWith(0.7, 2e5, madeUpWeights()),
          after = problemWith(0.7, 2e5, parsed);
  for (const Design &design : proposeDesigns(before))
    EXPECT_NEAR(predictTime(after, design) / predictTime(before, design), 1,
                1e-4);
}

TEST(Weights, TheShippedOnesAnswerForOtherOperators) {
  for (const char *op : {"spmm", "spgemm", "spgemm-values"}) {
    EXPECT_EQ(madeUpWeights().origin(op), Weights().origin(op));
    EXPECT_GE(Weights().ranking(op).strategies.size(), 6U);
  }
}

constexpr const char *kVersion1 =
    R"({"sparseditto_weights": 1, "operators": {"spmv": {
  "devices": "Old GPU", "searches": 2, "knots": {"max_row": [0.99, 99.99]},
  "strategies": {"csr": {"bias": -1, "heights": {"max_row": [0, 4]}}},
  "traits": "rows first.block", "trees": [[[1, 128], 0, 6931]]}}})";

TEST(Weights, Version1KeepsItsMeaning) {
  ASSERT_ASSIGN(Weights weights, Weights::parse(kVersion1));
  EXPECT_NEAR(weights.ranking("spmv").energy("csr", {.maxRow = 9.99}), 1, 1e-9);
  EXPECT_EQ(weights.ranking("spmv").energy("csr", {.maxRow = 1e6}), 3);
  Problem problem = problemWith(0, 8e5, weights);
  EXPECT_NEAR(predictTime(problem, {{.block = 128}}), 6.162, 1e-3);
  EXPECT_NEAR(predictTime(problem, {{.block = 256}}) /
                  predictTime(problem, {{.block = 128}}),
              2, 1e-3);
}

TEST(Weights, Version1KeepsItsFormulaForProducts) {
  Features f{.rows = 1e5,
             .cols = 1e5,
             .entries = 1e6,
             .meanRow = 10,
             .maxRow = 200,
             .width = 1e5,
             .products = 2e7,
             .compression = 2,
             .maxProducts = 9000,
             .typicalProducts = 300,
             .maxResultRow = 3000,
             .typicalResultRow = 150,
             .typicalSpan = 5e4};
  for (auto [op, us] :
       {std::pair("spgemm", 1105.4), {"spgemm-values", 533.1}}) {
    ASSERT_ASSIGN(Weights weights,
                  Weights::parse(concat(
                      R"({"sparseditto_weights": 1, "operators": {")", op,
                      R"(": {"devices": "Old GPU", "searches": 2, "knots": {},
  "strategies": {}, "traits": "rows", "trees": []}}})")));
    Problem problem{{op}, f, {}, false, weights};
    EXPECT_NEAR(predictTime(problem, genericDesign({op})), us, 0.1);
  }
}

TEST(Weights, NameTheirDamage) {
  for (auto [from, to, message] :
       {std::tuple("weights\": 1", "weights\": 2", "format version 2"),
        {"sparseditto_", "", "not SparseDitto's weights"},
        {"]]}}}", "]]", "not SparseDitto's weights"},
        {"spmv", "spmx", "spmx: these are not the weights of an operator"},
        {"max_row", "mass", "unknown feature 'mass'"},
        {"0.99,", "200,", "knots must rise"},
        {"[0, 4]", "[0]", "heights of 'csr' do not fit"},
        {"-1", "1e300", "bias of 'csr'"},
        {"rows first", "rose first", "unknown trait 'rose'"},
        {"[1, 128]", "[2, 128]", "tree 1 is damaged"},
        {", 6931", "", "tree 1 is damaged"},
        {"6931", "6931, 1", "tree 1 is damaged"}}) {
    std::string text = kVersion1;
    text.replace(text.find(from), std::strlen(from), to);
    EXPECT_TRUE(failsWith(Weights::parse(text), message)) << from;
  }
}

class Records : public testing::Test {
protected:
  void TearDown() override { unlink(path.c_str()); }
  std::string path = concat(testing::TempDir(), "records-", getpid());
  std::vector<TuningRecord> records = madeUpRecords(3);
};

TEST_F(Records, AreReadAsTheyWereAdded) {
  for (const TuningRecord &record : records)
    ASSERT_OK(appendRecord(path, record));
  ASSERT_ASSIGN(std::vector<TuningRecord> read, readRecords(path));
  ASSERT_EQ(read.size(), 3U);
  EXPECT_EQ(read[1].matrix, "m1");
  EXPECT_EQ(read[1].problem.target.name, "Some GPU");
  EXPECT_NEAR(read[1].problem.features.rowSpread, 2.0 / 3, 1e-6);
  ASSERT_EQ(read[1].times.size(), records[1].times.size());
  for (auto [got, want] : llvm::zip(read[1].times, records[1].times)) {
    EXPECT_TRUE(got.first == want.first);
    EXPECT_NEAR(got.second / want.second, 1, 1e-3);
  }
}

TEST_F(Records, SurviveAKillInTheMiddleOfALine) {
  ASSERT_OK(appendRecord(path, records[0]));
  ASSERT_ASSIGN(std::string line, readFile(path));
  for (size_t cut : {size_t(3), line.size() / 2, line.size() - 1}) {
    size_t whole = cut == line.size() - 1 ? 2 : 1;
    ASSERT_OK(writeFile(path, {line, line.substr(0, cut)}));
    ASSERT_ASSIGN(std::vector<TuningRecord> before, readRecords(path));
    EXPECT_EQ(before.size(), whole);
    ASSERT_OK(appendRecord(path, records[1]));
    ASSERT_ASSIGN(std::vector<TuningRecord> after, readRecords(path));
    EXPECT_EQ(after.size(), whole + 1);
  }
}

TEST_F(Records, OnOneLineAreRefusedAndKept) {
  ASSERT_OK(appendRecord(path, records[0]));
  ASSERT_ASSIGN(std::string line, readFile(path));
  line.back() = '\r';
  ASSERT_OK(writeFile(path, {line, line}));
  EXPECT_TRUE(failsWith(readRecords(path), "line 1"));
  ASSERT_OK(appendRecord(path, records[1]));
  EXPECT_TRUE(readFile(path)->starts_with(line + line));
}

TEST_F(Records, KeepTheDenseForm) {
  records[0].problem.signature.dense = {ElementType::BF16, false, true};
  records[1].problem.signature.dense = {ElementType::F16, true};
  for (int i : {0, 1}) {
    ASSERT_OK(appendRecord(path, records[i]));
    ASSERT_ASSIGN(std::vector<TuningRecord> read, readRecords(path));
    EXPECT_EQ(read.back().problem.signature, records[i].problem.signature);
  }
}

TEST_F(Records, LeaveOtherFilesAlone) {
  ASSERT_OK(writeFile(path, {"a thesis"}));
  EXPECT_TRUE(
      failsWith(appendRecord(path, records[0]), "something other than"));
  EXPECT_TRUE(
      failsWith(readRecords(path), "line 1: this is not a tuning record"));
  EXPECT_EQ(*readFile(path), "a thesis");
}

TEST_F(Records, AndWeightsRefuseEndlessNesting) {
  std::string text = R"({"sparseditto_record":)" + std::string(1 << 20, '[');
  ASSERT_OK(writeFile(path, {text, "\n"}));
  EXPECT_TRUE(failsWith(readRecords(path), "nested over 64 deep"));
  EXPECT_TRUE(failsWith(Weights::read(path), "nested over 64 deep"));
}

TEST_F(Records, NameTheirDamage) {
  ASSERT_OK(appendRecord(path, records[0]));
  ASSERT_ASSIGN(std::string line, readFile(path));
  for (auto [from, to, message] :
       {std::tuple("record\":1", "record\":2",
                   "line 2: the record has format version 2"),
        {"\"spmv\"", "\"spmx\"", "unknown operator"},
        {"\"waves\"", "\"ripples\"", "'waves' is missing"},
        {"\"sm\":90", "\"sm\":[]", "record.sm"},
        {">>\",", ">>\",-", "microseconds, above 0"},
        {"layout = ", "layout = x", "illegal config"}}) {
    std::string text = line;
    text.replace(text.find(from), std::strlen(from), to);
    ASSERT_OK(writeFile(path, {line, text}));
    EXPECT_TRUE(failsWith(readRecords(path), message)) << from;
  }
}

} // namespace
