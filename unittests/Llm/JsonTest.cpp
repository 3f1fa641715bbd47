//===- JsonTest.cpp - Parsing JSON from anywhere --------------------------===//

#include "sparseditto/Support/Json.h"

#include <gtest/gtest.h>

using namespace sparseditto;

namespace {

bool parses(llvm::StringRef text) { return bool(parseJson(text)); }

TEST(Json, ReadsWhatLlvmReads) {
  for (const char *text :
       {"1", " null ", "[]", "{}", R"("a\u0000\u00e9\ud83d\ude00\/")",
        R"("\udc00")", R"({"a": [1, {"b": []}, true], "c": {}, "c": "last"})",
        "[-9223372036854775808, 18446744073709551615, 1e22, -0.0, 0]",
        "[0.1, 0.30000000000000004, 5e-324, 1.7976931348623157e308]"}) {
    Result<llvm::json::Value> ours = parseJson(text);
    ASSERT_TRUE(ours) << text;
    if (!llvm::StringRef(text).contains("udc00"))
      EXPECT_TRUE(*ours == llvm::cantFail(llvm::json::parse(text))) << text;
  }
}

TEST(Json, RefusesWhatIsNotOneValue) {
  for (const char *text : {"", "[1,]", "{\"a\"}", "{} {}", "\"\xc3", "NaN"})
    EXPECT_FALSE(parses(text)) << text;
  EXPECT_FALSE(parses(llvm::StringRef("{}\0{", 4)));
}

TEST(Json, IsWrittenWithSortedKeys) {
  EXPECT_EQ(printJson(llvm::json::Object{
                {"b", llvm::json::Array{0.1, -3, 2.0, NAN, true}},
                {"a", std::string("\"\n\0é", 5)}}),
            R"({"a":"\"\n\u0000é","b":[0.1,-3,2,null,true]})");
}

TEST(Json, SurvivesAnyNesting) {
  auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(parses(nested(64)));
  EXPECT_FALSE(parses(nested(1'000'000)));
}

} // namespace
