//===- Baseline.h - SpGEMM by cuSPARSE --------------------------*- C++ -*-===//
//
// The functions work on the operands and the result of the gate, which checks
// what they compute. They keep no memory, whether they succeed or fail.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BASELINE_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BASELINE_H

#include "sparseditto/Measure/Cusparse.h"

#include "Gate.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace sparseditto {

/// The faster right one of ALG1 and ALG2, or ALG3 if both fail. An untimed call
/// allocates all buffers.
Result<Baseline> measureFullSpGEMM(Device &device, const Vendor &vendor,
                                   SpGEMMGate &gate);

/// One product by the same algorithms, with its descriptors and buffers. It
/// leaves `times` as it is if none can run.
void measureFirstSpGEMM(Device &device, const Vendor &vendor, SpGEMMGate &gate,
                        Startup &times);

/// cusparseSpGEMMreuse_compute alone.
Result<Baseline> measureSpGEMMValues(Device &device, const Vendor &vendor,
                                     SpGEMMGate &gate);

/// The toolkit's result, with that of any newer cuSPARSE as a peer, if it has
/// one.
Result<Baseline> measureEachCusparse(
    const Vendor &vendor,
    llvm::function_ref<Result<Baseline>(const Vendor &)> measure);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BASELINE_H
