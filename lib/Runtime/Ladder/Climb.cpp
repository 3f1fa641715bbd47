//===- Climb.cpp - The steps for one kind of operands ---------------------===//
//
// The estimates are for an H100. They decide only when a step is tried, and a
// race decides whether it stays.
//
//===----------------------------------------------------------------------===//

#include "Climb.h"
#include "../Slab.h"

#include "sparseditto/Runtime/Trace.h"
#include "sparseditto/Support/OutOfMemory.h"
#include "sparseditto/Support/Stopwatch.h"

#include <algorithm>

using namespace sparseditto;
using namespace sparseditto::ladder;

static constexpr double kBytesPerUs = 2.5e6, kLaunchUs = 3;
/// Packing takes the host so long, and the GPU so many readings of the matrix.
static constexpr double kPackingUs = 200, kPackingReads = 8;
/// The driver takes so long for a layout that the pool has no room for.
static constexpr double kAllocatingUs = 300;
/// The shares of a product's time that the first layout and another are
/// expected to save.
static constexpr double kFirstGain = 0.25, kLaterGain = 0.05;
/// Stamps cannot tell kernels apart that take less.
static constexpr double kLeastRacedUs = 9;
static constexpr int kMostLayouts = 4;

/// Of copying the values into a layout.
static double copyUs(double readUs) { return 2 * (kLaunchUs + readUs); }

template <typename... Parts>
void Climb::note(const Parts &...parts) const {
  trace("width ", width, ", call ", calls, ": ", parts...);
}

Climb::Climb(Ground &ground, int64_t width, bool isAligned)
    : ground(ground), width(width), isAligned(isAligned) {
  const CsrArrays &a = ground.first.arrays;
  triesLayouts = !a.semiring;
  readUs = double(a.entries * (4 + sizeOf(sumTypeOf(a.type))) + 4 * a.rows) /
           kBytesPerUs;
  // Three in four gathers find their row of the operand in a cache.
  double denseRows = double(a.rows + a.cols) + double(a.entries) / 4;
  productUs = kLaunchUs + readUs +
              denseRows * double(width * sizeOf(a.type)) / kBytesPerUs;
  gainUs = kFirstGain * productUs;
  // The first step's blocks must meet to finish such rows, which doubles its
  // time.
  if (width == 1 && a.entries > 512 * a.rows)
    gainUs += readUs;
  if (!ground.options.hasFixedValues)
    gainUs -= copyUs(readUs);
  if (gainUs <= 0 || !a.entries)
    nextReview = INT64_MAX;
  else if (double due = callsForNextLayout();
           !ground.options.isDeterministic && paidCalls() < due)
    nextReview = int64_t(std::min(due + 2, 1e18));
}

Status Climb::run(Rung *rung, const Operands &operands, Stream stream) {
  if (!rung || !rung->accepts(operands))
    return ground.first.multiply(operands, stream);
  if (!rung->isCaptured) {
    SD_ASSIGN(rung->isCaptured, device.isCapturing(stream));
  }
  if (!ground.options.hasFixedValues)
    SD_TRY(rung->setValues(device, ground.first.arrays.values, stream));
  return rung->multiply(operands, stream);
}

Status Climb::advance(const Operands &operands, Stream stream) {
  SD_ASSIGN(bool isCapturing, device.isCapturing(stream));
  if (ground.options.isDeterministic) {
    // The first product decides for all, from what every run knows alike.
    RelaxedCapture relaxed(device);
    if (!isCapturing && !ground.isFrozen &&
        double(ground.options.expectedCalls) >= callsForNextLayout())
      SD_TRY(packNext(stream));
    nextReview = INT64_MAX;
    return multiply(operands, stream);
  }
  if (ground.isFrozen)
    nextReview = INT64_MAX;
  if (isCapturing || ground.isFrozen)
    return multiply(operands, stream);
  RelaxedCapture relaxed(device);
  if (Status status = catchOutOfMemory([&] { return review(stream); }); !status)
    note(status.message());
  if (!race || !race->wantsCalls())
    return multiply(operands, stream);
  nextReview = 0;
  Rung *rung = (race->isChallengersTurn() ? challenger : holder).get();
  return race->time(device, stream,
                    [&] { return run(rung, operands, stream); });
}

double Climb::paidCalls() const {
  // Where packing gains nothing, only a search that was asked for leads here.
  if (gainUs <= 0)
    return -INFINITY;
  return double(std::max(calls - 1, ground.options.expectedCalls)) -
         double(ground.updates) * copyUs(readUs) / gainUs;
}

double Climb::callsForNextLayout() const {
  double packUs = kPackingUs + kPackingReads * readUs +
                  (readUs * kBytesPerUs > Slab::kBytes ? kAllocatingUs : 0);
  if (!triesLayouts || !mayPack)
    return INFINITY;
  if (!layouts)
    return packUs / gainUs;
  return layouts * (packUs + productUs) / (kLaterGain * productUs);
}

double Climb::nextSearchSeconds() const {
  return Search::secondsOf(searched == Searched::Not ? SearchKind::Recall
                                                     : SearchKind::Background,
                           productUs, readUs);
}

double Climb::callsForNextSearch() const {
  if (searched == Searched::Fully || !mayPack)
    return INFINITY;
  return 1e6 * nextSearchSeconds() / (Search::kGain * productUs);
}

Status Climb::review(Stream stream) {
  // A look costs some microseconds, so looks get rarer.
  nextReview =
      calls + 1 + std::min<int64_t>(calls / 8, int64_t(5e4 / productUs));
  freeRetired();
  if (race && race->isDecided())
    judge(stream);
  if (race)
    return ok();
  if (paidCalls() >= callsForNextLayout())
    return packNext(stream);
  if (running || paidCalls() >= callsForNextSearch())
    return searchNext(stream);
  if (std::ranges::none_of(retired,
                           [](const Retired &own) { return bool(own.stamp); }))
    nextReview = std::max(
        nextReview,
        int64_t(std::min({callsForNextLayout(), callsForNextSearch(), 1e18})));
  return ok();
}

Status Climb::packNext(Stream stream) {
  const CsrArrays &a = ground.first.arrays;
  // Any failure ends the tries, unless the bits would then depend on it.
  triesLayouts = ground.options.isDeterministic;
  if (!layouts) {
    std::optional<PatternSample> &sample = ground.samples[width > 1];
    if (!sample) {
      SD_ASSIGN(sample,
                samplePattern(ground.kernels, a, width > 1, device.stream()));
    }
    untried =
        chooseSlices({a.rows, a.cols, a.entries, width, a.type, isAligned},
                     *sample, device.info());
  }
  while (!untried.empty()) {
    Stopwatch stopwatch;
    SD_ASSIGN(auto rung, packSlices(ground.kernels, a, width, untried.front()));
    untried.erase(untried.begin());
    if (!rung)
      continue;
    note("packed in ", int64_t(1e6 * stopwatch.seconds()), " us for ",
         rung->config);
    SD_TRY(challenge(std::move(rung), stream));
    triesLayouts = ++layouts < kMostLayouts && !untried.empty();
    break;
  }
  return ok();
}

static SearchTask taskOf(const CsrArrays &a, int64_t width) {
  // The search names the operator by the width.
  Plan wanted{.type = sumTypeOf(a.type), .width = width};
  if (isHalf(a.type))
    wanted.dense = {a.type, /*halfResult=*/true};
  wanted.dense.algebra = {kBuiltInSemirings[a.semiring]};
  return {wanted, 3 * (a.rows + a.cols) * width * sizeOf(wanted.type)};
}

std::unique_ptr<Rung> Climb::takeWinner() {
  std::unique_ptr<Search> ended = std::move(running);
  Result<Winner> winner = ended->take();
  if (!winner) {
    note(winner.message());
    if (ended->kind == SearchKind::Blocking &&
        winner.message() != kHasDuplicates)
      asked = winner.failure();
    return nullptr;
  }
  note("the search found ", winner->rung->config);
  searched = Searched::Fully;
  triesLayouts = false;
  return std::move(winner->rung);
}

Status Climb::searchNext(Stream stream) {
  if (running) {
    std::unique_ptr<Rung> rung = running->wait(0) ? takeWinner() : nullptr;
    return rung ? challenge(std::move(rung), stream) : ok();
  }
  double promised = double(ground.options.expectedCalls) * productUs * 1e-6;
  if (!Search::isAffordable(nextSearchSeconds(), promised))
    return ok();
  bool recalls = searched == Searched::Not;
  searched = recalls ? Searched::Cache : Searched::Fully;
  note(recalls ? "looking into the tuning cache"
               : "searching in the background");
  SD_ASSIGN(running,
            Search::start(device, ground.first.arrays,
                          taskOf(ground.first.arrays, width),
                          recalls ? SearchKind::Recall : SearchKind::Background,
                          /*budget=*/-1, ground.options.usesCaches));
  return ok();
}

Status Climb::challenge(std::unique_ptr<Rung> rung, Stream stream) {
  if (challenger)
    settle(serving() == challenger.get(), stream);
  // Retiring it must not fail for a lack of memory, once it has work.
  retired.emplace_back();
  challenger = std::move(rung);
  ++ground.changes;
  if (ground.options.hasFixedValues) {
    Status status = catchOutOfMemory([&] {
      return challenger->setValues(device, ground.first.arrays.values, stream);
    });
    if (!status) {
      settle(/*hasWon=*/false, stream);
      return status;
    }
  }
  if (ground.options.isDeterministic)
    settle(/*hasWon=*/true, stream);
  else
    race.emplace();
  return ok();
}

void Climb::judge(Stream stream) {
  double held = race->holderUs(), challenged = race->challengerUs();
  // Within the noise, the higher step is the likelier to be faster.
  double noise = 0.02 * held + (held < kLeastRacedUs ? 3 : 0.5);
  bool hasWon =
      challenged < held + (serving() == challenger.get() ? noise : -noise);
  note(int64_t(1e3 * challenged), " ns against ", int64_t(1e3 * held),
       hasWon ? ": step " : ": not step ", challenger->step);
  if (double best = std::min(held, challenged); best > 0)
    productUs = best;
  if (productUs < kLeastRacedUs)
    triesLayouts = false;
  if (ground.options.hasFixedValues && !ground.updates)
    challenger->map = {};
  settle(hasWon, stream);
}

void Climb::settle(bool hasWon, Stream stream) {
  race.reset();
  ++ground.changes;
  if (hasWon)
    std::swap(holder, challenger);
  if (!challenger)
    return retired.pop_back();
  Retired &loser = retired.back();
  loser.rung = std::move(challenger);
  if (auto stamp = device.stamp(stream); stamp && !loser.rung->isCaptured)
    loser.stamp = std::move(*stamp);
}

void Climb::freeRetired() {
  retired.remove_if(
      [](const Retired &own) { return own.stamp && own.stamp->hasPassed(); });
}

Status Climb::setValues(Stream stream) {
  std::vector<Rung *> rungs = {holder.get(), challenger.get()};
  for (const Retired &own : retired)
    if (!own.stamp)
      rungs.push_back(own.rung.get());
  for (Rung *rung : rungs)
    if (rung)
      SD_TRY(rung->setValues(device, ground.first.arrays.values, stream));
  return ok();
}

Status Climb::search(double budget) {
  if ((holder && holder->step == 3) ||
      (running && running->kind == SearchKind::Blocking))
    return ok();
  running = nullptr;
  asked = ok();
  searched = Searched::Fully;
  // Its winner is then taken even if nobody waits for it.
  nextReview = 0;
  SD_ASSIGN(running, Search::start(device, ground.first.arrays,
                                   taskOf(ground.first.arrays, width),
                                   SearchKind::Blocking, budget,
                                   ground.options.usesCaches));
  return ok();
}

Result<bool> Climb::wait(double seconds, Stream stream) {
  if (running && !running->wait(seconds))
    return false;
  std::unique_ptr<Rung> rung = running ? takeWinner() : nullptr;
  SD_TRY(std::exchange(asked, ok()));
  if (!rung || ground.isFrozen)
    return true;
  if (ground.options.hasFixedValues) {
    SD_TRY(promote(std::move(rung), stream));
    return true;
  }
  // Values that every product copies may cost more than the search has saved.
  SD_TRY(challenge(std::move(rung), stream));
  nextReview = 0;
  return true;
}

Status Climb::promote(std::unique_ptr<Rung> rung, Stream stream) {
  SD_TRY(challenge(std::move(rung), stream));
  if (challenger)
    settle(/*hasWon=*/true, stream);
  SD_TRY(device.synchronize(stream));
  freeRetired();
  if (ground.options.hasFixedValues && !ground.updates)
    holder->map = {};
  return ok();
}

Status Climb::adopt(std::unique_ptr<Rung> rung, Stream stream) {
  running = nullptr;
  SD_TRY(promote(std::move(rung), stream));
  searched = Searched::Fully;
  triesLayouts = false;
  return ok();
}

int64_t Climb::deviceBytes() const {
  auto bytesOfRung = [](const std::unique_ptr<Rung> &rung) {
    return rung ? rung->deviceBytes() : 0;
  };
  int64_t bytes = bytesOfRung(holder) + bytesOfRung(challenger);
  for (const Retired &own : retired)
    bytes += bytesOfRung(own.rung);
  return bytes;
}
