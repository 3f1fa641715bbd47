//===- Memory.cpp - The host's memory -------------------------------------===//

#include "sparseditto/Support/Memory.h"

#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <sys/resource.h>

using namespace sparseditto;

constexpr int64_t kMiB = 1 << 20, kBufferBytes = 64 * kMiB;
constexpr int64_t kUnlimited = int64_t(1) << 50;

static std::string readOrEmpty(const std::string &path) {
  Result<std::string> text = readFile(path);
  return text ? *text : "";
}

/// The number that follows `key` in `text`.
static int64_t numberAfter(const std::string &text, std::string_view key,
                           int64_t fallback) {
  size_t position = text.find(key);
  if (position == std::string::npos)
    return fallback;
  const char *begin = text.c_str() + position + key.size();
  char *end;
  int64_t number = std::strtoll(begin, &end, 10);
  return end == begin ? fallback : std::min(number, kUnlimited);
}

/// The tightest memory limit of this process's control group and its parents.
static int64_t controlGroupLimit() {
  int64_t limit =
      numberAfter(readOrEmpty("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
                  "", kUnlimited);
  std::string groups = "\n" + readOrEmpty("/proc/self/cgroup"), group;
  if (size_t at = groups.find("\n0::/"); at != std::string::npos)
    group = groups.substr(at + 4, groups.find('\n', at + 1) - (at + 4));
  for (;; group.resize(group.rfind('/'))) {
    std::string text = readOrEmpty("/sys/fs/cgroup" + group + "/memory.max");
    limit = std::min(limit, numberAfter(text, "", kUnlimited));
    if (group.empty())
      return limit;
  }
}

static int64_t resourceLimit(int resource) {
  rlimit limit;
  if (getrlimit(resource, &limit) != 0)
    return kUnlimited;
  return int64_t(std::min<rlim_t>(limit.rlim_cur, kUnlimited));
}

static std::atomic<int64_t> assumed = -1;

void sparseditto::assumeAvailableMemory(int64_t bytes) { assumed = bytes; }

int64_t sparseditto::availableMemory() {
  if (assumed >= 0)
    return assumed;
  static const int64_t groupLimit = controlGroupLimit();
  std::string status = readOrEmpty("/proc/self/status");
  auto used = [&](const char *key) {
    return numberAfter(status, key, 0) * 1024;
  };
  int64_t free =
      numberAfter(readOrEmpty("/proc/meminfo"), "MemAvailable:", kUnlimited) *
      1024;
  // Buffers and threads are not in any caller's estimate.
  int64_t helpers = threadsThatFit() - 1;
  int64_t touched = kBufferBytes + helpers * 2 * kMiB,
          writable = kBufferBytes + helpers * 10 * kMiB,
          mapped = kBufferBytes + helpers * kThreadAddressSpace;
  return std::max<int64_t>(
      0, std::min({free - touched, groupLimit - used("VmRSS:") - touched,
                   resourceLimit(RLIMIT_DATA) - used("VmData:") - writable,
                   resourceLimit(RLIMIT_AS) - used("VmSize:") - mapped}));
}

Status sparseditto::checkMemory(int64_t bytes, std::string_view purpose) {
  // Asking the system takes longer than using so little.
  if (bytes < kBufferBytes / 4 && assumed < 0)
    return ok();
  if (int64_t available = availableMemory(); bytes > available)
    return fail("not enough memory for ", purpose, ": ", bytes / kMiB,
                " MiB needed, ", available / kMiB, " MiB available");
  return ok();
}
