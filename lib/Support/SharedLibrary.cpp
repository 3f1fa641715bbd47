//===- SharedLibrary.cpp - Libraries opened at run time -------------------===//

#include "sparseditto/Support/SharedLibrary.h"

#include <climits>
#include <cstdlib>
#include <dlfcn.h>

using namespace sparseditto;

Result<SharedLibrary>
SharedLibrary::open(const std::vector<std::string> &names) {
  SharedLibrary library;
  std::string firstCause;
  for (const std::string &name : names) {
    library.name = name;
    library.handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library.handle)
      return library;
    if (firstCause.empty())
      firstCause = dlerror();
  }
  return fail(firstCause);
}

std::string SharedLibrary::folder() const {
  char origin[PATH_MAX] = "";
  dlinfo(handle, RTLD_DI_ORIGIN, origin);
  return origin;
}

void *SharedLibrary::find(const char *symbol, bool isRequired) {
  void *address = dlsym(handle, symbol);
  if (!address && isRequired)
    missing = symbol;
  return address;
}

Status SharedLibrary::checkComplete() const {
  if (!missing.empty())
    return fail(name, " is too old: it lacks ", missing);
  return ok();
}

std::vector<std::string> sparseditto::cudaToolkitFolders() {
  std::vector<std::string> folders;
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *folder = std::getenv(variable); folder && *folder)
      folders.emplace_back(folder);
  folders.emplace_back();
  folders.emplace_back("/usr/local/cuda");
  return folders;
}
