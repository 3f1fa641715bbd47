//===- Contest.h - Challenging the built-in search's winner -----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_LLM_CONTEST_H
#define SPARSEDITTO_LIB_AGENT_LLM_CONTEST_H

#include "sparseditto/Agent/Tuner.h"

namespace sparseditto::llm {

/// Gives the task's challenger its turns against the winner in `report`.
Result<ContestReport> holdContest(Worker &worker, const Task &task,
                                  const TuneReport &report);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_LIB_AGENT_LLM_CONTEST_H
