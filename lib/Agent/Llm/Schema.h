//===- Schema.h - Designs, as a planner sees it -----------------*- C++ -*-===//
//
// A planner changes known designs instead of writing whole ones. The APIs want
// every field of an object filled in, and few combinations of all are legal.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_SCHEMA_H
#define SPARSEDITTO_LIB_AGENT_LLM_SCHEMA_H

#include "sparseditto/Agent/Llm/Reply.h"

namespace sparseditto::llm {

/// For up to `count` variations of `bases` designs, with up to `changes` each.
std::string plannerSchema(int bases, int count, int changes);

/// The config `base` with the changes, as text. It may be illegal.
Result<std::string> applyChanges(const std::string &base,
                                 const std::vector<Change> &changes);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_SCHEMA_H
