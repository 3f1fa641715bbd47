//===- Transcript.cpp - Recording and replaying a model -------------------===//

#include "Json.h"
#include "Secrets.h"

#include "sparseditto/Agent/Llm/Model.h"
#include "sparseditto/Agent/Llm/Trajectory.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Streams.h"

using namespace sparseditto;
using namespace sparseditto::llm;

static constexpr const char *kFormat = "sparseditto-transcript";
static constexpr int kVersion = 1;
static constexpr const char *kStops[] = {"finished", "truncated", "refused"};

namespace {

class Recorder final : public Model {
public:
  Recorder(std::unique_ptr<Model> model, const Endpoint &endpoint)
      : model(std::move(model)), name(endpoint.model),
        file(endpoint.transcript) {}

  Result<Reply> ask(const Request &request) override {
    return askAll({&request, 1})[0];
  }

  std::vector<Result<Reply>>
  askAll(std::span<const Request> requests) override {
    std::vector<Result<Reply>> replies = model->askAll(requests);
    spent = model->usage();
    for (auto [request, reply] : llvm::zip_equal(requests, replies))
      addLine(request, reply);
    if (Status saved = file.save(lines); !saved)
      replies.assign(replies.size(), saved.failure());
    return replies;
  }

private:
  void addLine(const Request &request, const Result<Reply> &reply) {
    json::Object line{{"format", kFormat},
                      {"version", kVersion},
                      {"model", validUtf8(name)},
                      {"system", validUtf8(request.system)},
                      {"prompt", validUtf8(request.user)}};
    if (reply) {
      line["reply"] = validUtf8(reply->text);
      line["base"] = reply->base.value_or(request.base);
      line["stop"] = kStops[int(reply->stop)];
      line["input_tokens"] = reply->inputTokens;
      line["output_tokens"] = reply->outputTokens;
    } else {
      line["failure"] = validUtf8(reply.message());
    }
    lines += printJson(std::move(line)) + "\n";
  }

  std::unique_ptr<Model> model;
  std::string name, lines;
  GrowingFile file;
};

class Player final : public Model {
public:
  explicit Player(std::vector<Result<Reply>> replies)
      : replies(std::move(replies)) {}

  Result<Reply> ask(const Request &) override {
    if (spent.requests == std::ssize(replies))
      return fail("the transcript ends after ", replies.size(), " replies");
    const Result<Reply> &reply = replies[spent.requests++];
    if (reply) {
      spent.inputTokens += reply->inputTokens;
      spent.outputTokens += reply->outputTokens;
    }
    return reply;
  }

private:
  std::vector<Result<Reply>> replies;
};

} // namespace

Result<std::unique_ptr<Model>> llm::record(std::unique_ptr<Model> model,
                                           const Endpoint &endpoint) {
  SD_TRY(checkWritable(endpoint.transcript));
  return std::make_unique<Recorder>(std::move(model), endpoint);
}

Result<std::unique_ptr<Model>> llm::replay(const std::string &path) {
  SD_ASSIGN(std::string contents, readUnpacked(path));
  SD_ASSIGN(std::vector<json::Object> lines,
            parseJsonLines(path, contents, {kFormat, kTurnFormat}, kVersion));
  std::vector<Result<Reply>> replies;
  for (const json::Object &line : lines) {
    if (textOf(&line, "format") == kTurnFormat &&
        textOf(&line, "origin") != kExternal)
      continue;
    if (auto failure = line.getString("failure")) {
      replies.emplace_back(
          fail(shorten(Secrets().removeFromMessage(*failure), 1000)));
      continue;
    }
    const auto *stop =
        llvm::find(kStops, line.getString("stop").value_or(*kStops));
    if (!line.getString("reply") || stop == std::end(kStops))
      return fail("'", path, "': turn ", replies.size() + 1,
                  " has no reply, or an unknown stop");
    auto tokens = [&](const char *key) {
      return std::clamp<int64_t>(line.getInteger(key).value_or(0), 0,
                                 INT32_MAX);
    };
    replies.emplace_back(Reply{textOf(&line, "reply").str(),
                               Stop(stop - kStops), tokens("input_tokens"),
                               tokens("output_tokens"), false,
                               int(line.getInteger("base").value_or(0))});
  }
  if (replies.empty() && !lines.empty())
    return fail("'", path, "': expected the format '", kFormat,
                "', or the turns of sd-run try");
  return std::make_unique<Player>(std::move(replies));
}
