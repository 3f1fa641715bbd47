//===- Writers.h - The formats that a matrix is saved in --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_WRITERS_H
#define SPARSEDITTO_LIB_MATRIX_IO_WRITERS_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Support/Files.h"

namespace sparseditto::io {

/// The general coordinate form.
void writeMatrixMarket(const Append &append, const CsrPattern &pattern,
                       std::string_view values, ElementType type);

/// CSR, as scipy.sparse.save_npz writes it without compression.
void writeNpz(const Append &append, const CsrPattern &pattern,
              std::string_view values, ElementType type);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_WRITERS_H
