//===- Stream.h - Bytes that are read once, in order ------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_STREAM_H
#define SPARSEDITTO_LIB_MATRIX_IO_STREAM_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <memory>
#include <span>

namespace sparseditto::io {

/// A file on disk, which any number of threads may read at once.
struct RegularFile {
  /// Fills `buffer`, unless the file ends first. Returns the count of bytes.
  Result<size_t> readAt(int64_t offset, std::span<char> buffer) const;

  int descriptor;
  int64_t size;
};

/// A file, or a view of another stream that unpacks or decodes it. Nothing has
/// to seek, so pipes work and no unpacked copy is ever held.
class Stream {
public:
  virtual ~Stream() = default;

  /// Fills `buffer`, unless the stream ends first. Returns the count of bytes.
  Result<size_t> read(std::span<char> buffer);

  /// The next `count` bytes or fewer, which the next read still returns.
  Result<std::string_view> peek(size_t count);

  /// Reads to the end, which is where checksums are verified.
  Status drain();

  /// Exempts `bytes` from the limit on unpacked size, for a caller that has
  /// already found the memory for them.
  void exempt(int64_t bytes);

  /// The bytes that have been read.
  int64_t position() const { return produced - int64_t(peeked.size()); }

  /// Whether it has yielded over `ratio` times the bytes that were read from
  /// the file for that.
  bool hasUnpackedOver(int64_t ratio) {
    return produced - exempted > ratio * file().produced;
  }

  /// The file that has this stream's very bytes, if there is one.
  virtual std::optional<RegularFile> regularFile() const { return {}; }

protected:
  explicit Stream(Stream *source) : source(source) {}

  /// Yields at least one byte, or none at the end.
  virtual Result<size_t> produce(std::span<char> buffer) = 0;

private:
  Result<size_t> fill(std::span<char> buffer);
  Stream &file() { return source ? source->file() : *this; }

  Stream *source;
  std::string peeked;
  int64_t produced = 0, exempted = 0;
  /// Of the file: what all streams on it have drained at a suspicious ratio.
  int64_t skipped = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

Result<StreamPtr> openFile(const std::string &path);

/// Removes gzip, bzip2, xz and zstd compression, if there is any.
Result<StreamPtr> decompress(StreamPtr stream);

/// Turns text that starts with the byte-order mark of UTF-16 into UTF-8.
Result<StreamPtr> decodeText(StreamPtr stream);

/// Adds the file's name to a failure.
template <typename T>
Result<T> inFile(const std::string &path, Result<T> result) {
  if (result)
    return result;
  return fail("'", path, "': ", result.message());
}

/// Returns the Result of `body(stream)` for the unpacked file.
template <typename Body>
auto withUnpacked(const std::string &path, const Body &body)
    -> decltype(body(StreamPtr())) {
  SD_ASSIGN(StreamPtr stream, openFile(path));
  SD_ASSIGN(stream, inFile(path, decompress(std::move(stream))));
  return inFile(path, body(std::move(stream)));
}

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_STREAM_H
