//===- Panels.cpp - Dense sums for a panel of columns ---------------------===//
//
// A warp owns a panel of a row, and takes one step of a row of B at a time. No
// two of its products meet, so it needs no atomics. Before a sum can get too
// long, it is moved into the result, but for what rounding loses on the way.
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "sparseditto/Codegen/Sums.h"

#include "sparseditto/Runtime/PanelFormat.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;
using Shuffle = KernelBuilder::Shuffle;

/// In elements: a first slot and a factor for each of 32 steps, and the sums.
static int elementsOfWarp(const Settings &s) { return 2 * kWarpSize + s.panel; }

int64_t spgemm::sharedBytesOfPanels(const Settings &settings,
                                    ElementType type) {
  return sizeOf(type) * elementsOfWarp(settings) * settings.warps();
}

static Ints loadItem(KernelBuilder &k, Int index, Bool exists) {
  return k.ints("p.items")
      .stride(index, int64_t(4) * panels::ItemWords)
      .loadMany(panels::ItemWords, Part::descriptorLoad(exists));
}

/// A thread finds each item's entries in the result, and puts them in `bounds`.
static Result<LaunchStep> buildPanelBounds(Plan &plan, const Settings &s) {
  constexpr int kBlock = 128;
  KernelBuilder k("panel_bounds", kBlock, plan.type);
  Int index = k.blockId() * kBlock + k.threadId();
  k.when(index < k.scalar("p.itemCount"), [&] {
    Ints item = loadItem(k, index, {});
    Buffer<Int> rowPtr = k.ints("cRowPtr").stride(item[panels::Row], 8);
    Int start = rowPtr.loadWide(),
        length = narrow((rowPtr + 2).loadWide() - start);
    Buffer<Int> columns = k.ints("cColIdx") + start,
                bounds = k.ints("bounds").stride(index, 16);
    Int first =
        lowerBound(k, columns, k.integer(0), length, item[panels::FirstColumn]);
    bounds.storeWide(start + first);
    (bounds + 2)
        .store(lowerBound(k, columns, first, length,
                          item[panels::FirstColumn] + s.panel) -
               first);
  });
  return finishLaunch(k, plan, ceilDivText("p.itemCount", kBlock));
}

/// Adds `unroll` steps, whose first slots and factors are at `slots` and
/// `factors`.
static void addSteps(KernelBuilder &k, const Settings &s, Buffer<Int> slots,
                     Buffer<Real> factors, Buffer<Real> sums) {
  Ints places;
  Reals values;
  for (Int slot : slots.loadMany(s.unroll)) {
    places.push_back(k.ints("p.places")
                         .stride(k.lane(), 2)
                         .stride(slot, 2)
                         .loadBytes(2, {})[0]);
    values.push_back((k.reals("spreadValues") + k.lane())[slot]);
  }
  Reals ofA = factors.loadMany(s.unroll);
  for (int i = 0; i < s.unroll; ++i) {
    Bool active = places[i] != panels::kPadding;
    Real sum =
        fma(ofA[i], values[i], (sums + places[i]).load({.active = active}));
    k.when(active, [&] { (sums + places[i]).store(sum); });
    k.warpBarrier();
  }
}

/// Adds the sums to what the result holds, if that `counts`. Unless the item
/// `ends`, they are left as the errors of that.
static void writeSums(KernelBuilder &k, const Settings &s, Int first, Int count,
                      Int firstColumn, Buffer<Real> sums,
                      std::optional<Bool> counts, bool ends) {
  constexpr int kInFlight = 8;
  k.loop(k.lane(), count, kInFlight * kWarpSize, [&](Int own) {
    Buffer<Int> columns = k.ints("cColIdx") + first + own;
    Buffer<Real> result = k.reals("cValues") + first + own;
    auto exists = [&](int64_t i) { return count - own > i * kWarpSize; };
    Ints loaded;
    Reals earlier, found;
    for (int64_t i = 0; i < kInFlight; ++i) {
      loaded.push_back((columns + i * kWarpSize)
                           .load({ends ? Access::Streaming : Access::Plain,
                                  exists(i), firstColumn}));
      if (counts)
        earlier.push_back(
            (result + i * kWarpSize).load({.active = exists(i) & *counts}));
    }
    for (Int column : loaded)
      found.push_back(
          (sums + (column - firstColumn))
              .load({.active = ends ? Bool() : exists(std::ssize(found))}));
    for (int64_t i = 0; i < kInFlight; ++i)
      k.when(exists(i), [&] {
        Buffer<Real> place = result + i * kWarpSize;
        if (ends)
          return place.store(counts ? earlier[i] + found[i] : found[i],
                             resultAccess(s));
        ExactSum exact = addExactly(earlier[i], found[i]);
        place.store(exact.sum);
        (sums + (loaded[i] - firstColumn)).store(exact.error);
      });
  });
}

static Result<LaunchStep> buildPanelSums(Plan &plan, const Settings &s) {
  KernelBuilder k("sum_panels", s.block, plan.type);
  // Left to itself, ptxas saves registers by delaying loads.
  k.setOccupancy(1);
  beginKernel(k, s);
  Int warp = k.warpId(), lane = k.lane(),
      index = k.blockId() * s.warps() + warp;
  Bool exists = index < k.scalar("p.itemCount");
  Ints item = loadItem(k, index, exists);
  Ints bounds = k.ints("bounds").stride(index, 16).loadMany(
      4, Part::descriptorLoad(exists));
  Int first = widen(bounds[1]) << 32 | bounds[0], count = bounds[2],
      steps = item[panels::Steps];
  Buffer<Int> slots =
      k.sharedInts().stride(warp, sizeOf(plan.type) * elementsOfWarp(s));
  Buffer<Real> factors = slots.asReals(plan.type) + kWarpSize,
               sums = factors + kWarpSize;

  // A step is loaded two rounds ahead, and its factor one. Zeros are padding.
  auto loadStep = [&](Int step) {
    return k.ints("p.steps")
        .stride(item[panels::FirstStep] + step, 8)
        .loadMany(2, Part{s, {}, "p"}.matrixLoad<Int>(step < steps));
  };
  Ints now = loadStep(lane), next = loadStep(lane + kWarpSize);
  int run = 16 / sums.elementBytes();
  k.loop(lane * run, k.integer(s.panel), kWarpSize * run,
         [&](Int i) { (sums + i).store(Reals(run, k.real(0))); });
  if (s.overlap)
    k.gridWait();
  Var<Int> slot(now[0]), nextSlot(next[0]), nextEntry(next[1]);
  Var<Real> factor((k.reals("aValues") + now[1]).load({.active = exists}));
  auto write = [&](std::optional<Bool> counts, bool ends) {
    writeSums(k, s, first, count, item[panels::FirstColumn], sums, counts,
              ends);
  };
  // A sum gets at most one term for each entry of A that has a step.
  Var<Int> entry(now[1]), lastEntry(k.integer(-1)), terms(k.integer(0)),
      moves(k.integer(0));
  k.loop(k.integer(0), steps, kWarpSize, [&](Int base) {
    Int before = select(lane == 0, lastEntry.get(),
                        k.shuffle(Shuffle::Up, entry.get(), 1));
    Int more =
        popCount(k.ballot((entry.get() != before) & (base + lane < steps)));
    lastEntry.set(k.shuffle(Shuffle::From, entry.get(), kWarpSize - 1));
    terms.set(terms.get() + more);
    k.when(terms.get() > longestSum(plan.type), [&] {
      write(moves.get() != 0, /*ends=*/false);
      moves.set(moves.get() + 1);
      terms.set(more + 1);
    });
    entry.set(nextEntry.get());
    (slots + lane).store(slot.get());
    (factors + lane).store(factor.get());
    k.warpBarrier();
    slot.set(nextSlot.get());
    factor.set(k.reals("aValues")[nextEntry.get()]);
    Ints later = loadStep(base + lane + int64_t(2) * kWarpSize);
    nextSlot.set(later[0]);
    nextEntry.set(later[1]);
    k.when(base + kWarpSize >= steps, [&] {
      k.loop(lane * kWarpSize, count, kWarpSize * kWarpSize,
             [&](Int i) { (k.ints("cColIdx") + first + i).prefetch(); });
    });
    k.loop(k.integer(0), min(steps - base, kWarpSize), s.unroll,
           [&](Int i) { addSteps(k, s, slots + i, factors + i, sums); });
  });
  k.when(
      moves.get() == 0, [&] { write({}, /*ends=*/true); },
      [&] { write(Bool(), /*ends=*/true); });
  return finishLaunch(k, plan, ceilDivText("p.itemCount", s.warps()),
                      sharedBytesOfPanels(s, plan.type), s.overlap);
}

Result<Program> spgemm::buildPanels(Plan &plan, const Settings &s) {
  SD_ASSIGN(LaunchStep bounds, buildPanelBounds(plan, s));
  SD_ASSIGN(LaunchStep launch, buildPanelSums(plan, s));
  SD_ASSIGN(LaunchStep gather,
            buildSpreadValues(plan, "p.sources", "p.sourceCount", s.overlap));
  return Program{.packers = {{"panels", "p", {{"panel", s.panel}}}},
                 .onBind = {SizeStep{"spreadValues", concat("p.sourceCount * ",
                                                            sizeOf(plan.type))},
                            SizeStep{"bounds", "p.itemCount * 16"}, bounds},
                 .onCall = {gather, launch}};
}
