//===- RowClasses.h - A product's rows, from its features -------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWCLASSES_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWCLASSES_H

#include "sparseditto/Matrix/Features.h"

namespace sparseditto {

/// So many rows of an SpGEMM that are taken to be alike.
struct RowClass {
  double rows;
  /// Of each: its multiplications, its entries in A and in the result, and the
  /// columns from the first of those to the last.
  double products, length, entries, span;
};

/// From the lightest rows to the heaviest one, as if the logarithm of their
/// products had a normal distribution.
std::vector<RowClass> estimateRows(const Features &f);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_BINS_ROWCLASSES_H
