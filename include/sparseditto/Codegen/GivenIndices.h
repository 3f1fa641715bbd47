//===- GivenIndices.h - Taking over a caller's CSR indices ------*- C++ -*-===//
//
// These add call steps to a program that has the inputs which
// Runtime/Precompiled.h names.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_GIVENINDICES_H
#define SPARSEDITTO_CODEGEN_GIVENINDICES_H

#include "sparseditto/Codegen/KernelBuilder.h"

namespace sparseditto {

/// Makes `name` the address of 32-bit indices: that of `given<Array>` or, if
/// `hasWide<Array>`, of a copy at `place`. `count` and `place` are expressions.
Status addNarrowing(Plan &plan, Program &program, const std::string &name,
                    const std::string &array, const std::string &count,
                    const std::string &place);

/// Waits for the steps so far, and sets `isBad` to whether the given arrays
/// have a row pointer or, with `checksColumns`, a column that is out of range.
/// The same launch also does `other`, on `otherThreads` more threads at the
/// start of its grid, which saves a few microseconds.
Status addIndexCheck(Plan &plan, Program &program,
                     llvm::function_ref<void(KernelBuilder &)> other,
                     const std::string &otherThreads);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_GIVENINDICES_H
