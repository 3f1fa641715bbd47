//===- WorkerMain.cpp - The worker process --------------------------------===//

#include "Channel.h"
#include "Workbench.h"

#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Measure/Worker.h"

#include <poll.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

using namespace sparseditto;
using llvm::json::Object;

/// Ends the process when the tuner has gone, even in the middle of a kernel.
static void watchTuner() {
  pollfd connection{kWorkerSocket, POLLRDHUP, 0};
  while (poll(&connection, 1, -1) <= 0) {
  }
  _exit(0);
}

static Status receivePattern(const Channel &channel, const Object &request,
                             Workbench &workbench) {
  CsrPattern pattern;
  pattern.rows = int32_t(request.getInteger("rows").value_or(0));
  pattern.cols = int32_t(request.getInteger("cols").value_or(0));
  pattern.rowPtr.resize(size_t(pattern.rows) + 1);
  pattern.colIdx.resize(request.getInteger("entries").value_or(0));
  SD_TRY(
      channel.receiveBytes(std::as_writable_bytes(std::span(pattern.rowPtr))));
  SD_TRY(
      channel.receiveBytes(std::as_writable_bytes(std::span(pattern.colIdx))));
  workbench.setPattern(std::move(pattern));
  return ok();
}

static Result<Object> answer(const Channel &channel, const Object &request,
                             Workbench &workbench) {
  int64_t width = request.getInteger("width").value_or(1);
  std::string attachment(request.getInteger("attached").value_or(0), '\0');
  SD_TRY(channel.receiveBytes(std::as_writable_bytes(std::span(attachment))));
  if (request.getString("request") == "baseline") {
    auto type = ElementType(request.getInteger("type").value_or(0));
    SD_ASSIGN(Baseline baseline, workbench.measureBaseline(type, width));
    return encode(baseline);
  }
  SD_ASSIGN(Plan plan, parsePlan(attachment));
  return encode(workbench.runTrial(
      plan, width, request.getNumber("hopelessUs").value_or(0)));
}

static Status serve(const Channel &channel, Device &device) {
  Workbench workbench(device);
  Object greeting = encode(device.info());
  greeting["version"] = SPARSEDITTO_VERSION;
  SD_TRY(channel.send(std::move(greeting)));
  while (true) {
    SD_ASSIGN(Object request, channel.receive());
    if (request.getString("request") == "pattern") {
      SD_TRY(receivePattern(channel, request, workbench));
      continue;
    }
    Result<Object> result = answer(channel, request, workbench);
    Object reply = result ? std::move(*result) : encode(result.failure());
    reply["unusable"] = !device.synchronize(device.stream());
    SD_TRY(channel.send(std::move(reply)));
  }
}

int sparseditto::workerMain(int argc, char **argv) {
  struct stat descriptor;
  if (argc != 2 || fstat(kWorkerSocket, &descriptor) != 0 ||
      !S_ISSOCK(descriptor.st_mode)) {
    llvm::errs() << "sd-worker is started by sd-opt and sd-run, not by hand\n";
    return 2;
  }
  std::thread(watchTuner).detach();
  Channel channel(kWorkerSocket);
  Result<std::unique_ptr<Device>> device = openDevice(argv[1]);
  if (!device) {
    (void)channel.send(encode(device.failure()));
    return 1;
  }
  return serve(channel, **device) ? 0 : 1;
}
