//===- CompileQueue.h - Compiling designs ahead of their trials -*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_COMPILEQUEUE_H
#define SPARSEDITTO_LIB_AGENT_COMPILEQUEUE_H

#include "sparseditto/Agent/Generator.h"

#include <condition_variable>
#include <deque>
#include <thread>

namespace sparseditto {

class CompileQueue {
public:
  using Compile =
      std::function<Result<Plan>(const Design &, const std::stop_token &)>;

  /// With `yields` its threads get the cores only when others leave them.
  CompileQueue(Compile compile, unsigned threads, bool yields);

  /// Replaces the designs that have not begun to compile. Those that have are
  /// kept, in case they are wanted again.
  void want(std::span<const Design> designs);
  /// Waits until one of these wanted designs is compiled, and returns the place
  /// and the plan of the first that is.
  std::pair<size_t, Result<Plan>> takeAny(std::span<const Design> designs);
  /// Waits until nothing is being compiled.
  void wait();
  /// Ends all compiling, for good.
  void abandon();

private:
  void work(const std::stop_token &stop);

  Compile compile;
  std::mutex mutex;
  std::condition_variable_any wanted, finished;
  std::deque<Design> waiting;
  /// Without a value while it is being compiled.
  std::map<Design, std::optional<Result<Plan>>> begun;
  std::vector<std::jthread> workers;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_COMPILEQUEUE_H
