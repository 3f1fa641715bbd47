//===- Model.h - Asking a language model ------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_MODEL_H
#define SPARSEDITTO_AGENT_LLM_MODEL_H

#include "sparseditto/Agent/Llm/Reply.h"

#include <functional>
#include <memory>
#include <span>

namespace sparseditto::llm {

struct Request {
  std::string system, user;
  /// If not empty, the JSON schema that the reply must follow.
  std::string schema;
  /// How much of `user` later requests start with too, so that a service may
  /// cache it.
  size_t sharedBytes = 0;
  /// The source that an edit changes, unless it names another.
  int base = 0;
};

struct Usage {
  /// Retries included.
  int64_t requests = 0;
  int64_t inputTokens = 0, outputTokens = 0;
};

class Model {
public:
  virtual ~Model() = default;
  /// A failure is final: all retries have been made, or a limit is reached.
  virtual Result<Reply> ask(const Request &request) = 0;
  /// The replies in the order of the requests, which may run side by side.
  virtual std::vector<Result<Reply>> askAll(std::span<const Request> requests) {
    std::vector<Result<Reply>> replies;
    for (const Request &request : requests)
      replies.push_back(replies.empty() || replies.back() ? ask(request)
                                                          : replies.back());
    return replies;
  }
  const Usage &usage() const { return spent; }

protected:
  Usage spent;
};

struct Endpoint {
  /// An API's base or the whole URL, or `replay:FILE` for a transcript.
  std::string url, model;
  /// For all requests together, input and output.
  int64_t tokenBudget = 1'000'000;
  /// Seconds for one request.
  double timeout = 600;
  /// If not empty, the file that records each request and its reply.
  std::string transcript;
  /// The first cap on a reply, reasoning included. OpenAI advises 25,000.
  int64_t replyTokens = 32768;
  /// If not empty, how hard the model should reason, in its service's words.
  std::string effort;
  /// Waits so many seconds before a retry. By default it sleeps.
  std::function<void(double)> wait;
};

/// Sends nothing yet. The key comes from the environment.
Result<std::unique_ptr<Model>> openModel(const Endpoint &endpoint);

/// Passes requests on to `model`, and writes the transcript after each.
Result<std::unique_ptr<Model>> record(std::unique_ptr<Model> model,
                                      const Endpoint &endpoint);

/// Gives the replies of a transcript in their order, whatever it is asked:
/// prompts hold measured times, and so never repeat exactly. It also takes the
/// external turns of a file of trajectories.
Result<std::unique_ptr<Model>> replay(const std::string &path);

/// Puts a stand-in in place of the user, the password, the query and the long
/// parts of the path of each URL in `arguments`, and overwrites them in the
/// original strings.
void hideUrlSecrets(std::span<char *> arguments);

/// `url` with what its stand-ins stand for.
std::string revealUrlSecrets(std::string url);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_MODEL_H
