//===- CoordinateKernels.h - Kernels on a list of entries -------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_COORDINATEKERNELS_H
#define SPARSEDITTO_CODEGEN_COORDINATEKERNELS_H

#include "sparseditto/Runtime/Coordinates.h"

namespace sparseditto {

/// Those that CoordinateReduction launches.
Status addCoordinateKernels(Plan &plan, CoordinateDesign design);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_COORDINATEKERNELS_H
