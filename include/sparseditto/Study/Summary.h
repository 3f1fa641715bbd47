//===- Summary.h - What a tuning job found, as text and as JSON -*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_SUMMARY_H
#define SPARSEDITTO_STUDY_SUMMARY_H

#include "sparseditto/Agent/Tuner.h"

namespace sparseditto {

void printTuneText(const TuneReport &report, const Signature &signature);
/// `model` is the name of the one that was asked, if any.
void printTuneJson(const TuneReport &report, const Signature &signature,
                   const std::string &model);
/// As JSON, for an outside agent whose replies came from `files`.
void printVerdicts(const TuneReport &report,
                   std::span<const std::string> files);

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_SUMMARY_H
