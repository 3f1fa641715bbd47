//===- ReplyFuzzer.cpp - Any bytes from a language model ------------------===//

#include "Fuzzer.h"

#include "sparseditto/Agent/Llm/Reply.h"
#include "sparseditto/Dialect/SparseDitto/Attributes.h"

#include "llvm/Support/JSON.h"

using namespace sparseditto;

static void readProposal(std::string_view text) {
  Result<llm::Proposal> proposal = llm::parseProposal(text);
  if (!proposal)
    return;
  expect(!proposal->variations.empty() || !proposal->configs.empty() ||
             !proposal->source.empty() || !proposal->edits.empty() ||
             !proposal->questions.empty(),
         "a proposal holds something");
  expect(llvm::json::isUTF8(proposal->summary) &&
             proposal->summary.find_first_of("\n\x1b") == std::string::npos,
         "the summary is one printable line");
  for (const llm::Edit &edit : proposal->edits)
    expect(llm::applyEdits(edit.before, {edit}) ||
               llvm::StringRef(edit.before).trim().empty(),
           "an edit fits its own text");
  for (const std::string &config : proposal->configs)
    if (Result<Design> design = parseDesign(config)) {
      Result<Design> again = parseDesign(printDesign(*design));
      expect(verifyDesign(*design) && again && *again == *design,
             "a design that parses is legal and reads back");
    }
}

void sparseditto::fuzz(std::string_view input) {
  readProposal(input);
  if (Result<llm::Reply> reply = llm::parseReply(input)) {
    expect(reply->inputTokens >= 0 && reply->outputTokens >= 0,
           "no count of tokens is negative");
    readProposal(reply->text);
  }
}
