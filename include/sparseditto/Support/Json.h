//===- Json.h - JSON from and for other programs ----------------*- C++ -*-===//
//
// Only for the libraries that link LLVM, as SparseDittoJson does.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_SUPPORT_JSON_H
#define SPARSEDITTO_SUPPORT_JSON_H

#include "sparseditto/Support/Result.h"

#include "llvm/Support/JSON.h"

namespace sparseditto {

/// Unlike LLVM's recursive parser, it is safe on any nesting.
Result<llvm::json::Value> parseJson(llvm::StringRef text);

/// On one line, with sorted keys. A number that is not finite becomes null.
std::string printJson(const llvm::json::Value &value);

/// With what is not UTF-8 replaced, as LLVM's values need it.
inline std::string validUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_JSON_H
