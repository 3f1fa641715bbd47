//===- Json.h - Parsing JSON from anywhere ----------------------*- C++ -*-===//
//
// Only for the libraries that link LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_SUPPORT_JSON_H
#define SPARSEDITTO_SUPPORT_JSON_H

#include "llvm/Support/JSON.h"

namespace sparseditto {

/// Unlike LLVM's recursive parser on its own, it is safe on any nesting.
inline llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text) {
  constexpr int kDeepest = 64;
  int64_t depth = 0;
  bool isQuoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '"')
      isQuoted = !isQuoted;
    else if (isQuoted)
      i += c == '\\';
    else
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > kDeepest)
      return llvm::createStringError("it is nested over %d deep", kDeepest);
  }
  return llvm::json::parse(text);
}

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_JSON_H
