//===- HarwellBoeingTest.cpp - Tests of the Harwell-Boeing reader ---------===//

#include "SampleFiles.h"

using namespace sparseditto;

constexpr std::string_view kFile = "A title\n"
                                   "  4  1  1  2\n"
                                   "RUA  3  3  4  0\n"
                                   "(4I3)  (4I3)  (1P,3D10.2)\n"
                                   "  1  2  3  5\n"
                                   "  1  3  1  3\n"
                                   "  1.00D+00  3.00D+00  2.00D+00\n"
                                   "  4.00D+00\n";

static std::string with(std::string_view from, std::string_view to) {
  return replaceAll(kFile, from, to);
}

TEST(HarwellBoeing, IgnoresSpelling) {
  EXPECT_TRUE(readsAs(kFile, kSample));
  std::pair<std::string_view, std::string_view> changes[] = {
      {"\n", "\r\n"},
      {"\n", "\n\n"},
      {"A title", ""},
      {"A title", "# title"},
      {"RUA", "rua"},
      {"D+00", "E 00"},
      {"1P,3D10.2", "3(1X,E9.2)"},
      {"1P,3D10.2", "3e25.16"}};
  for (auto [from, to] : changes)
    EXPECT_TRUE(readsAs(with(from, to), kSample)) << to;
}

TEST(HarwellBoeing, PartsFieldsThatTouch) {
  EXPECT_TRUE(
      readsAs("t\n3 1 1 1\nRRA 2 1 2 0\n(8I1)(8I1)(4F4.1)\n13\n12\n-1.510.5\n",
              "2x1: 0,0=-1.5 1,0=10.5"));
}

TEST(HarwellBoeing, ReadsSymmetricPatternAndIntegerTypes) {
  EXPECT_TRUE(readsAs("t\n2 1 1 0\nPSA 2 2 2 0\n(8I2) (8I2)\n 1 3 3\n 1 2\n",
                      "2x2: 0,0=1 0,1=1 1,0=1"));
  EXPECT_TRUE(
      readsAs("t\n3 1 1 1\niza 2 2 1 0\n(8I2) (8I2) (8I2)\n 1 2 2\n 2\n 3\n",
              "2x2: 0,1=-3 1,0=3"));
}

TEST(HarwellBoeing, SkipsRightHandSides) {
  std::string file = replaceAll(with("  1  2\n", "  1  2  1\n"), "10.2)\n",
                                "10.2) (3F4.1)\nF  1  0\n");
  EXPECT_TRUE(readsAs(file + " 1.0 2.0 3.0\n", kSample));
}

TEST(HarwellBoeing, NamesTheLineAndTheCause) {
  std::pair<std::string, std::string_view> cases[] = {
      {with("RUA", "CUA"), "line 3: complex values"},
      {with("RUA", "RUE"), "unassembled"},
      {with("RUA", "RSA"), "line 6: a symmetric file must store one triangle"},
      {with("3D10.2", "3A10"),
       "line 4: the Fortran format '(1P,3A10)' is not supported"},
      {with("  1  2  3  5", "  0  1  2  4"),
       "line 5: the first offset is 0, not 1"},
      {with("  2  3  5", "  3  2  5"), "below the one before it"},
      {with("  3  5", "  3  4"), "does not agree with the header's 4 entries"},
      {with("  1  3  1  3", "  1  4  1  3"),
       "line 6: row index 4 is out of range"},
      {with("  1  3  1  3", "  1  3  1"), "expected 4 fields"},
      {with("  4.00D+00\n", ""), "promises 4 values, but the file has 3"},
      {with("4.00D+00", "400"), "no decimal point"},
      {with("4.00D+00", "4.00"), "scale factor"},
      {concat(kFile, "  5.00D+00\n"), "line 9: there is more data"}};
  for (const auto &[file, cause] : cases)
    EXPECT_TRUE(failsWith(readBytes(file), cause)) << cause;
}

TEST(HarwellBoeing, SurvivesDamage) {
  expectSurvivesDamage(kFile);
  expectSurvivesDamage(compress(kFile, "gzip"), /*hasChecksum=*/true);
}
