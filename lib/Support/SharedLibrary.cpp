//===- SharedLibrary.cpp - Libraries opened at run time -------------------===//

#include "sparseditto/Support/SharedLibrary.h"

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

void *SharedLibrary::find(const char *symbol) {
  void *address = dlsym(handle, symbol);
  if (!address)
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
    if (const char *folder = std::getenv(variable))
      folders.emplace_back(folder);
  folders.emplace_back("/usr/local/cuda");
  return folders;
}
