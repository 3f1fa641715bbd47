//===- Programs.cpp - Where the project's programs are --------------------===//

#include "sparseditto/Support/Programs.h"

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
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

Result<pid_t> sparseditto::startWorker(std::vector<std::string> arguments,
                                       int socket) {
  SD_ASSIGN(std::string path, findWorker());
  arguments.insert(arguments.begin(), "sd-worker");
  std::vector<char *> words(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i)
    words[i] = arguments[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (socket >= 0)
    posix_spawn_file_actions_adddup2(&actions, socket, kWorkerSocket);
  // cuSPARSE prints a complaint for each configuration that it lacks.
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  // Else it would keep the program's pipes and sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions,
                                           kWorkerSocket + (socket >= 0));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                            POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF);
  pid_t process;
  int error = posix_spawn(&process, path.c_str(), &actions, &attributes,
                          words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return fail("cannot start '", path, "': ", std::strerror(error));
  return process;
}
