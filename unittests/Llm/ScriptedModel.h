//===- ScriptedModel.h - A model whose replies are given --------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_LLM_SCRIPTEDMODEL_H
#define SPARSEDITTO_UNITTESTS_LLM_SCRIPTEDMODEL_H

#include "sparseditto/Agent/Llm/Proposers.h"

namespace sparseditto::llm {

/// Requests with a schema are the planner's. It fails once a script has ended.
struct ScriptedModel final : Model {
  Result<Reply> ask(const Request &request) override {
    std::vector<Reply> &script = request.schema.empty() ? coder : planner;
    requests.push_back(request);
    ++spent.requests;
    if (script.empty())
      return fail("the script has ended");
    Reply reply = script.front();
    script.erase(script.begin());
    return reply;
  }

  std::vector<Result<Reply>> askAll(std::span<const Request> round) override {
    rounds.push_back(round.size());
    return Model::askAll(round);
  }

  std::vector<size_t> rounds;
  std::vector<Reply> planner, coder;
  std::vector<Request> requests;
};

/// A planner's reply, with a design for each size of block.
inline Reply proposeBlocks(std::initializer_list<int> blocks) {
  std::string designs;
  for (int block : blocks)
    designs += concat(designs.empty() ? "" : ", ",
                      R"({"base": 0, "changes": [{"field": "block", "value": )",
                      block, "}]}");
  return {R"({"designs": [)" + designs + "]}"};
}

inline std::string exampleSource(const std::string &op) {
  return std::string(operatorOf({op}).contract()->example);
}

} // namespace sparseditto::llm

#endif // SPARSEDITTO_UNITTESTS_LLM_SCRIPTEDMODEL_H
