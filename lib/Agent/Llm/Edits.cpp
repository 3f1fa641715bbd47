//===- Edits.cpp - Changes to a source ------------------------------------===//

#include "Json.h"
#include "sparseditto/Agent/Llm/Reply.h"

#include "llvm/ADT/StringExtras.h"

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

static constexpr size_t kMostEdits = 256, kLongestEdited = 1 << 20;

static Result<std::vector<Edit>> readPairs(StringRef text) {
  std::vector<Edit> edits;
  std::string *side = nullptr;
  for (StringRef line : llvm::split(text, '\n')) {
    StringRef bare = line.trim();
    if (bare.starts_with("<<<<") && bare.ends_with("SEARCH")) {
      if (side)
        break;
      side = &edits.emplace_back().before;
    } else if (side && side == &edits.back().before &&
               bare.starts_with("====")) {
      side = &edits.back().after;
    } else if (side && side == &edits.back().after &&
               bare.starts_with(">>>>")) {
      side = nullptr;
    } else if (side) {
      *side += line.rtrim('\r').str() + "\n";
    }
  }
  if (side)
    return fail("edit ", edits.size(), " lacks its line ",
                side == &edits.back().before ? "=======" : ">>>>>>> REPLACE");
  return edits;
}

/// Models miscount lines, so only the text of a hunk says where it goes.
static std::vector<Edit> readHunks(StringRef text) {
  std::vector<Edit> edits(1);
  for (StringRef line : llvm::split(text, '\n')) {
    if (line.starts_with("@@") || line.starts_with("--- ") ||
        line.starts_with("+++ ") || line.starts_with("diff ") ||
        line.starts_with("index ") || line.starts_with("\\ ")) {
      edits.emplace_back();
      continue;
    }
    bool isOld = line.consume_front("-"),
         isNew = !isOld && line.consume_front("+");
    if (!isOld && !isNew)
      line.consume_front(" ");
    if (!isNew)
      edits.back().before += line.rtrim('\r').str() + "\n";
    if (!isOld)
      edits.back().after += line.rtrim('\r').str() + "\n";
  }
  std::erase_if(edits,
                [](const Edit &edit) { return edit.before == edit.after; });
  return edits;
}

Result<std::vector<Edit>> llm::parseEdits(std::string_view text) {
  SD_ASSIGN(std::vector<Edit> edits, readPairs(text));
  if (edits.empty())
    edits = readHunks(text);
  if (edits.empty() || edits.size() > kMostEdits)
    return fail(
        "expected 1 to ", kMostEdits,
        " edits, each with <<<<<<< SEARCH, ======= and >>>>>>> REPLACE");
  return edits;
}

/// `places` gets where each character that is left was.
static std::string withoutSpaces(StringRef text, std::vector<size_t> &places) {
  std::string kept;
  for (auto [place, c] : llvm::enumerate(text))
    if (!llvm::isSpace(c)) {
      kept += c;
      places.push_back(place);
    }
  return kept;
}

Result<std::string> llm::applyEdits(std::string source,
                                    const std::vector<Edit> &edits) {
  for (auto [number, edit] : llvm::enumerate(edits)) {
    std::vector<size_t> places, unused;
    std::string text = withoutSpaces(source, places),
                wanted = withoutSpaces(edit.before, unused);
    size_t at = wanted.empty() ? std::string::npos : text.find(wanted);
    if (at == std::string::npos ||
        text.find(wanted, at + 1) != std::string::npos)
      return fail("edit ", number + 1, " fits ",
                  at == std::string::npos
                      ? "nowhere in the source"
                      : "several places, so give more lines",
                  ": ", shorten(StringRef(edit.before).trim(), 200));
    size_t start = places[at];
    source.replace(start, places[at + wanted.size() - 1] + 1 - start,
                   StringRef(edit.after).trim());
    if (source.size() > kLongestEdited)
      return fail("the edits make the source too long");
  }
  return source;
}
