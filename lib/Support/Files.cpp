//===- Files.cpp - Whole-file reads and atomic writes ---------------------===//

#include "sparseditto/Support/Files.h"
#include "Draft.h"

#include "sparseditto/Support/Memory.h"
#include "sparseditto/Support/PrivateFiles.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <unistd.h>

using namespace sparseditto;

Result<std::string> sparseditto::readFile(const std::string &path) {
  std::FILE *file = std::fopen(path.c_str(), "rbe");
  if (!file)
    return fail("cannot open '", path, "': ", std::strerror(errno));
  std::string contents;
  // The caller of the library may have a small stack.
  char block[1 << 13];
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> owner(file, std::fclose);
  while (size_t count = std::fread(block, 1, sizeof(block), file)) {
    if (contents.size() + count > contents.capacity() &&
        !checkMemory(2 * int64_t(contents.capacity()), path))
      return fail("cannot read '", path, "': it does not fit in memory");
    contents.append(block, count);
  }
  if (std::ferror(file))
    return fail("cannot read '", path, "': ", std::strerror(errno));
  return contents;
}

// These return the error number, or 0.

static int writeStream(const Destination &destination, const Produce &produce) {
  int stream = destination.openStream();
  if (stream < 0)
    return errno;
  int error = writePieces(stream, produce);
  return close(stream) == 0 || error ? error : errno;
}

/// It opens nothing, since the reader of a FIFO would take that for the end.
static int checkStream(const Destination &destination) {
  if (destination.descriptor >= 0) {
    int flags = fcntl(destination.descriptor, F_GETFL);
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
  }
  if (auto status = destination.status(); status && S_ISSOCK(status->st_mode))
    return ENXIO;
  return access(destination.path.c_str(), W_OK) == 0 ? 0 : errno;
}

static Status writeWithMode(const std::string &path, mode_t mode,
                            const Produce &produce) {
  SD_ASSIGN(Destination destination, Destination::of(path));
  if (int error = destination.isStream
                      ? writeStream(destination, produce)
                      : Draft(destination, mode).publish(produce))
    return cannotWrite(path, error);
  return ok();
}

Status sparseditto::streamFile(const std::string &path,
                               const Produce &produce) {
  return writeWithMode(path, 0666, produce);
}

Status sparseditto::writeFile(const std::string &path,
                              std::initializer_list<std::string_view> pieces) {
  return streamFile(path, [&](const Append &append) {
    for (std::string_view piece : pieces)
      append(piece);
  });
}

Status sparseditto::writePrivateFile(const std::string &path,
                                     std::string_view contents) {
  return writeWithMode(path, 0600,
                       [&](const Append &append) { append(contents); });
}

Status sparseditto::checkWritable(const std::string &path) {
  SD_ASSIGN(Destination destination, Destination::of(path));
  if (int error = destination.isStream ? checkStream(destination)
                                       : Draft(destination, 0600).open())
    return cannotWrite(path, error);
  return ok();
}
