//===- Client.cpp - OpenAI's and Anthropic's APIs -------------------------===//

#include "Http.h"
#include "Json.h"
#include "Transcript.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <thread>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

static constexpr int kMostTries = 5, kMostTimeouts = 2;
/// For the retries of one request together.
static constexpr double kMostWaitingSeconds = 120;
/// A shorter reply would only be cut off.
static constexpr int64_t kFewestReplyTokens = 256;

static constexpr const char *kOpenAiHost = "api.openai.com",
                            *kAnthropicHost = "api.anthropic.com";

/// On the high side, for code and numbers.
static int64_t estimateTokens(size_t bytes) { return int64_t(bytes / 3 + 1); }

namespace {

class Client final : public Model {
public:
  Client(Endpoint endpoint, Url url, std::string key)
      : endpoint(std::move(endpoint)), url(std::move(url)),
        key(std::move(key)) {}

  Result<Reply> ask(const Request &request) override;

private:
  std::vector<std::string> headers() const;
  std::string bodyOf(const Request &request, int64_t maxTokens) const;
  bool adaptTo(StringRef complaint, const Request &request);
  std::string withoutKey(StringRef text) const;

  Endpoint endpoint;
  Url url;
  std::string key;
  bool isAnthropic = url.path.ends_with("/messages");
  /// OpenAI's reasoning models refuse the old name, and some servers ignore
  /// the new one.
  bool usesNewTokenName = url.host == kOpenAiHost;
  bool sendsSchema = true;
};

} // namespace

/// Servers quote keys in their errors.
std::string Client::withoutKey(StringRef text) const {
  // A short one is a dummy for a local server, and may occur in any code.
  if (key.size() < 8)
    return text.str();
  return llvm::join(llvm::split(text, key), "[key]");
}

std::vector<std::string> Client::headers() const {
  std::vector<std::string> lines = {"Content-Type: application/json"};
  if (isAnthropic)
    lines.emplace_back("anthropic-version: 2023-06-01");
  if (!key.empty())
    lines.push_back((isAnthropic ? "x-api-key: " : "Authorization: Bearer ") +
                    key);
  return lines;
}

static void eraseEverywhere(json::Value &value, StringRef key) {
  if (json::Object *object = value.getAsObject()) {
    object->erase(key);
    for (auto &member : *object)
      eraseEverywhere(member.second, key);
  } else if (json::Array *array = value.getAsArray()) {
    for (json::Value &item : *array)
      eraseEverywhere(item, key);
  }
}

std::string Client::bodyOf(const Request &request, int64_t maxTokens) const {
  json::Object body{{"model", jsonText(endpoint.model)}};
  body[usesNewTokenName && !isAnthropic ? "max_completion_tokens"
                                        : "max_tokens"] = maxTokens;
  json::Array messages;
  if (isAnthropic)
    body["system"] = jsonText(request.system);
  else
    messages.push_back(json::Object{{"role", "system"},
                                    {"content", jsonText(request.system)}});
  messages.push_back(
      json::Object{{"role", "user"}, {"content", jsonText(request.user)}});
  body["messages"] = std::move(messages);

  if (Result<json::Object> parsed = parseObject(request.schema);
      parsed && sendsSchema) {
    json::Value schema = std::move(*parsed);
    if (isAnthropic) {
      eraseEverywhere(schema, "maxItems");
      body["output_config"] =
          json::Object{{"format", json::Object{{"type", "json_schema"},
                                               {"schema", std::move(schema)}}}};
    } else {
      body["response_format"] = json::Object{
          {"type", "json_schema"},
          {"json_schema", json::Object{{"name", "designs"},
                                       {"strict", true},
                                       {"schema", std::move(schema)}}}};
    }
  }
  return print(std::move(body));
}

static bool mentionsAny(StringRef text,
                        std::initializer_list<StringRef> words) {
  return llvm::any_of(
      words, [&](StringRef word) { return text.contains_insensitive(word); });
}

/// Whether it has dropped or renamed a field that the server complains of.
/// Replies are checked here anyway, so they can do without a schema.
bool Client::adaptTo(StringRef complaint, const Request &request) {
  if (!usesNewTokenName && complaint.contains("max_completion_tokens"))
    return usesNewTokenName = true;
  return !request.schema.empty() &&
         mentionsAny(complaint, {"schema", "response_format", "output_config",
                                 "grammar"}) &&
         std::exchange(sendsSchema, false);
}

static bool isWorthRetrying(const HttpResponse &response) {
  if (mentionsAny(response.body,
                  {"exceed_context_size_error", "insufficient_quota",
                   "enforced_spend_limit_reached"}))
    return false;
  if (auto advice = response.headers.find("x-should-retry");
      advice != response.headers.end())
    return advice->second == "true";
  return response.status >= 500 ||
         llvm::is_contained({0, 200, 408, 409, 429}, response.status);
}

static std::string complaintOf(const HttpResponse &response) {
  Result<json::Object> body = parseObject(response.body);
  StringRef message = body ? textOf(body->getObject("error"), "message") : "";
  return message.empty() ? response.body : message.str();
}

Result<Reply> Client::ask(const Request &request) {
  int64_t input = estimateTokens(request.system.size() + request.user.size());
  double waited = 0;
  for (int tries = 1, timeouts = 0;; ++tries) {
    int64_t left =
        endpoint.tokenBudget - spent.inputTokens - spent.outputTokens - input;
    if (left < kFewestReplyTokens)
      return fail("the budget of ", endpoint.tokenBudget, " tokens is spent");
    ++spent.requests;
    SD_ASSIGN(HttpResponse response,
              post(url, headers(),
                   bodyOf(request, std::min(request.maxTokens, left)),
                   endpoint.timeout));
    response.body = withoutKey(response.body);
    std::string cause = response.body;
    if (response.status == 200) {
      Result<Reply> reply = parseReply(response.body);
      if (reply) {
        // The budget must hold for a server that counts nothing, too.
        spent.inputTokens += reply->inputTokens ? reply->inputTokens : input;
        spent.outputTokens += reply->outputTokens
                                  ? reply->outputTokens
                                  : estimateTokens(reply->text.size());
        // JSON's escapes may have hidden it so far.
        reply->text = withoutKey(reply->text);
        return reply;
      }
      cause = reply.message();
    } else if (response.status) {
      cause = concat("HTTP ", response.status, ": ",
                     shorten(withoutKey(complaintOf(response)), 300));
    }
    if (response.status == 400 && adaptTo(response.body, request))
      continue;
    if (!isWorthRetrying(response))
      return fail(cause);
    if (tries >= kMostTries || (timeouts += response.timedOut) == kMostTimeouts)
      return fail(cause, " (after ", tries, " tries)");
    double seconds = response.retryAfter().value_or(0.25 * (1 << tries));
    if ((waited += seconds) > kMostWaitingSeconds)
      return fail(cause, " (retries would wait over ", int(kMostWaitingSeconds),
                  " s)");
    if (endpoint.wait)
      endpoint.wait(seconds);
    else
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }
}

/// A vendor's own variable goes to that vendor alone.
static Result<std::string> findKey(const Url &url) {
  const char *name = "SPARSEDITTO_LLM_KEY";
  if (!std::getenv(name) && url.scheme == "https")
    name = url.host == kOpenAiHost      ? "OPENAI_API_KEY"
           : url.host == kAnthropicHost ? "ANTHROPIC_API_KEY"
                                        : name;
  StringRef key = StringRef(std::getenv(name)).trim();
  if (!llvm::all_of(key, llvm::isPrint))
    return fail(name, " holds a character that no key has");
  return key.str();
}

static Result<std::unique_ptr<Model>> connect(const Endpoint &endpoint) {
  if (StringRef path = endpoint.url; path.consume_front("replay:")) {
    if (llvm::sys::fs::equivalent(path, endpoint.transcript))
      return fail("cannot write '", endpoint.transcript,
                  "': it is also the transcript to replay");
    return replay(path.str());
  }
  SD_ASSIGN(Url url, Url::parse(endpoint.url));
  if (endpoint.model.empty())
    return fail("a model's URL needs the model's name too");
  url.path = StringRef(url.path).rtrim('/').str();
  if (url.path.empty())
    url.path = "/v1";
  if (!url.path.ends_with("/messages") &&
      !url.path.ends_with("/chat/completions"))
    url.path += url.host == kAnthropicHost ? "/messages" : "/chat/completions";
  SD_ASSIGN(std::string key, findKey(url));
  return std::make_unique<Client>(endpoint, std::move(url), std::move(key));
}

Result<std::unique_ptr<Model>> llm::openModel(const Endpoint &endpoint) {
  if (endpoint.tokenBudget < 1)
    return fail("the token budget must be positive");
  if (!(endpoint.timeout > 0))
    return fail("the model's timeout must be positive");
  SD_ASSIGN(std::unique_ptr<Model> model, connect(endpoint));
  if (endpoint.transcript.empty())
    return model;
  return record(std::move(model), endpoint);
}
