//===- Destination.h - Where a path leads a writer --------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_SUPPORT_DESTINATION_H
#define SPARSEDITTO_LIB_SUPPORT_DESTINATION_H

#include "sparseditto/Support/Files.h"

#include <filesystem>
#include <sys/stat.h>

namespace sparseditto {

using Produce = std::function<void(const Append &)>;

struct Destination {
  /// Follows symbolic links, also to a file that is not there yet.
  static Result<Destination> of(const std::string &path);

  /// Nothing if there is no file.
  std::optional<struct stat> status() const;
  /// A new descriptor that adds to the stream, or -1 with `errno` set.
  int openStream() const;

  /// Absolute, and without links but for those that stand for descriptors.
  std::filesystem::path path;
  bool isStream = false;
  /// Not negative if the path names a descriptor of this process.
  int descriptor = -1;
};

/// Both return the error number, or 0.
int writeAll(int descriptor, std::string_view bytes);
int writePieces(int descriptor, const Produce &produce);

Failure cannotWrite(const std::string &path, int error);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_SUPPORT_DESTINATION_H
