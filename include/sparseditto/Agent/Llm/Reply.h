//===- Reply.h - Reading what a language model sends ------------*- C++ -*-===//
//
// Nothing here is trusted. Both parsers take any bytes.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_LLM_REPLY_H
#define SPARSEDITTO_AGENT_LLM_REPLY_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <vector>

namespace sparseditto::llm {

enum class Stop : uint8_t { Finished, Truncated, Refused };

struct Reply {
  std::string text;
  Stop stop = Stop::Finished;
  /// 0 where the endpoint does not say.
  int64_t inputTokens = 0, outputTokens = 0;
  /// Whether `inputTokens` suggests that the server dropped some of the prompt.
  bool isPromptCut = false;
  /// For one that is replayed: Request::base as it was then.
  std::optional<int> base;
};

/// Reads the body of a chat completion, or of one of Anthropic's messages.
Result<Reply> parseReply(std::string_view body);

/// Sets one field of a design. A part after the last is a copy of the last.
struct Change {
  int64_t part = 0;
  std::string field, value;
};

/// One of the designs that the model was shown, by number, with changes.
struct Variation {
  int64_t base = 0;
  std::vector<Change> changes;
};

/// Puts `after` in the one place of a source that has `before`.
struct Edit {
  std::string before, after;
};

/// What the text of a reply puts forward. It has questions, or one of the four
/// kinds of candidate, or both.
struct Proposal {
  /// The model's own account of it, in one short line.
  std::string summary;
  std::vector<Variation> variations;
  /// Each is `#sparseditto.config<...>`.
  std::vector<std::string> configs;
  /// CUDA C++.
  std::string source;
  std::vector<Edit> edits;
  /// The number of the source that those are for, if the reply says.
  std::optional<int> base;
  std::vector<std::string> questions;
};

/// Takes a planner's JSON, CUDA C++, edits or designs, bare or among prose.
Result<Proposal> parseProposal(std::string_view text);

/// Pairs of SEARCH and REPLACE, or the hunks of a unified diff.
Result<std::vector<Edit>> parseEdits(std::string_view text);
/// Spaces may differ. It fails unless each edit fits exactly one place.
Result<std::string> applyEdits(std::string source,
                               const std::vector<Edit> &edits);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_REPLY_H
