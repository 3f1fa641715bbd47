//===- Json.h - JSON from, and for, other programs --------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_JSON_H
#define SPARSEDITTO_LIB_AGENT_LLM_JSON_H

#include "sparseditto/Support/Json.h"

namespace sparseditto::llm {

namespace json = llvm::json;

Result<json::Object> parseObject(llvm::StringRef text);

/// Empty if `object` is null or has no such string.
llvm::StringRef textOf(const json::Object *object, llvm::StringRef key);

/// At most about `most` bytes of valid UTF-8, with no control characters but
/// line feeds.
std::string shorten(llvm::StringRef text, size_t most);

/// Refuses an object whose `version` is another.
Status checkVersion(const json::Object &object, int version);

/// The file at `path` has an object on each line, which must name one of
/// `formats` and be of `version`.
Result<std::vector<json::Object>>
parseJsonLines(const std::string &path, llvm::StringRef contents,
               llvm::ArrayRef<llvm::StringRef> formats, int version);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_JSON_H
