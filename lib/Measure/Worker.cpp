//===- Worker.cpp - The tuner's side of a worker process ------------------===//

#include "sparseditto/Measure/Worker.h"
#include "sparseditto/Measure/Channel.h"

#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Matrix/SpGEMM.h"
#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/Parallel.h"
#include "sparseditto/Support/Programs.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sparseditto;
using llvm::json::Object;

Result<std::unique_ptr<Worker>> Worker::start(const std::string &device) {
  std::unique_ptr<Worker> self(new Worker);
  self->deviceKind = device;
  SD_TRY(self->spawn());
  // A replacement must not quietly get another device.
  self->deviceKind = self->info.emulated ? "emulator" : "cuda";
  return self;
}

Worker::~Worker() { stop(); }

Status Worker::spawn() {
  SD_ASSIGN(std::string path, findWorker());
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail("cannot create a socket: ", std::strerror(errno));
  // It ends with this process, when the socket closes.
  Result<pid_t> started = startWorker({deviceKind}, ends[1]);
  close(ends[1]);
  if (!started) {
    close(ends[0]);
    return started.failure();
  }
  process = *started;
  socket = ends[0];
  sent = {};
  SD_ASSIGN(llvm::json::Value greeting, awaitReply(120));
  const Object *fields = greeting.getAsObject();
  if (!fields || fields->getString("version") != SPARSEDITTO_VERSION)
    return fail("'", path, "' is not the worker of SparseDitto ",
                SPARSEDITTO_VERSION);
  SD_ASSIGN(info, fromJson<DeviceInfo>(greeting));
  return ok();
}

std::string Worker::stop() {
  if (!process)
    return "";
  int status = 0;
  kill(process, SIGKILL);
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  close(socket);
  process = 0;
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : concat("exit status ", WEXITSTATUS(status));
}

static Status sendPattern(const Channel &channel, const CsrPattern &pattern,
                          bool isRhs) {
  SD_TRY(channel.send(Object{{"request", "pattern"},
                             {"isRhs", isRhs},
                             {"rows", pattern.rows},
                             {"cols", pattern.cols},
                             {"entries", pattern.entries()}}));
  SD_TRY(channel.sendBytes(std::as_bytes(std::span(pattern.rowPtr))));
  return channel.sendBytes(std::as_bytes(std::span(pattern.colIdx)));
}

Status Worker::sendPatterns() {
  Channel channel(socket);
  const auto &[matrix, rhs] = patterns;
  if (sent.matrix != matrix) {
    SD_TRY(sendPattern(channel, *matrix, /*isRhs=*/false));
    sent = {matrix};
  }
  if (!rhs || sent.rhs == rhs)
    return ok();
  // A message without a shape says that it is the matrix itself.
  SD_TRY(rhs == matrix
             ? channel.send(Object{{"request", "pattern"}, {"isRhs", true}})
             : sendPattern(channel, *rhs, /*isRhs=*/true));
  sent.rhs = rhs;
  products = countProducts(*matrix, *rhs);
  return ok();
}

Result<llvm::json::Value> Worker::awaitReply(double seconds) {
  Channel channel(socket);
  timedOut = !channel.await(seconds);
  if (timedOut) {
    stop();
    return isInterrupted() ? fail(kInterrupted)
                           : fail("no result within ", int64_t(seconds), " s");
  }
  Result<Object> reply = channel.receive();
  if (!reply)
    return fail("the worker died: ", stop());
  if (reply->getBoolean("unusable").value_or(false))
    stop();
  if (auto failure = reply->getString("failure"))
    return fail(failure->str());
  return std::move((*reply)["result"]);
}

double Worker::defaultTimeLimit(int64_t width) const {
  const auto &[pattern, rhs] = patterns;
  // Ten times what packing on one core and the slowest kernel have needed.
  double size = double(pattern->entries()) + pattern->rows + pattern->cols;
  if (!rhs)
    return 30 + size * (5e-6 + (info.emulated ? 1e-5 : 5e-9) * double(width));
  size += double(rhs->entries());
  // The host goes through every product, and the emulator may run a whole
  // block for a row.
  double seconds = 30 + size * 5e-6 + double(products) * 2e-8 / coreCount();
  return seconds + (info.emulated
                        ? 1e-4 * double(products) + 1e-2 * pattern->rows
                        : 3e-9 * double(products));
}

template <typename Reply>
Result<Reply> Worker::request(Object message, int64_t width,
                              std::string_view attachment) {
  timedOut = false;
  if (isInterrupted())
    return fail(kInterrupted);
  if (patterns.rhs)
    SD_TRY(checkSpGEMMShapes(*patterns.matrix, *patterns.rhs));
  if (!process)
    SD_TRY(spawn());
  message["mode"] = int(timingMode);
  message["attached"] = int64_t(attachment.size());
  if (!sendPatterns())
    return fail("the worker died: ", stop());
  std::unique_lock<std::mutex> own;
  if (turn && message.getString("request") != "prepare")
    own = std::unique_lock(*turn);
  Channel channel(socket);
  if (!channel.send(std::move(message)) ||
      !channel.sendBytes(std::as_bytes(std::span(attachment))))
    return fail("the worker died: ", stop());
  SD_ASSIGN(llvm::json::Value reply,
            awaitReply(timeLimit.value_or(defaultTimeLimit(width))));
  return fromJson<Reply>(reply);
}

template <typename Reply>
Result<Reply> Worker::request(Object message, const Plan &plan) {
  return request<Reply>(std::move(message), measuredWidth(signatureOf(plan)),
                        serializePlan(plan));
}

Status Worker::prepare(const Signature &signature) {
  SD_TRY(request<bool>(Object{{"request", "prepare"}}, emptyPlan(signature)));
  return ok();
}

Trial Worker::runTrial(const Plan &plan, double hopelessUs) {
  // The trial finds the packing done, or meets its failure again.
  if (turn)
    (void)request<bool>(Object{{"request", "prepare"}}, plan);
  Result<Trial> trial = request<Trial>(Object{{"request", "trial"},
                                              {"hopelessUs", hopelessUs},
                                              {"isLast", !plan.source.empty()}},
                                       plan);
  if (!trial)
    return {timedOut ? Verdict::Timeout : Verdict::Failed, trial.message()};
  return *trial;
}

Result<Profile> Worker::profile(const Plan &plan) {
  return request<Profile>(Object{{"request", "profile"}, {"isLast", true}},
                          plan);
}

Result<CompiledCuda> Worker::compile(const std::string &source, int sm) {
  SD_ASSIGN(auto hex,
            request<std::vector<std::string>>(
                Object{{"request", "compile"}, {"sm", sm}}, 1, source));
  hex.resize(3);
  return CompiledCuda{llvm::fromHex(hex[0]), llvm::fromHex(hex[1]),
                      llvm::fromHex(hex[2])};
}

Result<Baseline> Worker::measureBaseline(const Signature &signature) {
  return request<Baseline>(Object{{"request", "baseline"}},
                           emptyPlan(signature));
}

Result<Survey> Worker::survey() {
  if (!surveyed) {
    SD_ASSIGN(surveyed, request<Survey>(Object{{"request", "survey"}}, 1));
  }
  return *surveyed;
}
