//===- Compile.cpp - Compiling kernels, with a cache on disk --------------===//

#include "Ptx.h"

#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/PrivateFiles.h"
#include "sparseditto/Support/SharedLibrary.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

#include <mutex>
#include <sys/wait.h>

using namespace sparseditto;
namespace fs = llvm::sys::fs;

/// Part of every cache key. Raise it when the same IR should give other code.
static constexpr int kLoweringVersion = 2;

namespace {

struct Assembler {
  /// Empty if there is no ptxas.
  std::string path;
  /// Changes when ptxas does.
  std::string stamp;
};

} // namespace

static const Assembler &assembler() {
  static const Assembler found = [] {
    llvm::ErrorOr<std::string> path = std::errc::no_such_file_or_directory;
    for (const std::string &folder : cudaToolkitFolders())
      if (!path)
        path = folder.empty()
                   ? llvm::sys::findProgramByName("ptxas")
                   : llvm::sys::findProgramByName("ptxas", {folder + "/bin"});
    fs::file_status status;
    if (!path || fs::status(*path, status))
      return Assembler();
    return Assembler{
        *path, concat(status.getSize(), " ",
                      llvm::sys::toTimeT(status.getLastModificationTime()))};
  }();
  return found;
}

/// Machine code, or nothing if ptxas is missing or refuses, as one that is
/// older than the chip does. The driver then compiles the PTX, more slowly.
static std::string assemble(const std::string &ptx, const std::string &chip,
                            const std::stop_token &stop) {
  Result<ScratchFile> input = ScratchFile::create(ptx),
                      output = ScratchFile::create();
  if (assembler().path.empty() || !input || !output || stop.stop_requested())
    return "";
  std::optional<llvm::StringRef> nowhere[] = {"", "", ""};
  llvm::sys::ProcessInfo ptxas = llvm::sys::ExecuteNoWait(
      assembler().path,
      {"ptxas", "-arch=sm_" + chip, input->path(), "-o", output->path()},
      std::nullopt, nowhere);
  if (ptxas.Pid == llvm::sys::ProcessInfo::InvalidPid)
    return "";
  {
    // Until it is reaped, no other process can get its number.
    std::stop_callback end(stop, [&] { kill(ptxas.Pid, SIGKILL); });
    siginfo_t ending;
    llvm::sys::RetryAfterSignal(-1, waitid, P_PID, ptxas.Pid, &ending,
                                WEXITED | WNOWAIT);
  }
  if (llvm::sys::Wait(ptxas, std::nullopt).ReturnCode != 0)
    return "";
  Result<std::string> binary = readFile(output->path());
  return binary ? std::move(*binary) : "";
}

/// Empty if there is no usable folder. Compiling then just takes longer.
static const std::string &cacheFolder() {
  static const std::string folder = [] {
    llvm::SmallString<128> path;
    if (auto chosen = llvm::sys::Process::GetEnv("SPARSEDITTO_CACHE"))
      path = *chosen;
    else if (llvm::sys::path::cache_directory(path))
      llvm::sys::path::append(path, "sparseditto");
    if (path.empty())
      return std::string();
    llvm::sys::path::append(path, "kernels");
    if (fs::create_directories(path))
      return std::string();
    llvm::CachePruningPolicy policy;
    policy.Expiration = std::chrono::hours(24 * 90);
    policy.MaxSizeBytes = uint64_t(1) << 30;
    llvm::pruneCache(path, policy);
    return std::string(path);
  }();
  return folder;
}

static std::string cacheFile(const Kernel &kernel, int sm) {
  if (cacheFolder().empty())
    return "";
  std::string key = concat(SPARSEDITTO_VERSION, " ", kLoweringVersion, " ",
                           LLVM_VERSION_STRING, " ", assembler().stamp, " ", sm,
                           " ", kernel.ir);
  // LLVM's pruning touches only files with this prefix.
  return concat(
      cacheFolder(), "/llvmcache-",
      llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(key))));
}

static Status compile(Kernel &kernel, int sm, const std::stop_token &stop) {
  // An entry is a plan with one kernel, for that format's version and checksum.
  std::string file = cacheFile(kernel, sm);
  Result<Plan> entry = readPlan(file);
  if (!entry || entry->kernels.size() != 1) {
    SD_ASSIGN(std::string ptx, translateToPtx(kernel, sm));
    // The PTX stays portable, and only the machine code has sm_90's own
    // products.
    bool isSpecific = sm == 90 && llvm::StringRef(kernel.ir).contains(
                                      "sparseditto.mma_shared");
    SD_ASSIGN(std::string source,
              isSpecific ? translateToPtx(kernel, sm, true) : ptx);
    entry =
        Plan{.kernels = {
                 {kernel.name, "", ptx, sm,
                  assemble(source, concat(sm, isSpecific ? "a" : ""), stop)}}};
    if (stop.stop_requested())
      return fail("it is no longer wanted");
    // Ctrl-C may have ended ptxas too.
    if (!file.empty() && !isInterrupted())
      (void)writePlan(file, *entry);
  }
  entry->kernels[0].ir = std::move(kernel.ir);
  kernel = std::move(entry->kernels[0]);
  return ok();
}

/// Threads that want one kernel take turns, so that all but the first find it
/// in the cache. A thread waits only when it has nothing else left to compile.
Status sparseditto::compilePlan(Plan &plan, int sm,
                                const std::stop_token &stop) {
  static std::array<std::mutex, 1024> turns;
  for (bool waits : {false, true})
    for (Kernel &kernel : plan.kernels) {
      if (!kernel.ptx.empty())
        continue;
      std::unique_lock turn(
          turns[std::hash<std::string>()(kernel.ir) % turns.size()],
          std::defer_lock);
      if (waits)
        turn.lock();
      if (waits || turn.try_lock())
        SD_TRY(compile(kernel, sm, stop));
    }
  return ok();
}
