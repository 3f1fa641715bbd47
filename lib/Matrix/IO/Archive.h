//===- Archive.h - The members of tar and zip files -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_ARCHIVE_H
#define SPARSEDITTO_LIB_MATRIX_IO_ARCHIVE_H

#include "Stream.h"

struct archive;

namespace sparseditto::io {

/// Walks the regular files of an archive. As a stream, it is the current one.
class Archive final : public Stream {
public:
  static constexpr size_t kSignatureBytes = 512;
  static bool hasSignature(std::string_view head);

  explicit Archive(Stream &packed);
  ~Archive() override;

  /// Moves to the first or the next member. Returns false after the last.
  Result<bool> next();

  const std::string &memberName() const { return name; }

  /// The current member, as a stream that may be peeked at and wrapped.
  StreamPtr openMember();

private:
  Result<size_t> produce(std::span<char> output) override;
  Failure lastFailure() const;

  Stream &packed;
  archive *reader = nullptr;
  std::string name;
  int64_t members = 0;
  bool memberEnded = true;
  std::optional<Failure> packedFailure;
  char buffer[1 << 16];
};

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_ARCHIVE_H
