//===- ReportSection.h - The report on one GPU and type ---------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_REPORTSECTION_H
#define SPARSEDITTO_LIB_STUDY_REPORTSECTION_H

#include "Ratios.h"

#include "llvm/Support/raw_ostream.h"

namespace sparseditto::report {

/// Prints all about the rows of one GPU and element type.
std::vector<Plot> printSection(llvm::raw_ostream &out, const std::string &title,
                               const Rows &rows);

} // namespace sparseditto::report

#endif // SPARSEDITTO_LIB_STUDY_REPORTSECTION_H
