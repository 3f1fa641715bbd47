//===- ReportPeers.h - The report on the scripts in bench/ ------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_STUDY_REPORTPEERS_H
#define SPARSEDITTO_LIB_STUDY_REPORTPEERS_H

#include "sparseditto/Study/Tsv.h"

#include "llvm/Support/raw_ostream.h"

namespace sparseditto::report {

/// Whether each row sets our time against that of a peer: another program,
/// another library or the sum of products.
bool hasPeers(const Tsv &table);
/// In Markdown.
Status printPeers(llvm::raw_ostream &out, const Tsv &table);

} // namespace sparseditto::report

#endif // SPARSEDITTO_LIB_STUDY_REPORTPEERS_H
