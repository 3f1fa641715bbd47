//===- Narrowing.h - What is lost in a narrow type --------------*- C++ -*-===//

#ifndef SPARSEDITTO_MATRIX_NARROWING_H
#define SPARSEDITTO_MATRIX_NARROWING_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto {

/// Refuses the `result` of a product, computed in f32 from narrowed factors,
/// if a value, a term or a sum outside its type's range has made it wrong. A
/// tiny value is harmless beside larger terms. Unless the factors come near the
/// end of a range, it only scans them.
Status checkProductRange(const CsrMatrix &a, const DenseMatrix &x,
                         std::span<const double> result,
                         ElementType operandType, ElementType resultType);
Status checkProductRange(const CsrMatrix &a, const CsrMatrix &b,
                         const CsrMatrix &result);

} // namespace sparseditto

#endif // SPARSEDITTO_MATRIX_NARROWING_H
