//===- PatternHash.h - Plans that are bound to a pattern --------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_PATTERNHASH_H
#define SPARSEDITTO_RUNTIME_PATTERNHASH_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// The SHA-256 of a pattern, or of an SpGEMM's two, in hexadecimal.
std::string hashPatterns(const CsrPattern &a, const CsrPattern *b = nullptr);

/// Refuses patterns other than those that the tuned program is bound to.
Status checkPatterns(const Plan &plan, const CsrPattern &a,
                     const CsrPattern *b = nullptr);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PATTERNHASH_H
