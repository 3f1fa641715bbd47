//===- Questions.h - What a model may ask of a pattern ----------*- C++ -*-===//

#ifndef SPARSEDITTO_AGENT_LLM_QUESTIONS_H
#define SPARSEDITTO_AGENT_LLM_QUESTIONS_H

#include "sparseditto/Matrix/Csr.h"

namespace sparseditto::llm {

/// The questions and their meanings, as a list in Markdown.
std::string describeQuestions(const Patterns &patterns, bool sharesIndices);

/// The answer, or why there is none. It reads a few million entries at most.
/// Unless it `sharesIndices`, it holds only counts over many places.
std::string answerQuestion(const Patterns &patterns, std::string_view question,
                           bool sharesIndices);

} // namespace sparseditto::llm

#endif // SPARSEDITTO_AGENT_LLM_QUESTIONS_H
