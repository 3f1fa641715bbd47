//===- ClientTest.cpp - Both APIs, against a scripted server --------------===//

#include "ScriptedServer.h"
#include "TestSupport.h"

#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"

#include <csignal>
#include <gmock/gmock.h>
#include <netinet/tcp.h>
#include <numeric>

using namespace sparseditto;
using namespace sparseditto::llm;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace {

const std::string kKey = "made-up-key-0123456789";
const Request kRequest = {"be brief", "a question",
                          R"({"type": "array", "maxItems": 3})"};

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

  Result<Reply> ask(std::vector<std::string> script,
                    const Request &request = kRequest) {
    server.emplace(std::move(script), onRequest);
    endpoint.url = server->url + (GetParam() ? "/v1/messages" : "");
    SD_ASSIGN(model, openModel(endpoint));
    return model->ask(request);
  }

  std::vector<int> capsSent() {
    std::vector<int> caps;
    std::string_view key = "\"max_tokens\":";
    for (const std::string &sent : server->stop())
      caps.push_back(std::stoi(sent.substr(sent.find(key) + key.size())));
    return caps;
  }

  std::function<void()> onRequest = [] {};
  std::vector<double> waits;
  Endpoint endpoint{.model = "a-model",
                    .replyTokens = 1000,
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
  EXPECT_THAT(sent,
              AllOf(HasSubstr(R"("model":"a-model")"),
                    HasSubstr(R"("max_tokens":1000)"),
                    HasSubstr(R"("content":"a question","role":"user")"),
                    Not(HasSubstr("temperature")), Not(HasSubstr("effort"))));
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

TEST_P(Client, MarksWhatLaterRequestsShare) {
  ASSERT_OK(ask({answer("yes")}, {"", "a question", "", 2}));
  EXPECT_THAT(
      server->stop().at(0),
      HasSubstr(
          GetParam()
              ? R"([{"cache_control":{"type":"ephemeral"},"text":"a ","type":"text"},{"text":"question")"
              : R"("content":"a question")"));
}

TEST_P(Client, RunsRequestsSideBySide) {
  // Whichever is told to wait does so until the other has reached the server.
  std::atomic<int> arrivals = 0;
  bool hasOverlapped = false;
  onRequest = [&] { ++arrivals; };
  endpoint.wait = [&](double) {
    hasOverlapped = waitUntil([&](int) { return arrivals > 2; }, 60);
  };
  ASSERT_OK(ask({answer("first"), error(429, "later"), answer("yes")}));
  for (const Result<Reply> &reply :
       model->askAll(std::array{kRequest, kRequest}))
    EXPECT_TRUE(succeeds(reply));
  EXPECT_TRUE(hasOverlapped);
  EXPECT_EQ(model->usage().inputTokens, 3 * 700);
}

TEST_P(Client, KeepsItsBudgetOverRequestsSideBySide) {
  endpoint.tokenBudget = 1500;
  ASSERT_OK(ask({answer("yes")}));
  std::vector<Result<Reply>> replies =
      model->askAll(std::array{kRequest, kRequest});
  EXPECT_TRUE(succeeds(replies.at(0)));
  EXPECT_TRUE(failsWith(replies.at(1), "tokens is spent"));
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
  EXPECT_TRUE(failsWith(ask({error(500, "broken")}),
                        "HTTP 500: broken (after 5 tries)"));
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

TEST_P(Client, BacksOffThroughItsWholeAllowance) {
  for (const std::string &response :
       {error(429, "slow"), error(529, "overloaded"), error(503, "loading"),
        error(429, "slow", "Retry-After: 0\r\n")}) {
    waits.clear();
    EXPECT_TRUE(failsWith(ask({response}), " tries)"));
    EXPECT_EQ(std::reduce(waits.begin(), waits.end()), 120) << response;
  }
  std::vector script(9, error(429, "slow"));
  script.push_back(answer("yes"));
  EXPECT_TRUE(succeeds(ask(script)));
}

TEST_P(Client, SendsTheEffort) {
  endpoint.effort = "low";
  ASSERT_OK(ask({answer("yes")}));
  EXPECT_THAT(server->stop().at(0),
              HasSubstr(GetParam()
                            ? R"("output_config":{"effort":"low","format")"
                            : R"("reasoning_effort":"low")"));
  EXPECT_TRUE(failsWith(
      ask({error(400, "output_config.effort is unknown"), answer("yes")}),
      "effort is unknown"));
}

TEST_P(Client, RaisesTheCapAfterATruncation) {
  std::string cut = answer("", /*isCut=*/true);
  ASSERT_OK(ask({cut, cut,
                 error(400, "max_tokens: 4000 > 3500, which is the maximum"),
                 cut, answer("yes")}));
  for (int turn = 0; turn < 4; ++turn)
    ASSERT_OK(model->ask(kRequest));
  EXPECT_THAT(capsSent(), ElementsAre(1000, 2000, 4000, 2000, 3000, 3000));
}

TEST_P(Client, FitsTheCapToTheContext) {
  endpoint.replyTokens = 32768;
  ASSERT_OK(
      ask({error(400, "'max_tokens' or 'max_completion_tokens' is too "
                      "large: 32768. This model's maximum context length "
                      "is 8192 tokens and your request has 5 input tokens"),
           answer("yes")}));
  ASSERT_OK(model->ask({.user = std::string(3000, 'a')}));
  EXPECT_THAT(capsSent(), ElementsAre(32768, 8185, 7191));
  EXPECT_THAT(waits, ElementsAre());
}

TEST_P(Client, HalvesACapThatIsRefused) {
  for (const std::string &response :
       {error(400, "the valid range of max_tokens is [1, 600]"),
        error(422, "`inputs` tokens + `max_new_tokens` must be <= 600"),
        error(429, "Request too large on tokens per min"),
        error(400, "The maximum tokens you requested exceeds the model limit"),
        error(400, "exceeded model token limit"),
        error(402, "This requires more credits, or fewer max_tokens"),
        httpResponse(400, R"({"message": "over the context window"})")}) {
    ASSERT_OK(ask({response, answer("yes")}));
    EXPECT_THAT(capsSent(), ElementsAre(1000, 500)) << response;
  }
  std::string tooLong = error(400, "the maximum context length is 4 tokens");
  EXPECT_TRUE(failsWith(ask({tooLong, tooLong, answer("yes")}), "is 4 tokens"));
  ASSERT_OK(model->ask(kRequest));
  EXPECT_THAT(capsSent(), ElementsAre(1000, 500, 1000));
}

TEST_P(Client, NoticesAPromptThatWasCut) {
  for (int bytes : {2500, 11000}) {
    ASSERT_ASSIGN(Reply reply, ask({answer("yes")}, {std::string(bytes, 'a')}));
    EXPECT_EQ(reply.isPromptCut, bytes == 11000);
  }
}

TEST_P(Client, KeepsItsConnectionAlive) {
  int idleSeconds = 0;
  onRequest = [&] {
    for (int own = 0; own < 256; ++own) {
      int isOn = 0;
      socklen_t size = sizeof(isOn);
      if (!getsockopt(own, SOL_SOCKET, SO_KEEPALIVE, &isOn, &size) && isOn)
        getsockopt(own, IPPROTO_TCP, TCP_KEEPIDLE, &idleSeconds, &size);
    }
  };
  ASSERT_OK(ask({answer("yes")}));
  server->stop();
  EXPECT_EQ(idleSeconds, 30);
}

TEST_P(Client, StopsWaitingOnAnInterrupt) {
  // An interrupt is for good, so each case has a process of its own.
  auto interrupt = [&](const std::string &response) {
    allowDeferringInterrupts();
    deferInterrupts();
    // Ctrl-C also ends whoever reads the messages.
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    if (failsWith(ask({response}), kInterrupted))
      std::_Exit(int(model->usage().requests));
  };
  endpoint.wait = [](double) {
    std::raise(SIGTERM);
    sleepFor(1e9);
  };
  EXPECT_EXIT(interrupt(error(429, "slow")), testing::ExitedWithCode(1), "");
  endpoint.timeout = 1e6;
  onRequest = [] { std::raise(SIGINT); };
  EXPECT_EXIT(interrupt(ScriptedServer::kSilence), testing::ExitedWithCode(1),
              "");
}

TEST_P(Client, QuotesNoKeyFromAnyResponse) {
  std::string escaped = R"(made\u002dup\u002dkey\u002d0123456789)";
  for (const std::string &response :
       {httpResponse(401, R"({"detail": ")" + escaped + "\"}"),
        httpResponse(200, R"({"error": ")" + escaped + "\"}"),
        httpResponse(200, "<p>" + kKey),
        error(401, std::string(294, '.') + kKey)})
    EXPECT_THAT(ask({response}).message(),
                AllOf(HasSubstr("[key]"), Not(HasSubstr("made"))));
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
                          HasSubstr("\"max_completion_tokens\":32768")));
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
