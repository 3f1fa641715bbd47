//===- ReportWritten.h - The report on a model's kernels --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_REPORTWRITTEN_H
#define SPARSEDITTO_LIB_STUDY_REPORTWRITTEN_H

#include "sparseditto/Study/Tsv.h"

#include "llvm/Support/raw_ostream.h"

namespace sparseditto::report {

/// Whether it is a table of bench/written.py.
bool hasWritten(const Tsv &table);
/// In Markdown.
Status printWritten(llvm::raw_ostream &out, const Tsv &table);

} // namespace sparseditto::report

#endif // SPARSEDITTO_LIB_STUDY_REPORTWRITTEN_H
