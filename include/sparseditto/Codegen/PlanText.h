//===- PlanText.h - A plan as text, for people ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_PLANTEXT_H
#define SPARSEDITTO_CODEGEN_PLANTEXT_H

#include "sparseditto/Runtime/Plan.h"

#include "llvm/ADT/StringRef.h"

namespace sparseditto {

/// Its task, and the packers, guards and steps of each program.
std::string printSteps(const Plan &plan);

/// Each kernel's `gpu.module`, with MLIR's marker for split files between them.
std::string printKernelIr(const Plan &plan);

std::string printKernelPtx(const Plan &plan);

/// Safe for a terminal. Code keeps its lines and its tabs.
std::string printCode(llvm::StringRef code);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_PLANTEXT_H
