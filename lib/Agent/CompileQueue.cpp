//===- CompileQueue.cpp - Compiling designs ahead of their trials ---------===//

#include "CompileQueue.h"

#include <sys/resource.h>
#include <unistd.h>

using namespace sparseditto;

CompileQueue::CompileQueue(Compile compile, unsigned threads, bool yields)
    : compile(std::move(compile)) {
  while (workers.size() < threads)
    workers.emplace_back([this, yields](const std::stop_token &stop) {
      if (yields)
        setpriority(PRIO_PROCESS, gettid(), 19);
      work(stop);
    });
}

void CompileQueue::work(const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  while (wanted.wait(lock, stop, [&] { return !waiting.empty(); }) &&
         !stop.stop_requested()) {
    auto [job, isNew] = begun.try_emplace(std::move(waiting.front()));
    waiting.pop_front();
    if (isNew) {
      lock.unlock();
      Result<Plan> plan = compile(job->first, stop);
      lock.lock();
      job->second = std::move(plan);
    }
    finished.notify_all();
  }
}

void CompileQueue::want(std::span<const Design> designs) {
  std::lock_guard lock(mutex);
  waiting.clear();
  for (const Design &design : designs)
    if (!begun.contains(design)) {
      waiting.push_back(design);
      wanted.notify_one();
    }
}

std::pair<size_t, Result<Plan>>
CompileQueue::takeAny(std::span<const Design> designs) {
  for (std::unique_lock lock(mutex);; finished.wait(lock))
    for (auto [index, design] : llvm::enumerate(designs))
      if (auto job = begun.find(design); job != begun.end() && job->second)
        return {index, std::move(*begun.extract(job).mapped())};
}

void CompileQueue::wait() {
  std::unique_lock lock(mutex);
  finished.wait(lock, [&] {
    return waiting.empty() && llvm::all_of(begun, [](const auto &job) {
             return job.second.has_value();
           });
  });
}

void CompileQueue::abandon() {
  for (std::jthread &worker : workers)
    worker.request_stop();
  workers.clear();
}
