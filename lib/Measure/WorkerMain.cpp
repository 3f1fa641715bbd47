//===- WorkerMain.cpp - The worker process --------------------------------===//

#include "Monitor.h"
#include "sparseditto/Measure/Channel.h"
#include "sparseditto/Measure/Timer.h"
#include "sparseditto/Measure/Workbench.h"
#include "sparseditto/Support/Programs.h"

#include "sparseditto/Codegen/Written.h"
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
  std::shared_ptr matrix = workbench.currentPatterns().matrix, given = matrix;
  if (request.get("rows")) {
    CsrPattern pattern;
    pattern.rows = int32_t(request.getInteger("rows").value_or(0));
    pattern.cols = int32_t(request.getInteger("cols").value_or(0));
    pattern.rowPtr.resize(size_t(pattern.rows) + 1);
    pattern.colIdx.resize(request.getInteger("entries").value_or(0));
    for (auto *array : {&pattern.rowPtr, &pattern.colIdx})
      SD_TRY(channel.receiveBytes(std::as_writable_bytes(std::span(*array))));
    given = std::make_shared<CsrPattern>(std::move(pattern));
  }
  workbench.setPatterns(request.getBoolean("isRhs").value_or(false)
                            ? Patterns{matrix, given}
                            : Patterns{given});
  return ok();
}

static Result<llvm::json::Value>
answer(const Channel &channel, const Object &request, Workbench &workbench) {
  std::string attachment(request.getInteger("attached").value_or(0), '\0');
  SD_TRY(channel.receiveBytes(std::as_writable_bytes(std::span(attachment))));
  std::optional<llvm::StringRef> kind = request.getString("request");
  if (kind == "compile") {
    SD_ASSIGN(
        CompiledCuda code,
        compileCuda(attachment, int(request.getInteger("sm").value_or(0))));
    return toJson(std::vector{llvm::toHex(code.ptx), llvm::toHex(code.binary),
                              llvm::toHex(code.log)});
  }
  SD_ASSIGN(Plan plan, parsePlan(attachment));
  if (kind == "prepare") {
    SD_TRY(workbench.prepare(plan));
    return toJson(true);
  }
  if (kind == "baseline") {
    SD_ASSIGN(Baseline baseline, workbench.measureBaseline(signatureOf(plan)));
    return toJson(baseline);
  }
  if (kind == "profile") {
    SD_ASSIGN(Profile profile, workbench.profile(plan));
    return toJson(profile);
  }
  return toJson(
      workbench.runTrial(plan, request.getNumber("hopelessUs").value_or(0)));
}

static Object replyOf(Result<llvm::json::Value> result) {
  return result ? Object{{"result", std::move(*result)}}
                : Object{{"failure", validUtf8(result.message())}};
}

static Survey takeSurvey(Device &device,
                         const Result<std::unique_ptr<Monitor>> &monitor) {
  Result<double> bandwidth = measureBandwidth(device),
                 joules =
                     monitor ? (*monitor)->readJoules() : monitor.failure();
  return {bandwidth ? *bandwidth : 0, joules.message()};
}

static Status serve(const Channel &channel, Device &device,
                    FindHarness findHarness) {
  Workbench workbench(device, findHarness);
  Result<std::unique_ptr<Monitor>> monitor =
      device.info().emulated ? fail("the emulator has none") : Monitor::open();
  llvm::json::Value greeting = toJson(device.info());
  (*greeting.getAsObject())["version"] = SPARSEDITTO_VERSION;
  SD_TRY(channel.send(replyOf(std::move(greeting))));
  while (true) {
    SD_ASSIGN(Object request, channel.receive());
    if (request.getString("request") == "pattern") {
      SD_TRY(receivePattern(channel, request, workbench));
      continue;
    }
    TimingScope scope(TimingMode(request.getInteger("mode").value_or(0)),
                      monitor ? monitor->get() : nullptr);
    Object reply = replyOf(request.getString("request") == "survey"
                               ? toJson(takeSurvey(device, monitor))
                               : answer(channel, request, workbench));
    // Written kernels may have damaged what trials share, and CUPTI slows
    // launches.
    reply["unusable"] = request.getBoolean("isLast").value_or(false) ||
                        !device.synchronize(device.stream());
    SD_TRY(channel.send(std::move(reply)));
  }
}

int sparseditto::workerMain(int argc, char **argv, FindHarness findHarness) {
  if (argc == 2 && argv[1] == llvm::StringRef("--version")) {
    llvm::outs() << "sd-worker " SPARSEDITTO_VERSION "\n";
    return 0;
  }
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
    (void)channel.send(replyOf(device.failure()));
    return 1;
  }
  return serve(channel, **device, findHarness) ? 0 : 1;
}
