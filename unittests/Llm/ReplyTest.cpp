//===- ReplyTest.cpp - Reading what a language model sends ----------------===//

#include "TestSupport.h"

#include "sparseditto/Agent/Llm/Reply.h"

using namespace sparseditto;
using namespace sparseditto::llm;

namespace {

TEST(Reply, SkipsThinkingAndCountsCachedTokens) {
  ASSERT_ASSIGN(Reply reply, parseReply(R"({"content": [
      {"type": "thinking", "thinking": "hm", "text": "no"},
      {"type": "text", "text": "a"}, {"type": "text", "text": "b"}],
    "usage": {"input_tokens": 3, "cache_read_input_tokens": 40,
              "output_tokens": -5}})"));
  EXPECT_EQ(std::tie(reply.text, reply.inputTokens, reply.outputTokens),
            std::tuple("ab", 43, 0));
}

TEST(Reply, CountsThinkingThatIsOnlyInTheTotal) {
  for (auto [total, output] : {std::pair(1000, 900), {0, 200}}) {
    ASSERT_ASSIGN(Reply reply,
                  parseReply(concat(R"({"choices": [{"message": {}}], "usage": {
        "prompt_tokens": 100, "completion_tokens": 200, "total_tokens": )",
                                    total, "}}")));
    EXPECT_EQ(reply.outputTokens, output);
  }
}

TEST(Reply, SeesRefusals) {
  for (
      const char *body :
      {R"({"content": [], "stop_reason": "refusal"})",
       R"({"choices": [{"message": {"content": null, "refusal": "no"}}]})",
       R"({"choices": [{"message": {}, "finish_reason": "content_filter"}]})"}) {
    ASSERT_ASSIGN(Reply reply, parseReply(body));
    EXPECT_EQ(reply.stop, Stop::Refused) << body;
  }
}

TEST(Reply, RefusesOtherShapes) {
  for (const char *body : {"{}", R"({"choices": []})", R"({"choices": [1]})",
                           R"({"choices": [{"message": "a"}]})"})
    EXPECT_TRUE(failsWith(parseReply(body), "holds no message"));
  for (const char *body : {"", "[]", "<html>", "{\"a\": \"\xff\"}"})
    EXPECT_TRUE(failsWith(parseReply(body), "bad JSON"));
  EXPECT_TRUE(failsWith(parseReply(std::string(1 << 20, '[')), "nested"));
}

TEST(Proposal, ReadsVariationsBareOrFenced) {
  std::string designs = R"({"designs": [{"base": 2, "changes": [
      {"part": 1, "field": "block", "value": 64},
      {"field": "index", "value": "i16"},
      {"field": "overlap", "value": true}]}]})";
  for (const std::string &text :
       {designs, "Here:\n```json\n" + designs + "\n```\nGood luck.",
        "<think>{ __global__ </think>\n" + designs,
        "[THINK]{ __global__ [/THINK]" + designs,
        "A __global__ function? </think> No: </think>\n\n" + designs}) {
    ASSERT_ASSIGN(Proposal proposal, parseProposal(text));
    std::string seen = concat(proposal.variations.at(0).base);
    for (const Change &change : proposal.variations[0].changes)
      seen += concat(" ", change.part, change.field, "=", change.value);
    EXPECT_EQ(seen, "2 1block=64 0index=i16 0overlap=true");
  }
}

TEST(Proposal, TakesTheLastBlockWithAKernel) {
  ASSERT_ASSIGN(Proposal proposal,
                parseProposal("\nA warp\x1b a row.\r\n```\n__global__ a\n```\n"
                              "```cuda\r\n__global__ b\r\n```\r\n```\nc\n```"));
  EXPECT_EQ(proposal.source, "__global__ b\r\n");
  EXPECT_EQ(proposal.summary, "A warp  a row.");
}

TEST(Proposal, FindsTuplesInProse) {
  ASSERT_ASSIGN(Proposal proposal,
                parseProposal("Try #sparseditto.config<a = <b>>, or else "
                              "#sparseditto.config<c = <d"));
  EXPECT_EQ(proposal.configs,
            (std::vector<std::string>{"#sparseditto.config<a = <b>>",
                                      "#sparseditto.config<c = <d"}));
}

Result<std::string> edited(const char *reply) {
  SD_ASSIGN(Proposal proposal, parseProposal(reply));
  return applyEdits("a = 1;\n  if (b)\n    c = 1;\nd = 1;\n", proposal.edits);
}

TEST(Proposal, TakesEditsAsModelsWriteThem) {
  for (const char *reply :
       {"```edit\n<<<<<<< SEARCH\n    c = 1;\n=======\n    c = 2;\n>>>>>>> "
        "REPLACE\n```",
        "<<<<<<< SEARCH\r\nc=1;\r\n=======\r\nc = 2;\r\n>>>>>>> REPLACE",
        "```cuda\n__global__ quoted\n```\n```cpp\n<<<<< SEARCH\nc = "
        "1\n=====\nc = 3\n>>>>> REPLACE\n```\n"
        "```\n<<<<<<< SEARCH\n3\n=======\n2\n>>>>>>> REPLACE\n```",
        "```diff\n--- a/k.cu\n+++ b/k.cu\n@@ -9,9 +9,9 @@\n   if (b)\n-    c = "
        "1;\n+    c = 2;\n d = 1;\n```"})
    EXPECT_EQ(orAbort(edited(reply)), "a = 1;\n  if (b)\n    c = 2;\nd = 1;\n")
        << reply;
  for (auto [reply, cause] :
       {std::pair("<<<<<<< SEARCH\n= 1\n=======\n>>>>>>> REPLACE",
                  "several places"),
        {"<<<<<<< SEARCH\ne\n=======\n>>>>>>> REPLACE", "edit 1 fits nowhere"},
        {"<<<<<<< SEARCH\n=======\ne\n>>>>>>> REPLACE", "fits nowhere"},
        {"<<<<<<< SEARCH\na\n=======\nb", "lacks its line >>>>>>>"},
        {"```edit\nmake it faster\n```", "expected 1 to 256 edits"}})
    EXPECT_TRUE(failsWith(edited(reply), cause)) << reply;
}

TEST(Proposal, JoinsAPlanAndItsKernels) {
  ASSERT_ASSIGN(Proposal proposal,
                parseProposal("```\n/* plan\n*/\n```\n```\n__global__ k\n```"));
  EXPECT_EQ(proposal.source, "/* plan\n*/\n__global__ k\n");
}

TEST(Proposal, SaysWhatIsMissing) {
  for (auto [text, cause] :
       {std::pair("", "holds no designs"),
        {"I am a language model.\n```", "holds no designs"},
        {R"({"designs": [)", "bad JSON"},
        {R"({"designs": []})", "not empty"},
        {R"({"designs": [{"changes": []}]})", "needs a \"base\""},
        {R"({"designs": [{"base": 0, "changes": [7]}]})", "needs a \"field\""},
        {R"({"designs": [{"base": 0, "changes": [
            {"field": "cut", "value": "1>, x"}]}]})",
         "neither a name nor"}})
    EXPECT_TRUE(failsWith(parseProposal(text), cause)) << text;
}

} // namespace
