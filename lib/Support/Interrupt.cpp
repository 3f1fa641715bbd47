//===- Interrupt.cpp - Ending long work early, on request -----------------===//

#include "sparseditto/Support/Interrupt.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <unistd.h>

static std::atomic<int> deferred = 0;
static const char *noticeText = "";

static void endBy(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

static void handle(int number) {
  if (deferred.exchange(number) != 0)
    return endBy(number);
  int saved = errno;
  (void)write(STDERR_FILENO, noticeText, std::strlen(noticeText));
  errno = saved;
}

void sparseditto::deferInterrupt(const char *notice) {
  noticeText = notice;
  // With glibc, system calls that the handler interrupts go on afterwards.
  std::signal(SIGINT, handle);
  std::signal(SIGTERM, handle);
}

bool sparseditto::isInterrupted() { return deferred != 0; }

void sparseditto::deliverInterrupt() {
  if (isInterrupted())
    endBy(deferred);
}
