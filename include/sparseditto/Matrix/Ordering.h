//===- Ordering.h - Row orders with good locality ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_ORDERING_H
#define SPARSEDITTO_MATRIX_ORDERING_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// All rows, so ordered that neighbours share many columns at every scale: a
/// few rows for registers, hundreds for L1, thousands for L2. The result
/// depends on the pattern alone.
std::vector<int32_t> clusterRows(const CsrPattern &pattern);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_ORDERING_H
