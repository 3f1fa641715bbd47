//===- Embedded.h - Files that the build puts in the binary -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_EMBEDDED_H
#define SPARSEDITTO_LIB_AGENT_LLM_EMBEDDED_H

#include <string_view>

namespace sparseditto::llm {

/// A file of prompts/, or Config.json: the records of Config.td.
std::string_view embeddedFile(std::string_view name);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_EMBEDDED_H
