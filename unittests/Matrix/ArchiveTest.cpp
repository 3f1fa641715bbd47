//===- ArchiveTest.cpp - Tests of compression, archives and their limits --===//

#include "SampleFiles.h"

#include <sys/resource.h>

using namespace sparseditto;

constexpr const char *kCodecs[] = {"gzip", "bzip2", "xz", "zstd"};

TEST(Compression, IsToldByContent) {
  for (const char *codec : kCodecs)
    EXPECT_TRUE(readsAs(compress(kSampleFile, codec), kSample)) << codec;
  EXPECT_TRUE(readsAs(compress(compress(kSampleFile, "xz"), "gzip"), kSample));
}

TEST(Compression, JoinsFrames) {
  for (const char *codec : kCodecs)
    EXPECT_TRUE(readsAs(compress(kSampleFile.substr(0, 55), codec) +
                            compress(kSampleFile.substr(55), codec),
                        kSample))
        << codec;
}

TEST(Compression, DetectsDamage) {
  for (const char *codec : kCodecs) {
    std::string packed = compress(kSampleFile, codec);
    EXPECT_TRUE(failsWith(readBytes(packed.substr(0, packed.size() - 1)),
                          concat("the ", codec, " data is truncated")));
    // libarchive writes zstd frames without a checksum.
    expectSurvivesDamage(packed,
                         /*hasChecksum=*/codec != std::string_view("zstd"));
  }
}

TEST(Archive, PicksTheMatrixNamedAfterItsFolder) {
  std::string matrix(kSampleFile),
      other = "%%MatrixMarket matrix array real general\n1 1\n5\n";
  EXPECT_TRUE(readsAs(compress(tar({{"m/", ""},
                                    {"m/m_b.mtx", other},
                                    {"m/m_names.txt", "x"},
                                    {"m/m.mtx", matrix},
                                    {"m/m_x.mtx", other}}),
                               "gzip"),
                      kSample));
}

TEST(Archive, PicksTheOnlyFile) {
  std::string matrix(kSampleFile);
  EXPECT_TRUE(readsAs(zip({{"README.txt", "1 2"},
                           {"a.mtx.gz", compress(matrix, "gzip")},
                           {"__MACOSX/._a.mtx", "x"}}),
                      kSample));
  EXPECT_TRUE(failsWith(readBytes(tar({{"a.mtx", matrix}, {"b.mtx", matrix}})),
                        "holds both 'a.mtx' and 'b.mtx'"));
  EXPECT_TRUE(
      failsWith(readBytes(tar({{"README", "hello"}})), "holds no matrix"));
  EXPECT_TRUE(failsWith(readBytes(tar({{"a.mtx", matrix + "x"}})),
                        "member 'a.mtx': line 7"));
}

TEST(Archive, DetectsDamage) {
  Members members = {{"m/m.mtx", std::string(kSampleFile)}};
  expectSurvivesDamage(zip(members), /*hasChecksum=*/true);
  expectSurvivesDamage(compress(tar(members), "gzip"), /*hasChecksum=*/true);
}

/// A gzip file that unpacks to `head` and then `mebibytes` of `unit`.
static std::string repeated(std::string_view head, std::string_view unit,
                            int mebibytes) {
  std::string text;
  while (text.size() < 1 << 20)
    text += unit;
  std::string frame = compress(text, "gzip"), file = compress(head, "gzip");
  for (int i = 0; i < mebibytes; ++i)
    file += frame;
  return file;
}

TEST(Limits, StopWhatUnpacksWithoutEnd) {
  constexpr std::string_view kBanner =
      "%%MatrixMarket matrix coordinate pattern general\n";
  std::string comment = "%" + std::string(999, 'c') + "\n",
              sizes = concat(kBanner, "1 1 1\n");
  EXPECT_TRUE(
      failsWith(readBytes(repeated(kBanner, "1", 1000)), "the line is longer"));
  EXPECT_TRUE(failsWith(readBytes(repeated(kBanner, comment, 1000)),
                        "comments and blank lines"));
  EXPECT_TRUE(failsWith(readBytes(repeated(sizes, comment, 1000)),
                        "comments and blank lines"));
  EXPECT_TRUE(failsWith(readBytes(repeated(sizes, "1 1\n", 1000)),
                        "the file has at least"));
  EXPECT_TRUE(failsWith(
      readBytes(repeated(tar({{"a", std::string(kSampleFile)}}), "x", 1000)),
      "more than 500 times its size"));
}

TEST(Limits, StopNesting) {
  std::string packed(kSampleFile), archived(kSampleFile);
  for (int i = 0; i < 4; ++i) {
    packed = compress(packed, "gzip");
    archived = zip({{"a", archived}});
  }
  EXPECT_TRUE(failsWith(readBytes(packed), "compressed more than 3 times"));
  EXPECT_TRUE(failsWith(readBytes(archived), "nested more than 3 deep"));
}

/// Reads a file under a cap on memory, prints the outcome and exits.
static void readWithLittleMemory(std::string_view bytes) {
  rlimit cap = {400 << 20, 400 << 20};
  setrlimit(RLIMIT_DATA, &cap);
  Result<CsrMatrix> matrix = readBytes(bytes);
  std::fputs(matrix.message().c_str(), stderr);
  std::_Exit(matrix ? 0 : 1);
}

TEST(LimitsDeathTest, RefuseWhatMemoryCannotHold) {
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "the shadow memory exceeds any cap";
#endif
  std::string files[] = {
      "%%MatrixMarket matrix coordinate real general\n9 9 1000000000\n",
      "%%MatrixMarket matrix coordinate real general\n2000000000 9 0\n",
      "t\n1 1 1 1\nRUA 9 2000000000 0 0\n(8I2)(8I2)(8I2)\n",
      "9, 9, 1000000000\n0 1\n",
      "0 2000000000\n",
      repeated("0 0\n", "0 0\n", 1000)};
  for (const std::string &file : files)
    EXPECT_EXIT(readWithLittleMemory(file), testing::ExitedWithCode(1),
                "not enough memory");
}
