//===- ClientTest.cpp - Both APIs, against a scripted server --------------===//

#include "ScriptedServer.h"
#include "TestSupport.h"

#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Support/Files.h"

#include <gmock/gmock.h>

using namespace sparseditto;
using namespace sparseditto::llm;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace {

const std::string kKey = "made-up-key-0123456789";
const Request kRequest = {"be brief", "a question",
                          R"({"type": "array", "maxItems": 3})", 1000};

/// The parameter says whether the API is Anthropic's.
class Client : public testing::TestWithParam<bool> {
protected:
  void SetUp() override { setenv("SPARSEDITTO_LLM_KEY", kKey.c_str(), 1); }

  static std::string answer(const std::string &text, bool isCut = false) {
    return httpResponse(
        200,
        GetParam()
            ? concat(
                  R"({"content": [{"type": "text", "text": ")", text,
                  R"("}], "stop_reason": ")", isCut ? "max_tokens" : "end_turn",
                  R"(", "usage": {"input_tokens": 700, "output_tokens": 9}})")
            : concat(R"({"choices": [{"message": {"content": ")", text,
                     R"("}, "finish_reason": ")", isCut ? "length" : "stop",
                     R"("}], "usage": {"prompt_tokens": 700,
                                       "completion_tokens": 9}})"));
  }

  static std::string error(int status, const std::string &message,
                           const std::string &headers = "") {
    return httpResponse(
        status, concat(R"({"error": {"message": ")", message, "\"}}"), headers);
  }

  Result<Reply> ask(std::vector<std::string> script) {
    server.emplace(std::move(script));
    endpoint.url = server->url + (GetParam() ? "/v1/messages" : "");
    SD_ASSIGN(model, openModel(endpoint));
    return model->ask(kRequest);
  }

  std::vector<double> waits;
  Endpoint endpoint{.model = "a-model",
                    .wait = [this](double time) { waits.push_back(time); }};
  std::optional<ScriptedServer> server;
  std::unique_ptr<Model> model;
};

INSTANTIATE_TEST_SUITE_P(Apis, Client, testing::Bool(), [](const auto &info) {
  return info.param ? "Anthropic" : "OpenAi";
});

TEST_P(Client, SendsWhatItsApiTakes) {
  ASSERT_ASSIGN(Reply reply, ask({answer("yes")}));
  EXPECT_EQ(reply.text, "yes");
  EXPECT_EQ(reply.stop, Stop::Finished);
  EXPECT_EQ(model->usage().inputTokens + model->usage().outputTokens, 709);
  std::string sent = server->stop().at(0);
  EXPECT_THAT(sent, AllOf(HasSubstr(R"("model":"a-model")"),
                          HasSubstr(R"("max_tokens":1000)"),
                          HasSubstr(R"("content":"a question","role":"user")"),
                          Not(HasSubstr("temperature"))));
  if (GetParam())
    EXPECT_THAT(
        sent,
        AllOf(HasSubstr("POST /v1/messages "), HasSubstr("x-api-key: " + kKey),
              HasSubstr("anthropic-version: 2023-06-01"),
              HasSubstr(R"("system":"be brief")"),
              HasSubstr(R"("output_config":{"format":{"schema":{"type")")));
  else
    EXPECT_THAT(
        sent,
        AllOf(HasSubstr("POST /v1/chat/completions "),
              HasSubstr("Authorization: Bearer " + kKey),
              HasSubstr(R"("content":"be brief","role":"system")"),
              HasSubstr(R"("schema":{"maxItems":3,"type":"array"},"strict")")));
}

TEST_P(Client, WaitsAsLongAsItIsAsked) {
  ASSERT_OK(
      ask({error(429, "slow", "Retry-After: 7\r\n"),
           error(429, "slow", "retry-after-ms: 250\r\nRetry-After: 9\r\n"),
           error(429, "slow", "Retry-After: Wed, 21 Oct 2015 07:28:00 GMT\r\n"),
           error(529, "overloaded"), answer("yes")}));
  EXPECT_THAT(waits, ElementsAre(7, 0.25, 0, 4));
  EXPECT_EQ(model->usage().requests, 5);
}

TEST_P(Client, CapsItsRetriesAndItsWaiting) {
  EXPECT_TRUE(failsWith(ask({error(503, "loading")}),
                        "HTTP 503: loading (after 5 tries)"));
  EXPECT_THAT(waits, ElementsAre(0.5, 1, 2, 4));
  EXPECT_TRUE(failsWith(ask({error(429, "slow", "Retry-After: 3600\r\n")}),
                        "would wait over 120 s"));
  EXPECT_EQ(waits.size(), 4U);
}

TEST_P(Client, DoesNotRetryWhatIsFinal) {
  for (const std::string &response :
       {error(401, "no"), error(404, "no"), error(429, "insufficient_quota"),
        error(429, "enforced_spend_limit_reached"),
        error(500, "exceed_context_size_error"),
        error(500, "no", "x-should-retry: false\r\n"),
        error(307, "moved", "Location: /elsewhere\r\n")}) {
    EXPECT_TRUE(failsWith(ask({response, answer("yes")}), "HTTP "));
    EXPECT_EQ(server->stop().size(), 1U) << response;
  }
}

TEST_P(Client, ReportsATruncatedReply) {
  ASSERT_ASSIGN(Reply reply, ask({answer("ye", /*isCut=*/true)}));
  EXPECT_EQ(reply.stop, Stop::Truncated);
}

TEST_P(Client, RetriesAfterBrokenResponses) {
  std::string whole = answer("yes");
  ASSERT_ASSIGN(Reply reply, ask({"", whole.substr(0, whole.size() - 5),
                                  httpResponse(200, "{\"choi"), whole}));
  EXPECT_EQ(reply.text, "yes");
  EXPECT_TRUE(failsWith(ask({httpResponse(200, "<html>")}), "bad JSON"));
}

TEST_P(Client, GivesUpOnSilence) {
  endpoint.timeout = 0.1;
  EXPECT_TRUE(failsWith(ask({ScriptedServer::kSilence}), "(after 2 tries)"));
}

TEST_P(Client, RefusesAHugeReply) {
  EXPECT_TRUE(
      failsWith(ask({answer(std::string(5 << 20, 'a'))}), "exceeds 4 MiB"));
}

TEST_P(Client, KeepsToItsTokenBudget) {
  endpoint.tokenBudget = 1500;
  ASSERT_OK(ask({answer("yes")}));
  ASSERT_OK(model->ask(kRequest));
  EXPECT_TRUE(failsWith(model->ask(kRequest), "budget of 1500 tokens"));
  EXPECT_THAT(server->stop(), ElementsAre(HasSubstr("\"max_tokens\":1000"),
                                          HasSubstr("\"max_tokens\":784")));
}

TEST_P(Client, DoesWithoutASchemaThatIsRefused) {
  ASSERT_OK(ask({error(400, "the schema is too complex"), answer("yes")}));
  EXPECT_THAT(server->stop(),
              ElementsAre(HasSubstr("schema"), Not(HasSubstr("schema"))));
  EXPECT_TRUE(failsWith(ask({error(400, "schema")}), "HTTP 400"));
}

TEST_P(Client, RecordsAndReplaysWithoutTheKey) {
  endpoint.transcript = concat(testing::TempDir(), "transcript-", getpid());
  ASSERT_OK(ask({answer("I saw " + kKey, true), error(401, "bad " + kKey)}));
  EXPECT_TRUE(failsWith(model->ask(kRequest), "HTTP 401: bad [key]"));
  ASSERT_ASSIGN(std::string text, readFile(endpoint.transcript));
  EXPECT_THAT(text, AllOf(HasSubstr("a question"), Not(HasSubstr(kKey))));

  Endpoint again{"replay:" + endpoint.transcript};
  ASSERT_ASSIGN(model, openModel(again));
  ASSERT_ASSIGN(Reply reply, model->ask({}));
  EXPECT_EQ(std::tie(reply.text, reply.stop, reply.inputTokens),
            std::tuple("I saw [key]", Stop::Truncated, 700));
  EXPECT_TRUE(failsWith(model->ask({}), "HTTP 401"));
  EXPECT_TRUE(failsWith(model->ask({}), "ends after 2 replies"));

  ASSERT_OK(
      writeFile(endpoint.transcript,
                {R"({"format": "sparseditto-transcript", "version": 2})"}));
  EXPECT_TRUE(failsWith(openModel(again), "line 1: it has version 2"));
  again.transcript = endpoint.transcript;
  EXPECT_TRUE(failsWith(openModel(again), "also the transcript to replay"));
  std::remove(endpoint.transcript.c_str());
}

TEST(Endpoint, RenamesTheTokenLimitIfAsked) {
  ScriptedServer server({httpResponse(400, "use max_completion_tokens")});
  ASSERT_ASSIGN(auto model, openModel({server.url + "/api/v1/", "m"}));
  EXPECT_TRUE(failsWith(model->ask(kRequest), "HTTP 400"));
  EXPECT_THAT(server.stop(),
              ElementsAre(HasSubstr("POST /api/v1/chat/completions "),
                          HasSubstr("\"max_completion_tokens\":1000")));
}

TEST(Endpoint, KeepsAVendorsKeyFromOtherHosts) {
  unsetenv("SPARSEDITTO_LLM_KEY");
  setenv("OPENAI_API_KEY", kKey.c_str(), 1);
  ScriptedServer server({httpResponse(401, "")});
  ASSERT_ASSIGN(auto model, openModel({server.url, "m"}));
  EXPECT_TRUE(failsWith(model->ask(kRequest), "HTTP 401"));
  EXPECT_THAT(server.stop(), ElementsAre(Not(HasSubstr(kKey))));
}

TEST(Endpoint, RefusesBadSettingsBeforeSendingAnything) {
  ScriptedServer server({""});
  EXPECT_TRUE(failsWith(openModel({"not a url", "m"}), "not valid"));
  EXPECT_TRUE(
      failsWith(openModel({"ftp" + server.url.substr(4), "m"}), "not valid"));
  EXPECT_TRUE(failsWith(openModel({"http://a:b@" + server.url.substr(7), "m"}),
                        "user name or a password"));
  EXPECT_TRUE(failsWith(openModel({server.url}), "the model's name"));
  EXPECT_TRUE(failsWith(openModel({server.url, "m", 0}), "token budget"));
  setenv("SPARSEDITTO_LLM_KEY", "two\r\nlines", 1);
  EXPECT_TRUE(failsWith(openModel({server.url, "m"}), "no key has"));
  unsetenv("SPARSEDITTO_LLM_KEY");
  EXPECT_TRUE(server.stop().empty());
}

} // namespace
