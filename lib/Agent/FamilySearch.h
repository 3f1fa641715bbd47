//===- FamilySearch.h - Tuning the settings of a source ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_FAMILYSEARCH_H
#define SPARSEDITTO_LIB_AGENT_FAMILYSEARCH_H

#include "sparseditto/Agent/Proposer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace sparseditto {

/// The most choices of settings that are tried for one source.
constexpr size_t kMostMembers = 12;

/// From `first`, which has had its trial, moves one setting at a time for as
/// long as that is faster. Returns the fastest right member, or else `first`.
Candidate searchFamily(Candidate first,
                       llvm::function_ref<Candidate(std::string)> trySource);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_FAMILYSEARCH_H
