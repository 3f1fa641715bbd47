//===- Console.h - What a command tells its user ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_CONSOLE_H
#define SPARSEDITTO_STUDY_CONSOLE_H

#include "sparseditto/Agent/Tuner.h"

#include "llvm/Support/raw_ostream.h"

namespace sparseditto {

/// Standard output, or standard error if a file is written to the former.
llvm::raw_ostream &summaryStream();

/// Says why, if the device of `kind` "auto" is the emulator.
void noteMissingGpu(const std::string &kind, const DeviceInfo &device);

void printTuneText(const TuneReport &report, const Signature &signature);
/// `model` is the name of the one that was asked, if any.
void printTuneJson(const TuneReport &report, const Signature &signature,
                   const std::string &model);
/// As JSON, for an outside agent whose replies came from `files`.
void printVerdicts(const TuneReport &report,
                   std::span<const std::string> files);

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_CONSOLE_H
