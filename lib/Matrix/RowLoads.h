//===- RowLoads.h - How multiplications spread over rows --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_ROWLOADS_H
#define SPARSEDITTO_LIB_MATRIX_ROWLOADS_H

#include "sparseditto/Matrix/Features.h"

namespace sparseditto {

/// Sets the features that follow from the multiplications of each row.
void describeRowLoads(std::span<const int32_t> products, Features &features);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_MATRIX_ROWLOADS_H
