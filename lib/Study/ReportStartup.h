//===- ReportStartup.h - The report on bench --startup ----------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_REPORTSTARTUP_H
#define SPARSEDITTO_LIB_STUDY_REPORTSTARTUP_H

#include "sparseditto/Study/Tsv.h"

#include "llvm/Support/raw_ostream.h"

namespace sparseditto::report {

bool isStartup(const Tsv &table);

/// Prints a section for each GPU and type. Returns a title and a picture for
/// each that has several numbers of calls.
Result<std::vector<std::pair<std::string, std::string>>>
printStartupTable(llvm::raw_ostream &out, const Tsv &table);

} // namespace sparseditto::report

#endif // SPARSEDITTO_LIB_STUDY_REPORTSTARTUP_H
