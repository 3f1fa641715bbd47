//===- Templates.h - Written kernels for any pattern ------------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_TEMPLATES_H
#define SPARSEDITTO_AGENT_LLM_TEMPLATES_H

#include "sparseditto/Agent/Problem.h"

namespace sparseditto::llm {

/// A folder of sources that have won. Each file is a source whose first line
/// says on what.
class TemplateLibrary {
public:
  /// The folder that the environment names. Nothing if the library is off.
  static std::optional<TemplateLibrary> open();
  explicit TemplateLibrary(std::string folder) : folder(std::move(folder)) {}

  /// It does nothing unless the source says that it is for any pattern.
  Status add(const std::string &source, const Problem &wonOn) const;
  /// The few that have won on the most similar problems, the nearest first.
  /// `warn` hears of each file that cannot be read.
  std::vector<std::string>
  find(const Problem &problem,
       llvm::function_ref<void(const std::string &)> warn) const;

private:
  std::string folder;
};

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_TEMPLATES_H
