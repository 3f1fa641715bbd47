//===- Interrupt.cpp - Ending long work early, on request -----------------===//

#include "sparseditto/Support/Interrupt.h"
#include "sparseditto/Support/Stopwatch.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <ctime>
#include <string_view>
#include <thread>
#include <unistd.h>

/// `timeout` signals both its child and its group, and people press keys twice.
static constexpr time_t kEchoSeconds = 3;

static std::atomic<int> deferred = 0;
static std::atomic<time_t> deferredAt = 0;
static std::atomic<bool> isAllowed = false, isDeferring = false;
static struct {
  int number;
  struct sigaction before;
} signals[] = {{SIGINT}, {SIGTERM}, {SIGHUP}};

static void endBy(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

static void handle(int number) {
  constexpr std::string_view kNotice =
      "interrupted: finishing with the best candidate so far\n";
  int saved = errno;
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (time_t first = 0; deferredAt.compare_exchange_strong(first, now.tv_sec)) {
    // Ctrl-C has also ended the `tee` that reads our messages.
    std::signal(SIGPIPE, SIG_IGN);
    deferred = number;
    (void)write(STDERR_FILENO, kNotice.data(), kNotice.size());
  } else if (now.tv_sec - first >= kEchoSeconds) {
    endBy(number);
  }
  errno = saved;
}

void sparseditto::allowDeferringInterrupts() { isAllowed = true; }

void sparseditto::deferInterrupts() {
  if (!isAllowed || isDeferring.exchange(true))
    return;
  struct sigaction action = {};
  action.sa_handler = handle;
  action.sa_flags = SA_RESTART;
  for (auto &own : signals) {
    sigaction(own.number, nullptr, &own.before);
    // Under `nohup` it stays ignored.
    if (own.number != SIGHUP || own.before.sa_handler != SIG_IGN)
      sigaction(own.number, &action, nullptr);
  }
}

static thread_local const std::stop_token *cancelled = nullptr;

sparseditto::Cancellation::Cancellation(const std::stop_token &token) {
  cancelled = &token;
}
sparseditto::Cancellation::~Cancellation() { cancelled = nullptr; }

bool sparseditto::isInterrupted() {
  return deferred || (cancelled && cancelled->stop_requested());
}

void sparseditto::deliverInterrupt() {
  if (isDeferring.exchange(false))
    for (const auto &own : signals)
      sigaction(own.number, &own.before, nullptr);
  if (deferred)
    endBy(deferred);
}

bool sparseditto::waitUntil(const std::function<bool(int)> &isOver,
                            double seconds) {
  // Any thread may get the signal, so it need not wake this one.
  constexpr double kMostMilliseconds = 50;
  for (Stopwatch stopwatch; !isInterrupted();) {
    double left = std::ceil(1e3 * (seconds - stopwatch.seconds()));
    if (isOver(int(std::clamp(left, 0.0, kMostMilliseconds))))
      return true;
    if (left <= 0)
      break;
  }
  return false;
}

void sparseditto::sleepFor(double seconds) {
  waitUntil(
      [](int milliseconds) {
        std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
        return false;
      },
      seconds);
}
