//===- LockedFile.cpp - A file that writers take turns on -----------------===//

#include "sparseditto/Support/LockedFile.h"
#include "Draft.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace sparseditto;

Result<LockedFile> LockedFile::open(const std::string &path) {
  while (true) {
    LockedFile self(
        ::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
        path);
    if (self.file < 0)
      return cannotWrite(path, errno);
    struct stat locked, named;
    if (flock(self.file, LOCK_EX) != 0 || fstat(self.file, &locked) != 0) {
      if (errno == EINTR)
        continue;
      return fail("cannot lock '", path, "': ", std::strerror(errno));
    }
    // The owner before this one may have replaced the file.
    if (stat(path.c_str(), &named) == 0 && named.st_ino == locked.st_ino)
      return self;
  }
}

Status LockedFile::append(std::string_view bytes) {
  SignalDelay delay;
  off_t end = lseek(file, 0, SEEK_END);
  int error = writeAll(file, bytes);
  if (!error)
    return ok();
  (void)ftruncate(file, end);
  return cannotWrite(path, error);
}

LockedFile::~LockedFile() {
  if (file >= 0)
    close(file);
}
