//===- SearchProcess.cpp - Running sd-worker --search ---------------------===//

#include "SearchProcess.h"

#include "sparseditto/Support/OutOfMemory.h"
#include "sparseditto/Support/PrivateFiles.h"
#include "sparseditto/Support/Programs.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::ladder;

static Status writeRequest(const std::string &path, Device &device,
                           const CsrArrays &arrays,
                           const SearchRequest &request) {
  SD_TRY(checkMemory(16 * (arrays.rows + arrays.entries), "a search"));
  SearchFile file(path, std::ios::out);
  file.put(std::string_view(SPARSEDITTO_VERSION));
  file.putOne(request);
  file.put(device.info().name);
  std::vector<int32_t> words(arrays.rows + 1);
  SD_TRY(device.download(words.data(), arrays.rowPtr, 4 * std::ssize(words),
                         device.stream()));
  file.put(words);
  words.resize(std::clamp<int64_t>(words.back(), 0, arrays.entries));
  SD_TRY(device.download(words.data(), arrays.colIdx, 4 * std::ssize(words),
                         device.stream()));
  file.put(words);
  return file.finish();
}

static Result<pid_t> spawn(std::vector<std::string> words) {
  SD_ASSIGN(std::string path, findWorker());
  std::vector<char *> arguments;
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  // Else it would keep the program's pipes and sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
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
                          arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return fail("cannot start '", path, "': ", std::strerror(error));
  return process;
}

/// It ends the process if less than `leastFree` bytes are left on the device.
static Status watch(pid_t process, Device &device, int64_t leastFree,
                    const IsCancelled &isCancelled) {
  // A program that reaps all of its children makes this fail, which is an end
  // too.
  while (waitpid(process, nullptr, WNOHANG) == 0) {
    Status status = catchOutOfMemory([&]() -> Status {
      if (isCancelled(0.02))
        return fail("the search was cancelled");
      SD_ASSIGN(int64_t free, leastFree ? device.freeBytes() : 0);
      return free < leastFree
                 ? fail("not enough memory for a search beside the program")
                 : ok();
    });
    if (!status) {
      kill(-process, SIGKILL);
      waitpid(process, nullptr, 0);
      return status;
    }
  }
  return ok();
}

static Status readBuffers(SearchFile &file, Device &device,
                          PackedPattern &packed, Rung &rung) {
  SD_ASSIGN(int64_t count, file.takeOne<int64_t>());
  for (; count > 0; --count) {
    SD_ASSIGN(std::string name, file.take());
    SD_ASSIGN(std::string bytes, file.take());
    if (name == "destination") {
      rung.destination.resize(bytes.size() / 4);
      std::memcpy(rung.destination.data(), bytes.data(), bytes.size());
    }
    DeviceBuffer &buffer =
        name == "destination" ? rung.map : packed.buffers[name];
    SD_ASSIGN(buffer, device.allocatePooled(std::ssize(bytes)));
    SD_TRY(device.upload(buffer.address(), bytes.data(), buffer.size()));
  }
  return ok();
}

static Result<std::unique_ptr<Rung>> readReply(const std::string &path,
                                               Device &device) {
  SearchFile file(path, std::ios::in);
  SD_ASSIGN(std::string failure, file.take());
  if (!failure.empty())
    return fail(failure);
  SD_ASSIGN(std::string bytes, file.take());
  SD_ASSIGN(Plan plan, parsePlan(bytes));
  auto packed = std::make_shared<PackedPattern>();
  SD_ASSIGN(int64_t count, file.takeOne<int64_t>());
  for (; count > 0; --count) {
    SD_ASSIGN(std::string name, file.take());
    SD_ASSIGN(packed->scalars[name], file.takeOne<int64_t>());
  }
  auto rung = std::make_unique<Rung>(
      Rung{.step = 3, .config = plan.config, .isForAnyWidth = false});
  SD_TRY(readBuffers(file, device, *packed, *rung));
  ValueSources order;
  SD_ASSIGN(order.starts, file.take<std::vector<int32_t>>());
  SD_ASSIGN(order.sources, file.take<std::vector<int32_t>>());
  SD_ASSIGN(rung->gather, ValueGather::create(device, plan.type, order));
  SD_ASSIGN(rung->program, Instance::create(device, plan, plan.tuned, packed,
                                            {{"destination", 0}}, {},
                                            Instance::Memory::Pooled));
  return rung;
}

/// The device memory that a step takes at most. A search has a context of its
/// own, the gate's operands and a few layouts.
static int64_t bytesFor(const CsrArrays &arrays, const SearchRequest &request) {
  int64_t layout = 32 * arrays.entries + 16 * arrays.rows;
  if (request.kind == SearchKind::Recall)
    return layout;
  return (int64_t(2) << 30) + 2 * layout +
         3 * (arrays.rows + arrays.cols) * request.width *
             sizeOf(sumTypeOf(arrays.type));
}

Result<std::unique_ptr<Rung>>
ladder::runSearch(Device &device, const CsrArrays &arrays,
                  const SearchRequest &request,
                  const IsCancelled &isCancelled) {
  int64_t leastFree = 0;
  if (request.kind != SearchKind::Blocking && !request.emulated) {
    SD_ASSIGN(int64_t free, device.freeBytes());
    if (bytesFor(arrays, request) > free / 2)
      return fail("not enough memory for a search beside the program");
    leastFree = free / 4;
  }
  SD_ASSIGN(ScratchFile reply, ScratchFile::create());
  {
    SD_ASSIGN(ScratchFile asked, ScratchFile::create());
    SD_TRY(writeRequest(asked.path(), device, arrays, request));
    SD_ASSIGN(pid_t process, spawn({"sd-worker", "--search", concat(getpid()),
                                    asked.path(), reply.path()}));
    SD_TRY(watch(process, device, leastFree, isCancelled));
  }
  return readReply(reply.path(), device);
}
