//===- RowWalk.cpp - Visiting the products of a row -----------------------===//

#include "RowWalk.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

/// The part of a segment that lies in a window.
static Segment clip(KernelBuilder &k, Segment segment,
                    std::optional<Window> window) {
  if (!window)
    return segment;
  Var<Int> begin(segment.begin), end(segment.begin + segment.length);
  k.when(window->clips, [&] {
    Buffer<Int> columns = k.ints("bColIdx");
    k.when(window->low > 0, [&] {
      begin.set(lowerBound(k, columns, begin.get(), end.get(), window->low));
    });
    k.when(window->high < k.scalar("cols"), [&] {
      end.set(lowerBound(k, columns, begin.get(), end.get(), window->high));
    });
  });
  return {begin.get(), end.get() - begin.get(), segment.factor};
}

Segment spgemm::loadSegment(KernelBuilder &k, Int entry, Bool active,
                            bool withValues, std::optional<Window> window) {
  Int inner = (k.ints("aColIdx") + entry).load({.active = active});
  Real factor;
  if (withValues)
    factor = (k.reals("aValues") + entry).load({.active = active});
  Buffer<Int> bounds = k.ints("bRowPtr") + inner;
  Int begin = bounds.load({.active = active});
  return clip(k, {begin, (bounds + 1).load({.active = active}) - begin, factor},
              window);
}

Segment spgemm::loadMasks(KernelBuilder &k, Int entry, Bool active) {
  Int inner = (k.ints("aColIdx") + entry).load({.active = active});
  return {(k.ints("bRowPtr") + inner).load({.active = active}),
          (k.ints("bMaskCounts") + inner).load({.active = active})};
}

Ints spgemm::loadMask(KernelBuilder &k, Int index, Bool active) {
  return k.ints("bMasks").stride(index, 8).loadMany(2, {.active = active});
}

namespace {

/// A thread's segments, `stride` entries apart, each loaded a turn early and
/// its column of A two turns early.
class SegmentQueue {
public:
  SegmentQueue(KernelBuilder &k, Int entry, Int last, int stride,
               bool withValues)
      : k(k), last(last), stride(stride), withValues(withValues),
        inner(loadInner(entry)), begin(entry), end(entry), factor(k.real(0)) {
    advance(entry);
  }

  /// The segment of `entry`, which must be the next.
  Segment take(Int entry) const {
    Segment segment{begin.get(), end.get() - begin.get(),
                    withValues ? factor.get() : Real()};
    advance(entry + stride);
    return segment;
  }

private:
  Int loadInner(Int entry) const {
    return (k.ints("aColIdx") + entry).load({.active = entry < last});
  }
  void advance(Int entry) const {
    Buffer<Int> bounds = k.ints("bRowPtr") + inner.get();
    inner.set(loadInner(entry + stride));
    begin.set(bounds.load({.active = entry < last}));
    end.set((bounds + 1).load({.active = entry < last}));
    if (withValues)
      factor.set((k.reals("aValues") + entry).load({.active = entry < last}));
  }

  KernelBuilder &k;
  Int last;
  int stride;
  bool withValues;
  Var<Int> inner, begin, end;
  Var<Real> factor;
};

} // namespace

Int spgemm::countProducts(const Team &team, const Row &row) {
  Var<Int> count(team.k.integer(0));
  team.forEach(row.length(), [&](Int i) {
    Int length = loadSegment(team.k, row.begin + i, {}, false).length;
    count.set(count.get() + length);
  });
  return team.reduce(Reduction::Add, count.get());
}

/// The least window that holds all of the row's columns from `from` on.
static Window findColumns(const Team &team, const Row &row, Int from) {
  KernelBuilder &k = team.k;
  Var<Int> first(k.integer(INT32_MAX)), last(k.integer(-1));
  k.loop(team.member * team.size + team.rank, row.length(),
         team.bin.cluster() * team.size, [&](Int i) {
           Segment segment =
               loadSegment(k, row.begin + i, {}, false,
                           Window{from, k.scalar("cols"), from > 0});
           k.when(segment.length > 0, [&] {
             Buffer<Int> columns = k.ints("bColIdx") + segment.begin;
             Int least = columns[0], most = columns[segment.length - 1];
             first.set(min(first.get(), least));
             last.set(max(last.get(), most));
           });
         });
  Int high = team.reduceInCluster(Reduction::Max, last.get()) + 1;
  return {min(team.reduceInCluster(Reduction::Min, first.get()), high), high};
}

void spgemm::forEachWindow(const Team &team, const Row &row, IntLike width,
                           llvm::function_ref<void(Window)> body) {
  KernelBuilder &k = team.k;
  Var<Int> from(k.integer(0));
  k.loopWhile(
      [&] { return from.get() >= 0; },
      [&] {
        Var<Int> low(k.integer(0)), end(k.scalar("cols"));
        k.when(end.get() > width, [&] {
          Window rest = findColumns(team, row, from.get());
          low.set(team.bin.settings.readsMasks()
                      ? select(rest.low < rest.high, rest.low & -32, rest.low)
                      : rest.low);
          end.set(rest.high);
        });
        Int high = min(low.get() + width, end.get());
        Bool hasMore = high < end.get();
        body({low.get(), high, hasMore | (from.get() > 0), !hasMore});
        from.set(select(hasMore, high, k.integer(-1)));
      });
}

Term spgemm::loadTerm(KernelBuilder &k, Int entry, Bool active, Real factor) {
  Term term{active, (k.ints("bColIdx") + entry).load({.active = active}),
            factor};
  if (factor.exists())
    term.b = (k.reals("bValues") + entry).load({.active = active});
  return term;
}

FlatShare::FlatShare(const Team &team, const Segment &segment)
    : crew(team.bin.crew() == team.size ? team : team.ownWarp()),
      withValues(segment.factor.exists()), current(team.k.integer(-1)) {
  KernelBuilder &k = team.k;
  int crews = team.size / crew.size;
  starts = team.ints(Region::Walk);
  if (crews > 1)
    starts = starts + team.warp * (team.bin.wordsOf(Region::Walk) / crews);
  shifts = starts + (crew.size + kWarpSize);
  factors = (shifts + crew.size).asReals(k.elementType());

  Bool isUsed = segment.length > 0;
  Int used = k.ballot(isUsed), upToHere = scanWarp(k, segment.length);
  auto sums = crew.scanWarps(
      {k.reduce(Reduction::Add, segment.length), popCount(used)});
  Int start = sums[0].before + (upToHere - segment.length);
  Int usedBefore = sums[1].before + popCount(used & bitsBelow(crew.lane));
  // Empty segments go last, and start beyond every product.
  Int place =
      select(isUsed, usedBefore, sums[1].total + (crew.rank - usedBefore));
  Int never = k.integer(INT32_MAX);
  k.warpBarrier();
  (starts + place).store(select(isUsed, start, never));
  (shifts + place).store(segment.begin - start);
  if (withValues)
    (factors + place).store(segment.factor);
  k.when(crew.warp == 0,
         [&] { (starts + (crew.lane + crew.size)).store(never); });
  crew.sync();

  begin = k.integer(0);
  end = total = sums[0].total;
  if (crew.warps() == 1)
    return;
  Int share = roundUp((total + (crew.warps() - 1)) / crew.warps(), kWarpSize);
  begin = min(crew.warp * share, total);
  end = min(begin + share, total);
  Int coarse =
      (starts + (crew.lane * kWarpSize + (kWarpSize - 1)))
          .load({.active = crew.lane < crew.warps(), .otherwise = never});
  Int skipped = popCount(k.ballot(coarse < begin)) * kWarpSize;
  current.set(skipped +
              popCount(k.ballot(starts[skipped + crew.lane] < begin)) - 1);
}

llvm::SmallVector<FlatShare::Place> FlatShare::locate(Int position,
                                                      int count) const {
  KernelBuilder &k = crew.k;
  llvm::SmallVector<Var<Int>> ownShifts;
  llvm::SmallVector<Var<Real>> ownFactors;
  for (int i = 0; i < count; ++i) {
    ownShifts.emplace_back(k.integer(0));
    ownFactors.emplace_back(k.real(0));
  }
  auto choose = [&](Int segment, int first, int last) {
    Int shift = shifts[segment];
    Real factor = withValues ? factors[segment] : k.real(0);
    for (int i = first; i <= last; ++i) {
      ownShifts[i].set(shift);
      ownFactors[i].set(factor);
    }
  };
  // Each lane looks at one of the next 32 starts, and marks where it falls.
  auto search = [&] {
    for (int i = 0; i < count; ++i) {
      Int ahead =
          starts[current.get() + 1 + crew.lane] - (position + i * kWarpSize);
      Int marks =
          k.reduce(Reduction::Or, select(ahead < kWarpSize,
                                         k.integer(1) << ahead, k.integer(0)));
      choose(current.get() + popCount(marks << (crew.lane ^ (kWarpSize - 1))),
             i, i);
      current.set(current.get() + popCount(marks));
    }
  };
  if (count < 2 || crew.bin.settings.accumulator == Accumulator::Sort)
    search();
  else
    k.when(starts[current.get() + 1] < position + count * kWarpSize, search,
           [&] { choose(current.get(), 0, count - 1); });
  llvm::SmallVector<Place> places;
  for (int i = 0; i < count; ++i) {
    Int own = position + crew.lane + i * kWarpSize;
    places.push_back({own + ownShifts[i].get(), own < end,
                      withValues ? ownFactors[i].get() : Real()});
  }
  return places;
}

Terms FlatShare::take(Int position, int count) const {
  Terms terms;
  for (const Place &place : locate(position, count))
    terms.push_back(loadTerm(crew.k, place.entry, place.active, place.factor));
  return terms;
}

/// Groups are kept on different banks.
static Buffer<Int> placeIn(const SegmentTable &table, Int index) {
  if (table.group < kWarpSize)
    index = index ^ index.k->lane() / std::max(table.group, 8) * 5 %
                        std::min(table.group, 8);
  return table.words + index * SegmentTable::kWords;
}

void SegmentTable::store(Int lane, const Segment &segment) const {
  lane.k->warpBarrier();
  Ints own = {segment.begin, segment.length};
  if (withValues) {
    Int bits = widen(bitsOf(segment.factor));
    own.append({narrow(bits), narrow(bits >> 32)});
  }
  placeIn(*this, lane).store(own);
  lane.k->warpBarrier();
}

Segment SegmentTable::load(Int index) const {
  Ints own = placeIn(*this, index).loadMany(withValues ? 4 : 2);
  if (!withValues)
    return {own[0], own[1]};
  bool isWide = index.k->elementType() == ElementType::F64;
  return {own[0], own[1],
          fromBits(isWide ? widen(own[3]) << 32 | own[2] : own[2])};
}

/// The crew takes the first `count` of the segments of each of its warps' lanes
/// in turn. Its warps have the same ones.
static void visitInOrder(const Team &team, const Segment &own, Int count,
                         llvm::function_ref<void(const Terms &)> visit) {
  KernelBuilder &k = team.k;
  int unroll = team.bin.settings.unroll, streams = team.bin.settings.streams;
  int crew = team.bin.crew() / streams;
  Int rank = crew > kWarpSize ? team.rank : team.lane % crew;
  SegmentTable table{team.ints(Region::Walk) +
                         team.warp * (kWarpSize * SegmentTable::kWords),
                     own.factor.exists()};
  table.store(team.lane, own);
  k.loop(k.integer(0), count, unroll * streams, [&](Int first) {
    llvm::SmallVector<Segment> segments;
    Int longest = k.integer(0);
    for (int i = 0; i < unroll; ++i) {
      segments.push_back(
          table.load(first + team.lane / (kWarpSize / streams) + i * streams));
      longest = max(longest, segments.back().length);
    }
    if (streams > 1)
      longest = k.reduce(Reduction::Max, longest);
    k.loop(k.integer(0), longest, crew, [&](Int base) {
      Terms terms;
      Int offset = base + rank;
      for (const Segment &segment : segments)
        terms.push_back(loadTerm(k, segment.begin + offset,
                                 offset < segment.length, segment.factor));
      visit(terms);
    });
  });
}

void spgemm::forEachTerm(const Team &team, const Row &row,
                         std::optional<Window> window, bool withValues,
                         llvm::function_ref<void(const Terms &)> visit) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  int unroll = bin.settings.unroll, crews = team.size / bin.crew();
  int chunk = bin.isOrdered() ? crews * kWarpSize : team.size;
  // Crews take turns entry by entry, so that a short row keeps all of them
  // busy.
  Int first =
      row.begin + team.member * chunk + (crews > 1 ? team.warp : k.integer(0));
  Int own = crews > 1 || bin.isOrdered() ? team.lane * crews : team.rank;
  std::optional<SegmentQueue> queue;
  if (bin.settings.prefetch)
    queue.emplace(k, first + own, row.end, chunk * bin.cluster(), withValues);
  k.loop(first, row.end, chunk * bin.cluster(), [&](Int base) {
    Int entry = base + own;
    Segment segment =
        queue ? clip(k, queue->take(entry), window)
              : loadSegment(k, entry, entry < row.end, withValues, window);
    if (bin.isOrdered())
      return visitInOrder(
          team, segment, min((row.end - base + (crews - 1)) / crews, kWarpSize),
          visit);
    FlatShare share(team, segment);
    k.loop(share.begin, share.end, unroll * kWarpSize,
           [&](Int position) { visit(share.take(position, unroll)); });
  });
  team.sync();
}

void spgemm::forEachMask(const Team &team, const Row &row,
                         llvm::function_ref<void(llvm::ArrayRef<Ints>)> visit) {
  constexpr int kInFlight = 4;
  KernelBuilder &k = team.k;
  int crews = team.size / team.bin.crew();
  Int own = crews > 1 ? team.lane * crews : team.rank;
  k.loop(row.begin + (crews > 1 ? team.warp : k.integer(0)), row.end, team.size,
         [&](Int base) {
           FlatShare share(team,
                           loadMasks(k, base + own, base + own < row.end));
           k.loop(share.begin, share.end, kInFlight * kWarpSize,
                  [&](Int position) {
                    llvm::SmallVector<Ints> masks;
                    for (const FlatShare::Place &place :
                         share.locate(position, kInFlight))
                      masks.push_back(loadMask(k, place.entry, place.active));
                    visit(masks);
                  });
         });
  team.sync();
}
