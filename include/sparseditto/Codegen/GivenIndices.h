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

/// Work for the first blocks of the check's grid, which saves a launch.
struct SideWork {
  llvm::function_ref<void(KernelBuilder &)> emit;
  /// An expression.
  std::string threads;
  /// One block runs this afterwards, if an index is bad.
  llvm::function_ref<void(KernelBuilder &)> emitUndoing;
};

/// Posts to the mailbox, as its last act, whether the given arrays have a row
/// pointer or, with `checksColumns`, a column that is out of range.
Status addIndexCheck(Plan &plan, Program &program, const SideWork &side);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_GIVENINDICES_H
