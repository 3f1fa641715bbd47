//===- Mappings.h - Settings that proposals start from ----------*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_MAPPINGS_H
#define SPARSEDITTO_CODEGEN_MAPPINGS_H

#include "sparseditto/Codegen/Format.h"

namespace sparseditto {

int powerOfTwoNear(double value, int least, int most);

/// The hardware mapping for a column tile of at most `tile` columns, of which a
/// thread has at most `bytes` bytes of sums.
Settings mapping(const Workload &w, int tile = 128, int bytes = 16);

/// The mappings that are worth a start: all columns at once, with more of them
/// for each thread, and narrow tiles whose slab of x stays in the caches.
std::vector<Settings> mappings(const Workload &w);

/// The entries for each thread with which the grid just fills half the GPU. The
/// other half is for the next call, which overlaps.
int fillingCut(const Workload &w, const Settings &s);

IndexCode plainIndex(const Workload &w);

/// The index codes to try, the likeliest first.
std::vector<IndexCode> indexCodes(const Workload &w);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_MAPPINGS_H
