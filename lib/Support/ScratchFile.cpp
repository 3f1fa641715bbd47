//===- ScratchFile.cpp - A temporary file that is in no folder ------------===//

#include "Destination.h"

#include "sparseditto/Support/PrivateFiles.h"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

using namespace sparseditto;

Result<ScratchFile> ScratchFile::create(std::string_view contents) {
  ScratchFile self(memfd_create("sparseditto", MFD_CLOEXEC));
  if (self.file < 0)
    return fail("cannot create a temporary file: ", std::strerror(errno));
  self.name = concat("/proc/", getpid(), "/fd/", self.file);
  if (int error = writeAll(self.file, contents))
    return cannotWrite(self.name, error);
  return self;
}

ScratchFile::~ScratchFile() {
  if (file >= 0)
    close(file);
}
