//===- Programs.cpp - Where the project's programs are --------------------===//

#include "sparseditto/Support/Programs.h"

#include <dlfcn.h>
#include <filesystem>
#include <sstream>
#include <unistd.h>
#include <vector>

using namespace sparseditto;
namespace fs = std::filesystem;

Result<std::string> sparseditto::findWorker() {
  if (const char *chosen = std::getenv("SPARSEDITTO_WORKER"))
    return chosen;
  std::error_code ignored;
  std::vector<fs::path> binaries = {fs::read_symlink("/proc/self/exe",
                                                     ignored)},
                        folders;
  // In a library, the main program is somebody else's.
  if (Dl_info self;
      dladdr(reinterpret_cast<void *>(findWorker), &self) &&
      std::string_view(self.dli_fname).find(".so") != std::string_view::npos)
    binaries.emplace(binaries.begin(), self.dli_fname);
  for (const fs::path &binary : binaries)
    folders.insert(folders.end(),
                   {binary.parent_path(), binary.parent_path() / "../bin"});
  const char *path = std::getenv("PATH");
  std::istringstream onPath(path ? path : "");
  for (std::string folder; std::getline(onPath, folder, ':');)
    folders.emplace_back(folder);
  for (const fs::path &folder : folders)
    if (fs::path program = folder / "sd-worker";
        !folder.empty() && fs::is_regular_file(program, ignored) &&
        access(program.c_str(), X_OK) == 0)
      return program.string();
  return fail("cannot find sd-worker; set SPARSEDITTO_WORKER to its path");
}
