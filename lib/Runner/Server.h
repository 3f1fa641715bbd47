//===- Server.h - Calling a program's functions for a client ----*- C++ -*-===//
//
// The server first sends a Channel message with the "functions" of addWrappers.
// A call is then the function's number and its arguments, and the reply is a
// word of 0 and its results. A word has 64 bits.
//
// A dense tensor or a scalar is a word for each dimension, and its elements. A
// sparse argument is the length of a file's name, and that name. A sparse
// result is its two sizes, its number of entries, and for each the row, the
// column and the value. If a call fails, the server says why on standard error
// and exits.
//
// Both sides come in one package, so the protocol has no version.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_RUNNER_SERVER_H
#define SPARSEDITTO_LIB_RUNNER_SERVER_H

#include "sparseditto/Measure/Channel.h"

#include "mlir/IR/BuiltinOps.h"

namespace sparseditto {

constexpr const char *kTakeWord = "sparsedittoTakeWord",
                     *kTakeBytes = "sparsedittoTakeBytes",
                     *kTakeName = "sparsedittoTakeName",
                     *kGiveWord = "sparsedittoGiveWord",
                     *kGiveBytes = "sparsedittoGiveBytes";

inline std::string wrapperName(size_t number) {
  return concat("sparseditto_call_", number);
}

/// Describes each public function, by its "name" and either a "refusal" or its
/// "arguments" and "results". In the second case it adds a wrapper, which has
/// no arguments and calls the five functions above.
llvm::json::Array addWrappers(mlir::ModuleOp module);

/// Those five. With `tracksMemory` also stand-ins for malloc and its kin, so
/// that all which a call leaves allocated can be freed after it.
std::vector<std::pair<const char *, void *>> serverFunctions(bool tracksMemory);

/// Runs the wrappers that the client asks for. Only one may serve at a time.
Status serve(const Channel &channel,
             llvm::ArrayRef<void (*)(void **)> wrappers);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_RUNNER_SERVER_H
