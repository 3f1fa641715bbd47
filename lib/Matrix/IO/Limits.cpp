//===- Limits.cpp - What a file may ask for -------------------------------===//

#include "Limits.h"

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <cstdlib>
#include <sys/resource.h>

using namespace sparseditto;
using namespace sparseditto::io;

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

static int64_t availableMemory() {
  static const int64_t groupLimit = controlGroupLimit();
  std::string status = readOrEmpty("/proc/self/status");
  auto used = [&](const char *key) {
    return numberAfter(status, key, 0) * 1024;
  };
  return std::min(
      {numberAfter(readOrEmpty("/proc/meminfo"), "MemAvailable:", kUnlimited) *
           1024,
       groupLimit - used("VmRSS:"), resourceLimit(RLIMIT_AS) - used("VmSize:"),
       resourceLimit(RLIMIT_DATA) - used("VmData:")});
}

Status io::checkMemory(int64_t bytes, std::string_view purpose) {
  if (bytes < kMiB)
    return ok();
  // Buffers and thread stacks are not in any caller's estimate.
  int64_t reserve = (64 + 10 * int64_t(coreCount())) * kMiB;
  int64_t available = std::max<int64_t>(availableMemory() - reserve, 0);
  if (bytes > available)
    return fail("not enough memory for ", purpose, ": ", bytes / kMiB,
                " MiB needed, ", available / kMiB, " MiB available");
  return ok();
}

int64_t io::threadsThatFit() {
  // A thread's stack and malloc arena take 72 MiB of address space. Together
  // they may have a quarter of a cap on it.
  return std::clamp<int64_t>(resourceLimit(RLIMIT_AS) / (4 * 72 * kMiB), 1,
                             coreCount());
}

Status io::checkSize(int64_t rows, int64_t cols, int64_t entries) {
  if (std::max(rows, cols) > kMaxExtent)
    return fail("the shape ", rows, " x ", cols, " exceeds the limit of ",
                kMaxExtent);
  if (entries > kMaxExtent)
    return fail(entries, " entries exceed the limit of ", kMaxExtent);
  // Loose entries and the CSR are in memory together.
  constexpr int64_t kBytesPerEntry = sizeof(Triplet) + 12;
  return checkMemory(
      4 * rows + kBytesPerEntry * entries,
      concat("a ", rows, " x ", cols, " matrix",
             entries ? concat(" of ", entries, " entries") : ""));
}
