//===- GivenIndices.cpp - Taking over a caller's CSR indices --------------===//

#include "sparseditto/Codegen/GivenIndices.h"

#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;

static constexpr int kIndexBlock = 256, kIndicesInFlight = 16;

Status sparseditto::addNarrowing(Plan &plan, Program &program,
                                 const std::string &name,
                                 const std::string &array,
                                 const std::string &count,
                                 const std::string &place) {
  std::string given = "given" + array, isWide = "hasWide" + array,
              copied = "copied" + array;
  KernelBuilder k("narrow" + array, kIndexBlock, plan.type);
  k.gridLoop(k.scalar(copied),
             [&](Int i) { (k.ints(name) + i).store(k.ints(given)[i * 2]); });
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(
                k, plan,
                ceilDivText(copied, int64_t(kIndexBlock) * kIndicesInFlight)));
  program.onCall.insert(program.onCall.end(),
                        {AssignStep{name, concat(given, " + ", isWide, " * (",
                                                 place, " - ", given, ")")},
                         AssignStep{copied, concat(isWide, " * (", count, ")")},
                         launch});
  return ok();
}

/// Element `i` of a given array, or a negative number if it is beyond 31 bits.
static Int givenIndex(const std::string &array, bool isWide, Int i) {
  KernelBuilder &k = *i.k;
  Ints words = k.ints("given" + array)
                   .stride(i, isWide ? 8 : 4)
                   .loadMany(isWide ? 2 : 1);
  return isWide ? select(words[1] == 0, words[0], k.integer(-1)) : words[0];
}

/// Emits `body` for both widths of a given array.
static void withWidthOf(KernelBuilder &k, const std::string &array,
                        llvm::function_ref<void(bool)> body) {
  k.when(
      k.scalar("hasWide" + array) != 0, [&] { body(true); },
      [&] { body(false); });
}

/// Calls `signOf` for 0..count, and makes `found` negative if a result is.
static void findBad(Int count, const Var<Int> &found,
                    llvm::function_ref<Int(Int)> signOf) {
  KernelBuilder &k = *count.k;
  constexpr int64_t kChunk = int64_t(kIndexBlock) * kIndicesInFlight;
  // The first blocks have other work. It goes from the last index down, so that
  // the first product finds its start in L2.
  Int own = k.blockId() - k.scalar("sideBlocks");
  k.loop(select(own < 0, count, own * kChunk), count,
         (k.blockCount() - k.scalar("sideBlocks")) * kChunk, [&](Int done) {
           Int first = (count - 1 - done) / kChunk * kChunk + k.threadId();
           for (int64_t offset = 0; offset < kChunk; offset += kIndexBlock)
             found.set(found.get() | signOf(min(first + offset, count - 1)));
         });
}

Status sparseditto::addIndexCheck(Plan &plan, Program &program,
                                  const SideWork &side) {
  KernelBuilder k("check_indices", kIndexBlock, plan.type);
  k.setOccupancy(5);
  side.emit(k);
  Int rows = k.scalar("rows"), entries = k.scalar("entries");
  Var<Int> found(k.integer(0)), used(k.integer(0));
  withWidthOf(k, "RowPtr", [&](bool isWide) {
    auto pointer = [&](Int row) { return givenIndex("RowPtr", isWide, row); };
    Int first = pointer(k.integer(0));
    used.set(pointer(rows));
    findBad(rows, found, [&](Int row) {
      Int end = pointer(row + 1);
      return end | (end - pointer(row));
    });
    k.when((first != 0) | (used.get() > entries),
           [&] { found.set(k.integer(-1)); });
  });
  withWidthOf(k, "ColIdx", [&](bool isWide) {
    findBad(max(min(used.get(), entries), 0) * k.scalar("checksColumns"), found,
            [&](Int entry) {
              Int column = givenIndex("ColIdx", isWide, entry);
              return column | (k.scalar("cols") - 1 - column);
            });
  });

  // Both words are zero between calls.
  Buffer<Int> arrivals = k.ints("checkState"), verdict = arrivals + 1;
  Int finders = k.ballot(found.get() < 0);
  k.when((finders != 0) & (k.lane() == 0),
         [&] { verdict.fetchOr(k.integer(1)); });
  k.barrier();
  // It is negative in all blocks but the last.
  Buffer<Int> outcome = k.sharedInts();
  k.when(k.threadId() == 0, [&] {
    Int last = k.blockCount() - 1;
    k.when(
        arrivals.ticket(last) == last,
        [&] { outcome.store(verdict.exchange(k.integer(0))); },
        [&] { outcome.store(k.integer(-1)); });
  });
  k.barrier();
  Int isBad = outcome.load();
  k.when(isBad > 0, [&] { side.emitUndoing(k); });
  k.barrier();
  k.when((isBad >= 0) & (k.threadId() == 0), [&] {
    // A lone arrival leaves the counter as it was, and publishes the undoing.
    k.when(isBad > 0, [&] { arrivals.ticket(k.integer(0)); });
    k.ints("mailbox").storeWide(isBad, Access::Volatile);
  });
  // Each has a fixed share, so none may wait for room on a large GPU.
  SD_ASSIGN(LaunchStep launch,
            finishLaunch(
                k, plan,
                "sideBlocks + checkers - (checkers > 512) * (checkers - 512)",
                4));
  program.onBind.insert(program.onBind.end(),
                        {SizeStep{"checkState", "8"}, ClearStep{"checkState"}});
  program.onCall.insert(
      program.onCall.end(),
      {AssignStep{"checkers", concat("(rows + checksColumns * entries) / ",
                                     kIndexBlock * kIndicesInFlight, " + 1")},
       AssignStep{"sideBlocks", ceilDivText(side.threads, kIndexBlock)},
       launch});
  return ok();
}
