//===- MatrixFiles.h - The matrices among files and folders -----*- C++ -*-===//

#ifndef SPARSEDITTO_STUDY_MATRIXFILES_H
#define SPARSEDITTO_STUDY_MATRIXFILES_H

#include "sparseditto/Support/Result.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <vector>

namespace sparseditto {

/// A matrix's name in tables: its file's, without folder and extensions, as
/// printable text.
std::string matrixName(llvm::StringRef withOptions);
bool hasMatrixExtension(llvm::StringRef path);

struct MatrixFile {
  std::string path;
  /// Longer than matrixName if another file of the set has that too.
  std::string name;
};

/// The files among `paths`, and the matrix files in the folders among them. It
/// names all that it skips, and declares the files as inputs.
Result<std::vector<MatrixFile>>
findMatrixFiles(llvm::ArrayRef<std::string> paths);

/// Of the whole file, unless `task` names one of its tasks.
void noteSkipped(const std::string &file, const std::string &reason,
                 const std::string &task = "");

} // namespace sparseditto

#endif // SPARSEDITTO_STUDY_MATRIXFILES_H
