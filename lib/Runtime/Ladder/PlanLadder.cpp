//===- PlanLadder.cpp - The ladder for calls that need no layout ----------===//

#include "sparseditto/Runtime/PlanLadder.h"
#include "Search.h"

#include "sparseditto/Runtime/Trace.h"
#include "sparseditto/Support/OutOfMemory.h"

using namespace sparseditto;
using namespace sparseditto::ladder;

struct PlanLadder::Climb {
  CallKind kind;
  int64_t calls = 0, nextReview = 0;
  /// Nothing once no search is left to make.
  std::optional<SearchKind> next = SearchKind::Recall;
  std::unique_ptr<Search> running;
  /// Of a search that was asked for, until `wait` has reported it.
  Status asked = ok();

  Status start(PlanLadder &owner, SearchKind how, double budget) {
    SD_ASSIGN(running, Search::start(owner.device, owner.arrays,
                                     {kind.wanted, kind.operandBytes,
                                      /*wantsOnlyPlan=*/true},
                                     how, budget, owner.options.usesCaches));
    return ok();
  }
};

PlanLadder::PlanLadder(Device &device, const CsrArrays &arrays,
                       const Ladder::Options &options, Adopt adopt)
    : device(device), arrays(arrays), options(options),
      adopt(std::move(adopt)) {
  Search::startClock();
}

PlanLadder::~PlanLadder() = default;

PlanLadder::Climb &PlanLadder::climbOf(const CallKind &kind) {
  auto keyOf = [](const Plan &plan) {
    return std::tie(plan.op, plan.type, plan.width, plan.dense);
  };
  for (Climb &climb : climbs)
    if (keyOf(climb.kind.wanted) == keyOf(kind.wanted))
      return climb;
  return climbs.emplace_back(kind);
}

Status PlanLadder::takeWinner(Climb &climb) {
  std::unique_ptr<Search> ended = std::move(climb.running);
  Result<Winner> winner = ended->take();
  Status status = winner ? adopt(winner->plan) : winner.failure();
  if (status) {
    trace(winner->plan.op, ", call ", climb.calls, ": the search found ",
          winner->plan.config);
    climb.next.reset();
  } else if (ended->kind == SearchKind::Blocking) {
    climb.asked = status;
  }
  return status;
}

Status PlanLadder::review(Climb &climb) {
  if (climb.running)
    return climb.running->wait(0) ? takeWinner(climb) : ok();
  if (!climb.next)
    return ok();
  SearchKind how = *climb.next;
  double callSeconds = 1e-6 * climb.kind.us,
         seconds = Search::secondsOf(how, climb.kind.us,
                                     double(arrays.entries) / 3e5);
  if (Search::kGain * callSeconds *
              double(std::max(climb.calls - 1, options.expectedCalls)) <
          seconds ||
      !Search::isAffordable(seconds,
                            callSeconds * double(options.expectedCalls)))
    return ok();
  climb.next.reset();
  if (how == SearchKind::Recall)
    climb.next = SearchKind::Background;
  return climb.start(*this, how, /*budget=*/-1);
}

void PlanLadder::count(const CallKind &kind, Stream stream) {
  if (options.isDeterministic || !arrays.entries)
    return;
  Status status = catchOutOfMemory([&]() -> Status {
    Climb &climb = climbOf(kind);
    if (++climb.calls < climb.nextReview)
      return ok();
    SD_ASSIGN(bool isCapturing, device.isCapturing(stream));
    if (isCapturing)
      return ok();
    climb.nextReview =
        climb.calls + std::min(climb.calls / 8, int64_t(5e4 / kind.us));
    RelaxedCapture relaxed(device);
    return review(climb);
  });
  if (!status)
    trace(kind.wanted.op, ": ", status.message());
}

void PlanLadder::skip(const CallKind &kind) {
  Climb &climb = climbOf(kind);
  climb.next.reset();
  climb.running = nullptr;
}

Status PlanLadder::search(const CallKind &kind, double budget) {
  if (options.isDeterministic || !arrays.entries)
    return ok();
  Climb &climb = climbOf(kind);
  if (climb.running && climb.running->kind == SearchKind::Blocking)
    return ok();
  climb = {kind, climb.calls, 0, std::nullopt};
  return climb.start(*this, SearchKind::Blocking, budget);
}

Result<bool> PlanLadder::wait(double seconds) {
  bool isOver = true;
  for (Climb &climb : climbs) {
    if (climb.running && climb.running->wait(seconds))
      (void)takeWinner(climb);
    isOver &= !climb.running;
    SD_TRY(std::exchange(climb.asked, ok()));
  }
  return isOver;
}
