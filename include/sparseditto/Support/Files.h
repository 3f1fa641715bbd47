//===- Files.h - Whole-file reads and atomic writes -------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_FILES_H
#define SPARSEDITTO_SUPPORT_FILES_H

#include "sparseditto/Support/Result.h"

#include <functional>
#include <initializer_list>

namespace sparseditto {

Result<std::string> readFile(const std::string &path);

/// Writes `pieces`, one after the other. A regular file appears whole or not at
/// all, and on failure an older one stays as it was.
Status writeFile(const std::string &path,
                 std::initializer_list<std::string_view> pieces);

using Append = std::function<void(std::string_view piece)>;

/// Like writeFile, for contents that are too large to hold at once.
Status streamFile(const std::string &path,
                  const std::function<void(const Append &)> &produce);

/// Refuses now, before long work, a path that writeFile would refuse later.
Status checkWritable(const std::string &path);

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_FILES_H
