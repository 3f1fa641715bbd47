//===- QuestionsTest.cpp - What a model learns of a pattern ---------------===//

#include "Products.h"

#include "sparseditto/Agent/Llm/Questions.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

namespace {

/// Row i has the four columns of block i % blocks.
Patterns interleavedBlocks(int rows, int blocks) {
  auto pattern = std::make_shared<CsrPattern>(CsrPattern{rows, 4 * blocks});
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < 4; ++column)
      pattern->colIdx.push_back(row % blocks * 4 + column);
    pattern->rowPtr.push_back(4 * (row + 1));
  }
  return {pattern};
}

std::string ask(const Patterns &patterns, const char *question,
                bool shares = false) {
  return llm::answerQuestion(patterns, question, shares);
}

TEST(Questions, HaveTheRightAnswers) {
  Patterns a = interleavedBlocks(64, 8);
  EXPECT_THAT(ask(a, "rows"), HasSubstr("by their entries: 4-7: 100.00%"));
  EXPECT_THAT(ask(a, "columns"), HasSubstr("by their entries: 8-15: 100.00%"));
  EXPECT_THAT(ask(a, "gaps"), AllOf(HasSubstr("its next: 1: 100.00%"),
                                    HasSubstr("its last: 2-3: 100.00%")));
  EXPECT_THAT(ask(a, "reuse"), AllOf(HasSubstr("12.50% of the entries"),
                                     HasSubstr("since: 16-31: 100.00%")));
  EXPECT_THAT(ask(a, "tiles 8 4"),
              HasSubstr("has 4.00 entries, which fill 12.50%"));
  EXPECT_THAT(ask(a, "format sell"), HasSubstr("struct SellSlice"));

  Patterns steps = {std::make_shared<CsrPattern>(
      CsrPattern{4, 17, {0, 3, 4, 7, 8}, {0, 1, 2, 16, 0, 1, 2, 3}})};
  EXPECT_THAT(ask(steps, "slices 2 1"), HasSubstr("66.67%"));
  EXPECT_THAT(ask(steps, "slices 2 4"), HasSubstr("100.00%"));
  EXPECT_THAT(ask(steps, "picture"),
              AllOf(HasSubstr("8 rows by 8 columns. 9 is 7 entries"),
                    HasSubstr("\n9.7\n")));
  EXPECT_THAT(ask({steps.matrix, a.matrix}, "rows of b"),
              HasSubstr("4-7: 100.00%"));
}

TEST(Questions, ShowWhatClusteringWouldGain) {
  std::mt19937 random(1);
  std::vector<Triplet> entries;
  for (int row = 0; row < 2048; ++row)
    for (int i = 0, first = int(random() % 32) * 4; i < 4; ++i)
      entries.push_back({row, first + i, 1});
  Patterns a = {
      std::make_shared<CsrPattern>(*fromTriplets(2048, 128, entries))};
  auto fillOf = [&](const char *question) {
    std::string answer = ask(a, question);
    return std::stod(answer.substr(answer.find("fill ") + 5));
  };
  EXPECT_LT(fillOf("tiles 8 4"), 15);
  EXPECT_GT(fillOf("tiles 8 4 clustered"), 50);
}

TEST(Questions, ShowIndicesOnlyIfTheyAreShared) {
  Patterns a = interleavedBlocks(4, 2);
  for (const char *question : {"entries 1 2", "zoom 0 2 0 8"})
    EXPECT_THAT(ask(a, question), HasSubstr("indices are not shared"));
  EXPECT_THAT(llm::describeQuestions(a, false), Not(HasSubstr("zoom")));
  EXPECT_THAT(ask(a, "picture"), HasSubstr("\n9\n"));
  EXPECT_THAT(ask(a, "entries 1 2", true), HasSubstr("\n1: 4 5 6 7\n"));
  EXPECT_THAT(ask(a, "zoom 0 2 2 8", true), HasSubstr("\n99....\n..9999\n"));
}

TEST(Questions, SayWhatIsWrongWithThem) {
  for (auto [question, cause] : {std::pair("", "no such question"),
                                 {"values", "no such question"},
                                 {"tiles 8", "expected tiles HEIGHT"},
                                 {"tiles -1 x", "expected tiles"},
                                 {"tiles 0 0", "at least one"},
                                 {"slices 0 0", "at least one"},
                                 {"rows clustered", "expected rows"},
                                 {"zoom 0 9999 0 1", "has 600 rows"},
                                 {"entries 5 5", "has 600 rows"},
                                 {"entries 0 600", "at most 2000"},
                                 {"format x", "no such packer"}})
    EXPECT_THAT(ask(interleavedBlocks(600, 2), question, true),
                HasSubstr(cause))
        << question;
  for (const char *question : {"picture", "rows", "columns", "gaps",
                               "reuse clustered", "tiles 2 2", "slices 2 2"})
    for (int rows : {0, 3})
      EXPECT_THAT(ask({std::make_shared<CsrPattern>(
                          CsrPattern{rows, 0, std::vector(rows + 1, 0)})},
                      question),
                  AllOf(Not(HasSubstr("No answer")), Not(HasSubstr("nan"))))
          << question;
}

TEST(Questions, SampleALargePattern) {
  EXPECT_THAT(
      ask(interleavedBlocks(600'000, 2), "tiles 2 8"),
      AllOf(HasSubstr("fill 50.00%"), HasSubstr("This is of 4 stretches")));
}

} // namespace
