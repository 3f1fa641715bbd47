//===- CudaToolkit.cpp - Opening the toolkit's libraries ------------------===//

#include "sparseditto/Runtime/CudaToolkit.h"

using namespace sparseditto;

Result<SharedLibrary>
sparseditto::openCudaLibrary(const std::string &name,
                             const std::vector<std::string> &companions) {
  auto openIn = [&](const std::string &folder) {
    return SharedLibrary::open(
        {folder + name + ".so.13", folder + name + ".so.12"});
  };
  for (const std::string &toolkit : cudaToolkitFolders())
    for (const char *folder : {"/lib64/", "/extras/CUPTI/lib64/"})
      if (Result<SharedLibrary> library = openIn(toolkit + folder)) {
        for (const std::string &companion : companions)
          (void)SharedLibrary::open({toolkit + folder + companion + ".so"});
        return library;
      }
  return openIn("");
}
