//===- SearchProcess.cpp - Running sd-worker --search ---------------------===//

#include "SearchProcess.h"

#include "sparseditto/Support/OutOfMemory.h"
#include "sparseditto/Support/PrivateFiles.h"
#include "sparseditto/Support/Programs.h"

#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::ladder;

static Status writeRequest(const std::string &path, Device &device,
                           const CsrArrays &arrays, const Plan &wanted,
                           const SearchRequest &request) {
  SD_ASSIGN(CsrPattern pattern, downloadPattern(device, arrays));
  SearchFile file(path, std::ios::out);
  file.put(std::string_view(SPARSEDITTO_VERSION));
  file.putOne(request);
  file.put(device.info().name);
  file.put(serializePlan(wanted));
  file.put(pattern.rowPtr);
  file.put(pattern.colIdx);
  return file.finish();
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

static Result<Winner> readReply(const std::string &path, Device &device,
                                bool hasOnlyPlan) {
  SearchFile file(path, std::ios::in);
  SD_ASSIGN(std::string failure, file.take());
  if (!failure.empty())
    return fail(failure);
  SD_ASSIGN(std::string bytes, file.take());
  SD_ASSIGN(Plan plan, parsePlan(bytes));
  if (hasOnlyPlan)
    return Winner{nullptr, std::move(plan)};
  auto packed = std::make_shared<PackedPattern>();
  SD_ASSIGN(int64_t count, file.takeOne<int64_t>());
  for (; count > 0; --count) {
    SD_ASSIGN(std::string name, file.take());
    SD_ASSIGN(packed->scalars[name], file.takeOne<int64_t>());
  }
  Rung maps;
  SD_TRY(readBuffers(file, device, *packed, maps));
  ValueSources order;
  SD_ASSIGN(order.starts, file.take<std::vector<int32_t>>());
  SD_ASSIGN(order.sources, file.take<std::vector<int32_t>>());
  SD_ASSIGN(auto rung, Rung::ofPlan(device, plan, packed, order));
  rung->destination = std::move(maps.destination);
  rung->map = std::move(maps.map);
  return Winner{std::move(rung)};
}

/// The device memory that a step takes at most. A search has a context of its
/// own, the gate's operands and a few layouts.
static int64_t bytesFor(const CsrArrays &arrays, const SearchTask &task,
                        const SearchRequest &request) {
  int64_t layout = 32 * arrays.entries + 16 * arrays.rows;
  if (request.kind == SearchKind::Recall)
    return layout;
  return (int64_t(2) << 30) + 2 * layout + task.operandBytes;
}

Result<Winner> ladder::runSearch(Device &device, const CsrArrays &arrays,
                                 const SearchTask &task,
                                 const SearchRequest &request,
                                 const IsCancelled &isCancelled) {
  int64_t leastFree = 0;
  if (request.kind != SearchKind::Blocking && !request.emulated) {
    SD_ASSIGN(int64_t free, device.freeBytes());
    if (bytesFor(arrays, task, request) > free / 2)
      return fail("not enough memory for a search beside the program");
    leastFree = free / 4;
  }
  SD_ASSIGN(ScratchFile reply, ScratchFile::create());
  {
    SD_ASSIGN(ScratchFile asked, ScratchFile::create());
    SD_TRY(writeRequest(asked.path(), device, arrays, task.wanted, request));
    SD_ASSIGN(pid_t process, startWorker({"--search", concat(getpid()),
                                          asked.path(), reply.path()}));
    SD_TRY(watch(process, device, leastFree, isCancelled));
  }
  return readReply(reply.path(), device, task.wantsOnlyPlan);
}
