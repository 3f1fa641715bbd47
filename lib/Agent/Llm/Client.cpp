//===- Client.cpp - OpenAI's and Anthropic's APIs -------------------------===//

#include "Http.h"
#include "Json.h"
#include "Secrets.h"

#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Support/Interrupt.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

#include <cmath>
#include <future>
#include <numeric>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::Regex;
using llvm::StringRef;

static constexpr int kMostTries = 5, kMostTimeouts = 2;
/// For the retries of one request together. Rate limits are by the minute.
static constexpr double kMostWaitingSeconds = 120;
static constexpr double kLongestBackOffSeconds = 16;
/// A shorter reply would only be cut off.
static constexpr int64_t kFewestReplyTokens = 256;

static constexpr const char *kOpenAiHost = "api.openai.com",
                            *kAnthropicHost = "api.anthropic.com";

/// On the high side, for code and numbers.
static int64_t estimateTokens(size_t bytes) { return int64_t(bytes / 3 + 1); }

namespace {

/// How long a reply may be. Reasoning counts against the cap, so too small a
/// one leaves no answer. Too large a one is refused, and no API says beforehand
/// what it takes.
struct ReplyCap {
  /// For a prompt of `input` tokens.
  int64_t tokens(int64_t input) const {
    // The estimate of the input is high, so the server may still have room.
    return std::min(wanted, std::max(context - input, kFewestReplyTokens));
  }
  /// After a reply that was cut off.
  void raise() {
    wanted = std::min(2 * wanted, std::midpoint(wanted, refused));
  }
  /// After a refusal of `sent`. False if no smaller cap is of use.
  bool lower(StringRef complaint, int64_t input, int64_t sent);

  int64_t wanted;
  /// The least cap that was refused, and the room for a prompt and its reply.
  int64_t refused = INT32_MAX, context = INT32_MAX;
};

class Client final : public Model {
public:
  Client(Endpoint endpoint, Url url, std::string key)
      : endpoint(std::move(endpoint)), url(std::move(url)),
        key(std::move(key)) {}

  Result<Reply> ask(const Request &request) override;
  std::vector<Result<Reply>> askAll(std::span<const Request> requests) override;

private:
  std::vector<std::string> headers() const;
  std::string bodyOf(const Request &request, int64_t maxTokens) const;
  bool adaptTo(StringRef complaint, const Request &request);
  Result<Reply> askWithRetries(const Request &request,
                               std::unique_lock<std::mutex> &lock);
  Reply accept(Reply reply, size_t promptBytes);
  /// All words of the server and of libcurl pass through here, or through
  /// `accept`.
  std::string quote(StringRef text) const {
    return shorten(secrets.removeFromMessage(text), 300);
  }

  Endpoint endpoint;
  Url url;
  std::string key;
  Secrets secrets{url.path, url.query};
  /// For the usage and all below. A request holds it, but not while it waits.
  std::mutex mutex;
  ReplyCap cap{endpoint.replyTokens};
  bool isAnthropic = url.path.ends_with("/messages");
  /// OpenAI's reasoning models refuse the old name, and some servers ignore
  /// the new one.
  bool usesNewTokenName = url.host == kOpenAiHost;
  bool sendsSchema = true;
};

/// The failed tries of one request.
class Retries {
public:
  /// The seconds to wait before the next try, or why there is none.
  Result<double> after(const HttpResponse &response);

private:
  int tries = 0, faults = 0, timeouts = 0;
  double waited = 0;
};

} // namespace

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
  json::Object body{{"model", validUtf8(endpoint.model)}};
  body[usesNewTokenName && !isAnthropic ? "max_completion_tokens"
                                        : "max_tokens"] = maxTokens;
  json::Array messages;
  if (isAnthropic)
    body["system"] = validUtf8(request.system);
  else
    messages.push_back(json::Object{{"role", "system"},
                                    {"content", validUtf8(request.system)}});
  json::Value content = validUtf8(request.user);
  // The others cache any common start of their own accord.
  if (StringRef user = request.user; isAnthropic && request.sharedBytes)
    content = json::Array{
        json::Object{{"type", "text"},
                     {"text", validUtf8(user.take_front(request.sharedBytes))},
                     {"cache_control", json::Object{{"type", "ephemeral"}}}},
        json::Object{{"type", "text"},
                     {"text", validUtf8(user.substr(request.sharedBytes))}}};
  messages.push_back(
      json::Object{{"role", "user"}, {"content", std::move(content)}});
  body["messages"] = std::move(messages);

  json::Object output;
  if (!endpoint.effort.empty())
    (isAnthropic ? output["effort"] : body["reasoning_effort"]) =
        validUtf8(endpoint.effort);
  if (Result<json::Object> parsed = parseObject(request.schema);
      parsed && sendsSchema) {
    json::Value schema = std::move(*parsed);
    if (isAnthropic) {
      eraseEverywhere(schema, "maxItems");
      output["format"] =
          json::Object{{"type", "json_schema"}, {"schema", std::move(schema)}};
    } else {
      body["response_format"] = json::Object{
          {"type", "json_schema"},
          {"json_schema", json::Object{{"name", "designs"},
                                       {"strict", true},
                                       {"schema", std::move(schema)}}}};
    }
  }
  if (!output.empty())
    body["output_config"] = std::move(output);
  return printJson(std::move(body));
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
  return !request.schema.empty() && !complaint.contains("effort") &&
         mentionsAny(complaint, {"schema", "response_format", "output_config",
                                 "grammar"}) &&
         std::exchange(sendsSchema, false);
}

/// Whether `complaint` says that the prompt and the cap are too large.
static bool refusesCap(StringRef complaint) {
  static const Regex sum(
      "context[ _](length|limit|window)|max_model_len|request too large",
      Regex::IgnoreCase),
      name("max(imum)?[ _]?(completion|new|output)?[ _]?tokens|token limit",
           Regex::IgnoreCase),
      excess("too (large|high|big)|exceed|maximum|at most|range|less "
             "than|fewer|[<>]",
             Regex::IgnoreCase);
  return sum.match(complaint) ||
         (name.match(complaint) && excess.match(complaint));
}

bool ReplyCap::lower(StringRef complaint, int64_t input, int64_t sent) {
  static const Regex size(
      "(context length|max_model_len)[ a-z_=(]{1,24}([0-9]+)");
  llvm::SmallVector<StringRef> parts;
  if (int64_t told; size.match(complaint, &parts) &&
                    !parts[2].getAsInteger(10, told) &&
                    told - input >= kFewestReplyTokens && told - input < sent) {
    context = told;
    return true;
  }
  refused = sent;
  wanted = sent / 2;
  return wanted >= kFewestReplyTokens;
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

Result<double> Retries::after(const HttpResponse &response) {
  ++tries;
  // A rate limit, a model that loads and an overload all pass with time.
  faults += !llvm::is_contained({429, 503, 529}, response.status);
  timeouts += response.timedOut;
  double left = kMostWaitingSeconds - waited;
  if (faults == kMostTries || timeouts == kMostTimeouts || left <= 0)
    return fail("after ", tries, " tries");
  double seconds =
      std::min({std::ldexp(0.25, tries), kLongestBackOffSeconds, left});
  // Advice that has failed so often no longer shortens a wait.
  if (std::optional<double> asked = response.retryAfter())
    seconds = tries < kMostTries ? *asked : std::max(*asked, seconds);
  if (seconds > left)
    return fail("retries would wait over ", int(kMostWaitingSeconds), " s");
  waited += seconds;
  return seconds;
}

static std::string complaintOf(const HttpResponse &response) {
  Result<json::Object> body = parseObject(response.body);
  if (body)
    for (StringRef message : {textOf(body->getObject("error"), "message"),
                              textOf(&*body, "message")})
      if (!message.empty())
        return message.str();
  return response.body;
}

/// Ollama silently cuts a long prompt to its context, or to half of that.
static bool seemsCut(size_t promptBytes, int64_t tokens) {
  constexpr int64_t kMostBytesPerToken = 5, kSmallestContext = 2048;
  return tokens && (tokens * kMostBytesPerToken < int64_t(promptBytes) ||
                    (tokens >= kSmallestContext &&
                     (llvm::isPowerOf2_64(tokens) || llvm::isMask_64(tokens))));
}

Reply Client::accept(Reply reply, size_t promptBytes) {
  // The budget must hold for a server that counts nothing, too.
  spent.inputTokens +=
      reply.inputTokens ? reply.inputTokens : estimateTokens(promptBytes);
  spent.outputTokens += reply.outputTokens ? reply.outputTokens
                                           : estimateTokens(reply.text.size());
  if (reply.stop == Stop::Truncated)
    cap.raise();
  reply.isPromptCut = url.host != kOpenAiHost && url.host != kAnthropicHost &&
                      seemsCut(promptBytes, reply.inputTokens);
  reply.text = secrets.removeFromCode(reply.text);
  return reply;
}

Result<Reply> Client::askWithRetries(const Request &request,
                                     std::unique_lock<std::mutex> &lock) {
  size_t bytes = request.system.size() + request.user.size();
  int64_t input = estimateTokens(bytes);
  for (Retries retries; !isInterrupted();) {
    int64_t left =
        endpoint.tokenBudget - spent.inputTokens - spent.outputTokens - input;
    if (left < kFewestReplyTokens)
      return fail("the budget of ", endpoint.tokenBudget, " tokens is spent");
    ++spent.requests;
    int64_t most = std::min(cap.tokens(input), left);
    std::string body = bodyOf(request, most);
    std::pair dialect(usesNewTokenName, sendsSchema);
    lock.unlock();
    Result<HttpResponse> response =
        post(url, headers(), body, endpoint.timeout);
    lock.lock();
    if (!response)
      return fail(quote(response.message()));
    long status = response->status;
    std::string cause = status ? concat("HTTP ", status, ": ") : "";
    if (status == 200) {
      Result<Reply> reply = parseReply(response->body);
      if (reply)
        return accept(std::move(*reply), bytes);
      cause = reply.message() + ": ";
    }
    std::string complaint = complaintOf(*response);
    cause += quote(complaint);
    // Prepaid credit and a limit on tokens by the minute count the cap, and
    // waiting cannot help.
    if (llvm::is_contained({400, 402, 413, 422}, status)
            ? refusesCap(complaint)
            : status == 429 && mentionsAny(complaint, {"request too large"})) {
      if (cap.lower(complaint, input, most))
        continue;
      return fail(cause);
    }
    // A request beside this one may have met the same complaint first.
    if (status == 400 && (adaptTo(response->body, request) ||
                          dialect != std::pair(usesNewTokenName, sendsSchema)))
      continue;
    if (!isWorthRetrying(*response))
      return fail(cause);
    Result<double> seconds = retries.after(*response);
    if (!seconds)
      return fail(cause, " (", seconds.message(), ")");
    lock.unlock();
    (endpoint.wait ? endpoint.wait : sleepFor)(*seconds);
    lock.lock();
  }
  return fail(kInterrupted);
}

Result<Reply> Client::ask(const Request &request) {
  std::unique_lock lock(mutex);
  ReplyCap before = cap;
  Result<Reply> reply = askWithRetries(request, lock);
  // A prompt that fits with no cap says nothing of the next op's.
  if (!reply)
    cap = before;
  return reply;
}

std::vector<Result<Reply>> Client::askAll(std::span<const Request> requests) {
  int64_t most = spent.inputTokens + spent.outputTokens;
  for (const Request &request : requests)
    most += estimateTokens(request.system.size() + request.user.size()) +
            2 * cap.wanted;
  // Near the end of the budget, each must know what the one before has spent.
  if (requests.size() == 1 || most > endpoint.tokenBudget)
    return Model::askAll(requests);
  std::stop_source stop;
  std::vector<std::future<Result<Reply>>> pending;
  for (const Request &request : requests)
    pending.push_back(std::async(std::launch::async, [&] {
      std::stop_token token = stop.get_token();
      Cancellation scope(token);
      return ask(request);
    }));
  std::vector<Result<Reply>> replies;
  for (std::future<Result<Reply>> &reply : pending) {
    auto isOver = [&](int milliseconds) {
      return reply.wait_for(std::chrono::milliseconds(milliseconds)) ==
             std::future_status::ready;
    };
    if (!waitUntil(isOver, INFINITY))
      stop.request_stop();
    replies.push_back(reply.get());
  }
  return replies;
}

/// A vendor's own variable goes to that vendor alone.
static Result<std::string> findKey(const Url &url) {
  const char *name = kOwnKey;
  if (!std::getenv(name) && url.scheme == "https")
    name = url.host == kOpenAiHost      ? kOpenAiKey
           : url.host == kAnthropicHost ? kAnthropicKey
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
  SD_ASSIGN(Url url, Url::parse(revealUrlSecrets(endpoint.url)));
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
  if (endpoint.replyTokens < 1 || endpoint.replyTokens > 1'000'000'000)
    return fail("llm-reply-tokens must be from 1 to 1000000000");
  if (!(endpoint.timeout > 0))
    return fail("the model's timeout must be positive");
  SD_ASSIGN(std::unique_ptr<Model> model, connect(endpoint));
  if (endpoint.transcript.empty())
    return model;
  return record(std::move(model), endpoint);
}
