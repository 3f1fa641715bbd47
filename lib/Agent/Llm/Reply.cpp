//===- Reply.cpp - Reading what a language model sends --------------------===//

#include "sparseditto/Agent/Llm/Reply.h"
#include "Json.h"

#include "llvm/ADT/StringExtras.h"

#include <algorithm>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

static constexpr size_t kLongestSummary = 200, kMostProposals = 16,
                        kMostChanges = 256, kMostQuestions = 8;

static int64_t tokensOf(const json::Object &body,
                        std::initializer_list<StringRef> keys) {
  int64_t sum = 0;
  if (const json::Object *usage = body.getObject("usage"))
    for (StringRef key : keys)
      sum +=
          std::clamp<int64_t>(usage->getInteger(key).value_or(0), 0, INT32_MAX);
  return sum;
}

/// A string, or blocks of which only some are text.
static std::string contentOf(const json::Object &message) {
  std::string text = textOf(&message, "content").str();
  if (const json::Array *blocks = message.getArray("content"))
    for (const json::Value &block : *blocks)
      if (textOf(block.getAsObject(), "type") == "text")
        text += textOf(block.getAsObject(), "text");
  return text;
}

static Stop stopOf(StringRef reason) {
  if (reason == "length" || reason == "max_tokens" ||
      reason == "model_context_window_exceeded")
    return Stop::Truncated;
  return reason == "refusal" || reason == "content_filter" ? Stop::Refused
                                                           : Stop::Finished;
}

Result<Reply> llm::parseReply(std::string_view body) {
  SD_ASSIGN(json::Object object, parseObject(body));
  if (object.getArray("content"))
    return Reply{contentOf(object), stopOf(textOf(&object, "stop_reason")),
                 tokensOf(object, {"input_tokens", "cache_read_input_tokens",
                                   "cache_creation_input_tokens"}),
                 tokensOf(object, {"output_tokens"})};
  const json::Array *choices = object.getArray("choices");
  const json::Object *choice =
      choices && !choices->empty() ? choices->front().getAsObject() : nullptr;
  const json::Object *message = choice ? choice->getObject("message") : nullptr;
  if (!message)
    return fail("the reply holds no message");
  // Gemini counts its thinking only in the total.
  int64_t input = tokensOf(object, {"prompt_tokens"}),
          output = std::max(tokensOf(object, {"completion_tokens"}),
                            tokensOf(object, {"total_tokens"}) - input);
  return Reply{contentOf(*message),
               textOf(message, "refusal").empty()
                   ? stopOf(textOf(choice, "finish_reason"))
                   : Stop::Refused,
               input, output};
}

static Result<Change> readChange(const json::Object *object) {
  const json::Value *value = object ? object->get("value") : nullptr;
  if (!value || textOf(object, "field").empty())
    return fail("a change needs a \"field\" and a \"value\"");
  std::optional<StringRef> word = value->getAsString();
  Change change{object->getInteger("part").value_or(0),
                textOf(object, "field").str(),
                word ? word->str() : printJson(*value)};
  if (change.value.empty() || !llvm::all_of(change.value, llvm::isAlnum))
    return fail("the value '", shorten(change.value, 40),
                "' is neither a name nor a whole number");
  return change;
}

static Result<std::vector<Variation>> readVariations(StringRef text) {
  SD_ASSIGN(json::Object object, parseObject(text));
  const json::Array *designs = object.getArray("designs");
  if (!designs || designs->empty())
    return fail("expected a list of \"designs\" that is not empty");
  std::vector<Variation> variations;
  for (const json::Value &item : *designs) {
    const json::Object *design = item.getAsObject();
    const json::Array *changes = design ? design->getArray("changes") : nullptr;
    if (!changes || !design->getInteger("base"))
      return fail("a design needs a \"base\" and a list of \"changes\"");
    if (changes->size() > kMostChanges)
      return fail("a design has over ", kMostChanges, " changes");
    Variation variation{*design->getInteger("base")};
    for (const json::Value &change : *changes) {
      SD_ASSIGN(variation.changes.emplace_back(),
                readChange(change.getAsObject()));
    }
    variations.push_back(std::move(variation));
    if (variations.size() == kMostProposals)
      break;
  }
  return variations;
}

/// Each ends where its brackets close, or else with the text.
static std::vector<std::string> findConfigs(StringRef text) {
  constexpr StringRef kStart = "#sparseditto.config<";
  // Deeper than any legal design, and shallow enough for MLIR's parser.
  constexpr int kDeepest = 32;
  std::vector<std::string> configs;
  while (configs.size() < kMostProposals &&
         !(text = text.substr(text.find(kStart))).empty()) {
    size_t end = kStart.size();
    for (int depth = 1; depth && depth < kDeepest && end < text.size(); ++end)
      depth += (text[end] == '<') - (text[end] == '>');
    configs.push_back(text.take_front(end).str());
    text = text.drop_front(end);
  }
  return configs;
}

namespace {
/// A reply's code blocks, and the first line of its prose.
struct Markdown {
  struct Block {
    /// What follows its opening fence.
    StringRef label, text;
  };

  explicit Markdown(StringRef text);
  std::vector<Block> blocks;
  StringRef summary;
};
} // namespace

Markdown::Markdown(StringRef text) {
  const char *open = nullptr;
  StringRef label;
  for (StringRef rest = text; !rest.empty();) {
    auto [line, after] = rest.split('\n');
    rest = after;
    if (!line.ltrim().starts_with("```")) {
      if (!open && summary.empty())
        summary = line.trim();
    } else if (open) {
      blocks.push_back({label, StringRef(open, line.begin() - open)});
      open = nullptr;
    } else if (!after.empty()) {
      open = after.begin();
      label = line.trim(" \t\r`");
    }
  }
  if (open)
    blocks.push_back({label, StringRef(open, text.end() - open)});
}

static bool holdsEdits(const Markdown::Block &block) {
  return block.label.starts_with("edit") || block.label == "diff" ||
         block.label == "patch" || block.text.contains("<<<< SEARCH") ||
         block.text.contains("\n@@ -");
}

/// Takes the edits of all blocks, or else the last source.
static Status readCode(llvm::ArrayRef<Markdown::Block> blocks,
                       Proposal &proposal) {
  for (const Markdown::Block &block : blocks) {
    if (holdsEdits(block)) {
      SD_ASSIGN(std::vector<Edit> edits, parseEdits(block.text));
      llvm::append_range(proposal.edits, edits);
      if (int base; block.label.starts_with("edit") &&
                    !block.label.substr(4).trim().getAsInteger(10, base))
        proposal.base = base;
    } else if (block.text.contains("__global__")) {
      // Earlier blocks are drafts, and later ones may be remarks.
      proposal.source = block.text;
    }
  }
  // Beside edits, a source without a plan only quotes.
  bool isWhole = StringRef(proposal.source).contains("/* plan");
  if (isWhole)
    proposal.edits.clear();
  else if (!proposal.edits.empty())
    proposal.source.clear();
  for (const Markdown::Block &block : llvm::reverse(blocks))
    if (!isWhole && !proposal.source.empty() &&
        block.text.ltrim().starts_with("/* plan")) {
      proposal.source.insert(0, block.text);
      break;
    }
  return ok();
}

Result<Proposal> llm::parseProposal(std::string_view reply) {
  StringRef text = reply;
  text.consume_front("\xef\xbb\xbf");
  // Some servers leave a model's reasoning in its text, and some templates open
  // it themselves.
  for (auto [open, close] :
       {std::pair("<think>", "</think>"), {"[THINK]", "[/THINK]"}})
    if (text.contains(close) || text.ltrim().starts_with(open))
      text = text.rsplit(close).second;
  Markdown markdown(text);
  Proposal proposal;
  if (markdown.blocks.empty())
    markdown.blocks = {{"", text}};
  else
    proposal.summary = shorten(markdown.summary, kLongestSummary);
  for (const auto &[label, block] : markdown.blocks)
    if (label == "ask")
      for (StringRef line : llvm::split(block, '\n'))
        if (!line.trim().empty() && proposal.questions.size() < kMostQuestions)
          proposal.questions.push_back(shorten(line.trim(), 80));
  SD_TRY(readCode(markdown.blocks, proposal));
  if (!proposal.source.empty() || !proposal.edits.empty())
    return proposal;
  for (const auto &[label, block] : llvm::reverse(markdown.blocks)) {
    if (block.ltrim().starts_with("{")) {
      SD_ASSIGN(proposal.variations, readVariations(block));
      return proposal;
    }
    if (!(proposal.configs = findConfigs(block)).empty())
      return proposal;
  }
  if (proposal.questions.empty() &&
      (proposal.configs = findConfigs(text)).empty())
    return fail("it holds no designs, no #sparseditto.config, no "
                "__global__ function, no edit and no question");
  return proposal;
}
