//===- Formats.h - The readers and writers of matrix formats ----*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_FORMATS_H
#define SPARSEDITTO_LIB_MATRIX_IO_FORMATS_H

#include "Archive.h"
#include "LineReader.h"
#include "Options.h"
#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Support/Files.h"

namespace sparseditto::io {

// Each `is` function judges by the start of the text. No reader's messages name
// the file: readMatrix adds that.

bool isMatrixMarket(std::string_view head);
Result<CsrMatrix> readMatrixMarket(LineReader &reader);

bool isHarwellBoeing(std::string_view head);
Result<CsrMatrix> readHarwellBoeing(LineReader &reader);

bool isSmtx(std::string_view head);
Result<CsrMatrix> readSmtx(LineReader &reader);

bool isDimacs(std::string_view head);
Result<CsrMatrix> readDimacs(LineReader &reader, const Options &options);

/// Whether it is what pandas writes for columns without names, and no edges.
bool isNumberedTable(std::string_view head);
Result<CsrMatrix> readTable(LineReader &reader, const Options &options);

Result<CsrMatrix> readMetis(LineReader &reader);

Result<CsrMatrix> readTns(LineReader &reader, const Options &options);

Result<CsrMatrix> readEdgeList(LineReader &reader, const Options &options);

/// Reads the members from the current one on.
Result<CsrMatrix> readNpz(Archive &archive);

/// Unpacks `stream` and picks its reader. `depth` counts the archives around
/// it.
Result<CsrMatrix> readAnyFormat(StreamPtr stream, std::string_view name,
                                const Options &options = {}, int depth = 0);

/// The general coordinate form.
void writeMatrixMarket(const Append &append, const CsrPattern &pattern,
                       std::string_view values, ElementType type);

/// CSR, as scipy.sparse.save_npz writes it without compression.
void writeNpz(const Append &append, const CsrPattern &pattern,
              std::string_view values, ElementType type);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_FORMATS_H
