//===- Transposing.cpp - Sorting entries by column, on the GPU ------------===//
//
// One pass of the radix sort counts the digits in each chunk of keys, scans
// that table, and moves the keys. A warp takes a chunk in order, so the sort is
// stable. The first pass reads the matrix's columns.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Codegen/Scans.h"
#include "sparseditto/Runtime/DevicePacking.h"

using namespace sparseditto;

/// A thread for each digit.
static constexpr int64_t kSortWarps = kDigits / kWarpSize;

namespace {

/// A warp's chunk, and its counter for each digit.
struct Chunk {
  explicit Chunk(KernelBuilder &k) : k(k) {}

  /// Calls `use` with each counter and its place in the table.
  void forEachCounter(llvm::function_ref<void(Int, Buffer<Int>)> use) const {
    k.warpBarrier();
    k.loop(k.lane(), k.integer(kDigits), kWarpSize, [&](Int digit) {
      use(digit,
          k.ints("table") + (widen(digit) * k.scalar("tableWidth") + number));
    });
    k.warpBarrier();
  }

  /// All lanes call `use`, with a key's digit, the key and its entry.
  void forEachKey(llvm::function_ref<void(Bool, Int, Int, Int)> use) const {
    constexpr int64_t kInFlight = 4;
    Int shift = k.scalar("shift"), begin = number * k.scalar("chunk");
    Int end = min(begin + k.scalar("chunk"), k.scalar("count"));
    Int used = select(shift == 0, k.ints("rowPtr")[k.scalar("rows")], end);
    k.loop(begin, end, kWarpSize * kInFlight, [&](Int first) {
      Ints places, keys, entries;
      for (int64_t i = 0; i < kInFlight; ++i) {
        Int p = places.emplace_back(first + k.lane() + i * kWarpSize);
        keys.push_back((k.ints("keys") + p)
                           .load({.active = p < min(used, end),
                                  .otherwise = k.scalar("cols")}));
        entries.push_back(readsEntries
                              ? (k.ints("sources") + p)
                                    .load({.active = (p < end) & (shift != 0),
                                           .otherwise = p})
                              : p);
      }
      for (auto [p, key, entry] : llvm::zip_equal(places, keys, entries))
        use(p < end, (key >> shift) % kDigits, key, entry);
    });
  }

  KernelBuilder &k;
  bool readsEntries = false;
  Int warp = k.warpId(), number = k.blockId() * kSortWarps + warp;
  Bool exists = number < k.scalar("tableWidth");
  Buffer<Int> counters = k.sharedInts() + warp * kDigits;
};

} // namespace

static void emitCountDigits(KernelBuilder &k) {
  Chunk chunk(k);
  k.when(chunk.exists, [&] {
    chunk.forEachCounter([&](Int digit, Buffer<Int>) {
      (chunk.counters + digit).store(k.integer(0));
    });
    chunk.forEachKey([&](Bool exists, Int digit, Int, Int) {
      k.when(exists, [&] { (chunk.counters + digit).fetchAdd(k.integer(1)); });
    });
    chunk.forEachCounter([&](Int digit, Buffer<Int> place) {
      place.store(chunk.counters[digit]);
    });
  });
}

static void emitMoveByDigit(KernelBuilder &k) {
  Chunk chunk(k);
  chunk.readsEntries = true;
  Buffer<Int> starts = k.sharedInts() + kSortWarps * kDigits;
  (starts + k.threadId())
      .store(
          scanBlock(k.ints("totals")[k.threadId()], kSortWarps, k.sharedInts())
              .before);
  k.barrier();
  k.when(chunk.exists, [&] {
    chunk.forEachCounter([&](Int digit, Buffer<Int> place) {
      Int before = place.load();
      (chunk.counters + digit).store(starts[digit] + before);
    });
    chunk.forEachKey([&](Bool exists, Int digit, Int key, Int entry) {
      Int peers = k.ballot(exists);
      for (int bit = 0; bit < kDigitBits; ++bit) {
        Bool isSet = (digit & (1 << bit)) != 0;
        Int withBit = k.ballot(isSet);
        peers = peers & select(isSet, withBit, withBit ^ -1);
      }
      Int rank = popCount(peers & ((k.integer(1) << k.lane()) - 1)),
          first = chunk.counters[digit];
      k.warpBarrier();
      k.when(exists, [&] {
        k.when(rank == 0, [&] {
          (chunk.counters + digit).store(first + popCount(peers));
        });
        (k.ints("newKeys") + (first + rank)).store(key);
        (k.ints("newSources") + (first + rank)).store(entry);
      });
      k.warpBarrier();
    });
  });
}

/// to[i] is the number of the `length` words of `sorted` that are below
/// i + offset.
static void emitCountBelow(KernelBuilder &k) {
  k.gridLoop(k.scalar("count"), [&](Int i) {
    Int bound = narrow(i) + k.scalar("offset");
    Var<Int> low(k.integer(0)), high(k.scalar("length"));
    k.loopWhile([&] { return low.get() < high.get(); },
                [&] {
                  Int middle = low.get() + (high.get() - low.get()) / 2;
                  k.when(
                      k.ints("sorted")[middle] < bound,
                      [&] { low.set(middle + 1); }, [&] { high.set(middle); });
                });
    (k.ints("to") + i).store(low.get());
  });
}

template <typename T>
static void emitGatherFrom(KernelBuilder &k, Buffer<T> from, Buffer<T> to) {
  k.gridLoop(k.scalar("count"),
             [&](Int i) { (to + i).store(from[k.ints("sources")[i]]); });
}

Status sparseditto::addTransposing(Plan &plan) {
  int64_t shared = (kSortWarps + 1) * kDigits * 4;
  SD_TRY(
      addCalledKernel(plan, "count_digits", kDigits, shared, emitCountDigits));
  SD_TRY(
      addCalledKernel(plan, "move_by_digit", kDigits, shared, emitMoveByDigit));
  SD_TRY(addCalledKernel(plan, "count_below", 256, 0, emitCountBelow));
  SD_TRY(addCalledKernel(plan, "gather_indices", 256, 0, [](KernelBuilder &k) {
    Buffer<Int> from = k.ints("from");
    emitGatherFrom(k, from, k.ints("to"));
  }));
  SD_TRY(addCalledKernel(plan, "gather_values", 256, 0, [](KernelBuilder &k) {
    Buffer<Real> from = k.reals("from");
    emitGatherFrom(k, from, k.reals("to"));
  }));
  return addTableScan(plan);
}
