//===- Estimates.h - Guesses about a product kernel -*- C++
//-*-===//

#ifndef SPARSEDITTO_CODEGEN_ESTIMATES_H
#define SPARSEDITTO_CODEGEN_ESTIMATES_H

#include "sparseditto/Codegen/Format.h"

namespace sparseditto {

/// The entries in a cell of a layout.
double entriesPerCell(const Workload &w, const Settings &s);

/// The bytes of a column index, on average.
double indexBytes(const Workload &w, const Settings &s);

/// A guess at the registers of a thread.
int registersOf(const Workload &w, const Settings &s);

/// The most blocks on a multiprocessor that should not spill. Left to itself
/// ptxas takes more registers, and SpMM then has too few gathers in flight.
int fittingOccupancy(const Workload &w, const Design &design);

/// Reordering takes seconds on a large matrix, and has never won a large SpMV.
inline bool mayReorder(const Workload &w) {
  return w.f.entries * w.width > 1e5 && w.f.meanRow > 2 &&
         (w.width > 1 || w.fitsL2());
}

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_ESTIMATES_H
