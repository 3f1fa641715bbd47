//===- Destination.cpp - Where a path leads a writer ----------------------===//

#include "Destination.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

using namespace sparseditto;
namespace fs = std::filesystem;

Failure sparseditto::cannotWrite(const std::string &path, int error) {
  return fail("cannot write '", path, "': ", std::strerror(error));
}

Result<Destination> Destination::of(const std::string &path) {
  if (path == "-")
    return Destination{"/dev/stdout", true, STDOUT_FILENO};
  // This also refuses a loop of links, and those that we may not follow.
  struct stat status;
  bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && (errno != ENOENT || path.empty()))
    return cannotWrite(path, errno);
  if (exists && S_ISDIR(status.st_mode))
    return cannotWrite(path, EISDIR);

  std::error_code error;
  for (fs::path at = path;;) {
    fs::path folder = fs::canonical(at.parent_path() / ".", error);
    if (error)
      return cannotWrite(path, error.value());
    at = folder / at.filename();
    // To open the file behind a descriptor again would lose its position.
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd") {
      if (!exists)
        return cannotWrite(path, EBADF);
      bool isOwn = fs::equivalent(folder, "/proc/self/fd", error) ||
                   fs::equivalent(folder, "/proc/thread-self/fd", error);
      return Destination{at, true,
                         isOwn ? std::atoi(at.filename().c_str()) : -1};
    }
    fs::path target = fs::read_symlink(at, error);
    if (error)
      return Destination{at, exists && !S_ISREG(status.st_mode)};
    at = folder / target;
  }
}

std::optional<struct stat> Destination::status() const {
  struct stat status;
  if (descriptor >= 0 ? fstat(descriptor, &status)
                      : stat(path.c_str(), &status))
    return std::nullopt;
  return status;
}

int Destination::openStream() const {
  return descriptor >= 0
             ? fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
             : open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

int sparseditto::writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // Whoever shares a pipe with us may have told it not to block.
      pollfd room = {descriptor, POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

int sparseditto::writePieces(int descriptor, const Produce &produce) {
  constexpr size_t kBufferBytes = 1 << 16;
  std::string buffer;
  int error = 0;
  auto send = [&](std::string_view bytes) {
    if (!error)
      error = writeAll(descriptor, bytes);
  };
  produce([&](std::string_view piece) {
    if (buffer.size() + piece.size() > kBufferBytes) {
      send(buffer);
      buffer.clear();
    }
    if (piece.size() > kBufferBytes)
      send(piece);
    else
      buffer += piece;
  });
  send(buffer);
  return error;
}
