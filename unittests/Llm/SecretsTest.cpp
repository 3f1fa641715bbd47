//===- SecretsTest.cpp - No spelling of a key gets through ----------------===//

#include "Agent/Llm/Secrets.h"

#include "sparseditto/Agent/Llm/Model.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <gmock/gmock.h>
#include <random>

using namespace sparseditto::llm;

namespace {

const std::string kKey = "sk-Q7/vB+9z/Lm2=&Xw/4Ty0";

Secrets secretsWith(const std::string &key, llvm::StringRef query = "") {
  setenv(kOwnKey, key.c_str(), 1);
  Secrets secrets("/v1/chat/completions", query);
  unsetenv(kOwnKey);
  return secrets;
}

TEST(Secrets, AreFoundInEverySpelling) {
  Secrets secrets = secretsWith(kKey);
  std::string wide;
  for (char c : kKey)
    wide += {'\0', c};
  for (const std::string &spelling : std::vector<std::string>{
           kKey, R"(sk-Q7\/vB+9z\/Lm2=&Xw\/4Ty0)",
           R"(sk-Q7\\\/vB\\u002b9z\\\/Lm2\u003d\u0026Xw\x2f4Ty0)",
           "sk-Q7%2FvB%2B9z%252fLm2%3D%26Xw%2F4Ty0", "sk-Q7/vB 9z/Lm2=&Xw/4Ty0",
           "sk-Q7&#x2F;vB&plus;9z&#47;Lm2&#061;&amp;amp;Xw&sol;4Ty0",
           llvm::StringRef(kKey).upper(), llvm::toHex(kKey),
           llvm::encodeBase64(kKey), wide, kKey.substr(0, 13)}) {
    EXPECT_EQ(secrets.removeFromMessage("bad '" + spelling + "'"),
              "bad '[key]'");
    EXPECT_EQ(secrets.removeFromCode("// " + spelling), "// [key]");
  }
}

TEST(Secrets, AreFoundUnderAnyLayersOfEscapes) {
  Secrets secrets = secretsWith(kKey);
  const char *formats[] = {"\\u%04x", "%%%02X", "&#%d;", "&#x%x;"};
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text = kKey;
    for (int layer = 0; layer <= round % 3; ++layer) {
      const char *format = formats[random() % 4];
      bool escapesAll = random() % 2;
      for (char c : std::exchange(text, ""))
        if (escapesAll || !llvm::isAlnum(c))
          llvm::raw_string_ostream(text) << llvm::format(format, c);
        else
          text += c;
    }
    ASSERT_EQ(secrets.removeFromMessage("(" + text + ")"), "([key])");
  }
}

TEST(Secrets, AreFoundInPart) {
  Secrets secrets = secretsWith(kKey);
  for (auto [text, kept] : {std::pair("got sk-Q7***y0.", "got [key]***[key]."),
                            {"sk-...4Ty0", "[key]...[key]"},
                            {"sk-Q\u2026Ty0", "[key]\u2026[key]"},
                            {"it ends in 4Ty0", "it ends in [key]"},
                            {"Bearer sk-Q7", "Bearer [key]"},
                            {"<B+9z/Lm2=>", "<[key]>"},
                            {"sk-Q7/vB+9z\n/Lm2=&Xw/4Ty0", "[key]\n[key]"}})
    EXPECT_EQ(secrets.removeFromMessage(text), kept);
}

TEST(Secrets, AreFoundInBasicAuthentication) {
  Secrets secrets = secretsWith(kKey);
  for (std::string user : {":", "a:", "ab:"})
    EXPECT_THAT(secrets.removeFromMessage(llvm::encodeBase64(user + kKey)),
                testing::MatchesRegex(".{1,4}\\[key\\].{0,3}"));
}

TEST(Secrets, IncludeThoseOfTheUrlAndOfProxies) {
  setenv("HTTPS_PROXY", "http://ann:p%40ss@127.0.0.1:1", 1);
  Secrets secrets("/t/0123abcd4567efgh/v1",
                  "api-version=2024-10-21&key=a%2Fb7");
  unsetenv("HTTPS_PROXY");
  EXPECT_EQ(secrets.removeFromMessage("a/b7 0123abcd4567efgh 2024-10-21 p@ss "
                                      "'ann:p%40ss' YW5uOnBAc3M"),
            "[key] [key] 2024-10-21 [key] '[key]' [key]M");
}

TEST(Secrets, LeaveOtherTextAlone) {
  std::string code = "float none = x[i % 32]; // required, 0123456789...\n";
  for (const char *key :
       {"", "x", "none", "sk-no-key-required", "sk-0123456789"})
    EXPECT_EQ(secretsWith(key).removeFromCode(code), code) << key;
  std::string message = "your project's task has 100% of &quot;risk\\/\\";
  EXPECT_EQ(secretsWith("sk-proj-Zq81LkPw", "v=1").removeFromMessage(message),
            message);
}

TEST(HiddenUrls, LeaveTheCommandLineAndComeBack) {
  std::string plain = "--llm=https://host/v1",
              options = "tune{llm=http://me:pw@host/?k=abc model=m}";
  char *arguments[] = {plain.data(), options.data()};
  hideUrlSecrets(arguments);
  EXPECT_STREQ(arguments[0], "--llm=https://host/v1");
  EXPECT_EQ(options, "tune{llm=http://*****@host/?***** model=m}");
  EXPECT_STREQ(arguments[1],
               "tune{llm=http://*hidden1*@host/?*hidden2* model=m}");
  EXPECT_EQ(revealUrlSecrets(arguments[1]),
            "tune{llm=http://me:pw@host/?k=abc model=m}");
}

} // namespace
