//===- Transcript.h - Recording and replaying a model -----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_TRANSCRIPT_H
#define SPARSEDITTO_LIB_AGENT_LLM_TRANSCRIPT_H

#include "sparseditto/Agent/Llm/Model.h"

namespace sparseditto::llm {

/// Passes requests on to `model`, and writes the transcript after each.
Result<std::unique_ptr<Model>> record(std::unique_ptr<Model> model,
                                      const Endpoint &endpoint);

/// Gives the replies of a transcript in their order, whatever it is asked:
/// prompts hold measured times, and so never repeat exactly.
Result<std::unique_ptr<Model>> replay(const std::string &path);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_TRANSCRIPT_H
