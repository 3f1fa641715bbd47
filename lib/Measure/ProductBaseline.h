//===- ProductBaseline.h - SpGEMM by cuSPARSE -------------------*- C++ -*-===//
//
// Both functions work on the operands and the result of the gate, which checks
// what they compute. They keep no memory, whether they succeed or fail.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_MEASURE_PRODUCTBASELINE_H
#define SPARSEDITTO_LIB_MEASURE_PRODUCTBASELINE_H

#include "Baseline.h"

#include "sparseditto/Measure/ProductGate.h"

namespace sparseditto {

/// The faster right one of ALG1 and ALG2, or ALG3 if both fail. An untimed call
/// allocates all buffers.
Result<Baseline> measureFullProduct(Device &device, const Vendor &vendor,
                                    ProductGate &gate);

/// cusparseSpGEMMreuse_compute alone.
Result<Timing> measureProductValues(Device &device, const Vendor &vendor,
                                    ProductGate &gate);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MEASURE_PRODUCTBASELINE_H
