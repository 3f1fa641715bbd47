//===- Parallel.cpp - Loops on all cores ----------------------------------===//

#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <atomic>
#include <sched.h>
#include <thread>
#include <vector>

unsigned sparseditto::coreCount() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

void sparseditto::parallelFor(
    int64_t count, int64_t grain,
    const std::function<void(int64_t, int64_t)> &body) {
  if (count <= grain) {
    if (count > 0)
      body(0, count);
    return;
  }
  std::atomic<int64_t> next = 0;
  auto work = [&] {
    for (int64_t begin; (begin = next.fetch_add(grain)) < count;)
      body(begin, std::min(count, begin + grain));
  };
  int64_t threads = std::min<int64_t>(coreCount(), (count + grain - 1) / grain);
  std::vector<std::jthread> helpers;
  for (int64_t i = 1; i < threads; ++i)
    helpers.emplace_back(work);
  work();
}
