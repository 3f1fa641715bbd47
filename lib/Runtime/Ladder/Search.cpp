//===- Search.cpp - The third step, in another process --------------------===//

#include "Search.h"

#include "sparseditto/Support/OutOfMemory.h"
#include "sparseditto/Support/Stopwatch.h"

#include <condition_variable>
#include <csignal>
#include <thread>
#include <unistd.h>

using namespace sparseditto;
using namespace sparseditto::ladder;

/// The mutex of `Searches` guards it.
struct Search::State {
  bool isCancelled = false, isOver = false;
  Result<Winner> result = Failure();
};

namespace {

/// All of one process. A forked child has none of the threads, and perhaps a
/// locked mutex, so it leaves this alone.
struct Searches {
  bool areOwn() const { return getpid() == owner; }
  template <typename Condition>
  bool waitFor(double seconds, const Condition &condition) {
    std::unique_lock lock(mutex);
    return changed.wait_for(
        lock, std::chrono::duration<double>(std::min(seconds, 1e9)), condition);
  }

  const pid_t owner = getpid();
  const Stopwatch program;
  std::mutex mutex;
  std::condition_variable changed;
  int running = 0;
  bool hasTurn = false, isExiting = false;
  /// What searches have taken from the program.
  double takenSeconds = 0;
};

} // namespace

/// Never destroyed, since matrices may be destroyed during exit.
static Searches &searches() {
  static auto *all = new Searches;
  return *all;
}

/// No thread may be in the driver when that shuts down.
static void endAllSearches() {
  Searches &all = searches();
  if (!all.areOwn())
    return;
  std::unique_lock lock(all.mutex);
  all.isExiting = true;
  all.changed.notify_all();
  all.changed.wait(lock, [&] { return !all.running; });
}

static void runInTurn(Search::State &state, Device &device,
                      const CsrArrays &arrays, const SearchTask &task,
                      const SearchRequest &request) {
  Searches &all = searches();
  auto isCancelled = [&] { return state.isCancelled || all.isExiting; };
  std::unique_lock lock(all.mutex);
  all.changed.wait(lock, [&] { return !all.hasTurn || isCancelled(); });
  if (!isCancelled()) {
    all.hasTurn = true;
    lock.unlock();
    Stopwatch stopwatch;
    auto result = catchOutOfMemory([&] {
      RelaxedCapture relaxed(device);
      return runSearch(device, arrays, task, request, [&](double seconds) {
        return all.waitFor(seconds, isCancelled);
      });
    });
    lock.lock();
    state.result = std::move(result);
    all.hasTurn = false;
    // Two processes that both have work share a GPU evenly.
    if (request.kind == SearchKind::Background)
      all.takenSeconds += stopwatch.seconds() / 2;
  }
  state.isOver = true;
  --all.running;
  all.changed.notify_all();
}

void Search::startClock() { searches(); }

double Search::secondsOf(SearchKind kind, double callUs, double readUs) {
  // A recall starts a process and copies the indices. A search opens the GPU,
  // and checks and times a hundred candidates with some twenty calls each.
  return kind == SearchKind::Recall ? 0.05 + 3e-4 * readUs
                                    : 0.5 + std::min(7.0, 2e-3 * callUs);
}

bool Search::isAffordable(double seconds, double promised) {
  Searches &all = searches();
  if (!all.areOwn())
    return false;
  std::scoped_lock lock(all.mutex);
  return !all.running && all.takenSeconds + seconds <=
                             0.1 * std::max(all.program.seconds(), promised);
}

Result<std::unique_ptr<Search>>
Search::start(Device &device, const CsrArrays &arrays, const SearchTask &task,
              SearchKind kind, double budget, bool usesCaches) {
  static const bool endsAtExit = std::atexit(endAllSearches) == 0;
  Searches &all = searches();
  if (!endsAtExit || !all.areOwn())
    return fail("a search cannot start in this process");
  const DeviceInfo &info = device.info();
  SearchRequest request{kind,
                        budget,
                        arrays.rows,
                        arrays.cols,
                        device.ordinal(),
                        info.sm,
                        info.multiprocessors,
                        info.sharedBytesPerBlock,
                        info.l2Bytes,
                        info.emulated,
                        usesCaches,
                        task.wantsOnlyPlan};
  std::unique_ptr<Search> self(new Search(kind));
  auto state = std::make_shared<State>();
  std::scoped_lock lock(all.mutex);
  // The thread inherits this, so that the program's handlers never run on it.
  sigset_t everything, before;
  sigfillset(&everything);
  pthread_sigmask(SIG_SETMASK, &everything, &before);
  try {
    std::thread([=, &device] {
      runInTurn(*state, device, arrays, task, request);
    }).detach();
    self->state = state;
    ++all.running;
  } catch (const std::exception &) {
    self = nullptr;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!self)
    return fail("not enough memory for the thread of a search");
  return self;
}

Search::~Search() {
  Searches &all = searches();
  if (!state || !all.areOwn())
    return;
  std::unique_lock lock(all.mutex);
  state->isCancelled = true;
  all.changed.notify_all();
  all.changed.wait(lock, [&] { return state->isOver; });
  lock.unlock();
  // Here, since the thread may still hold the state, but not the device.
  state->result = Failure();
}

bool Search::wait(double seconds) {
  return !searches().areOwn() ||
         searches().waitFor(seconds, [&] { return state->isOver; });
}

Result<Winner> Search::take() {
  if (!searches().areOwn() ||
      (!state->result && state->result.message().empty()))
    return fail("the search was cancelled");
  return std::move(state->result);
}
