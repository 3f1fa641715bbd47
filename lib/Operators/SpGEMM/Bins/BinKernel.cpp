//===- BinKernel.cpp - Giving rows to bins and teams ----------------------===//

#include "Accumulators.h"
#include "Kernels.h"

#include "llvm/Support/xxhash.h"

using namespace sparseditto;
using namespace sparseditto::spgemm;

static Bool admits(KernelBuilder &k, int bin, const Row &row, Int products) {
  Bool isShort = row.length() <= k.scalar(Bin::name(bin, "longest"));
  return isShort & (products <= k.scalar(Bin::name(bin, "upto")));
}

static Buffer<Int> listOf(KernelBuilder &k, Int bin) {
  return k.ints("lists").stride(k.scalar("rows"), (bin - 1) * 4);
}

/// The products of each lane's own row, where `wanted`. Those of a row of over
/// `longest` entries are not worth finding, and count as too many for any
/// limit.
static Int countOwnProducts(KernelBuilder &k, const Row &row, Bool wanted,
                            int longest) {
  constexpr int kInFlight = 8, kAlone = 32;
  auto sum = [&](Int begin, Int end, int stride) {
    Var<Int> total(k.integer(0));
    k.loop(begin, end, kInFlight * stride, [&](Int first) {
      Ints inner, lengths;
      for (int i = 0; i < kInFlight; ++i) {
        Int entry = first + i * stride;
        inner.push_back(
            (k.ints("aColIdx") + entry).load({.active = entry < end}));
      }
      for (int i = 0; i < kInFlight; ++i) {
        LoadOptions<Int> options{.active = first + i * stride < end};
        Buffer<Int> bounds = k.ints("bRowPtr") + inner[i];
        Int last = (bounds + 1).load(options);
        lengths.push_back(last - bounds.load(options));
      }
      for (Int length : lengths)
        total.set(total.get() + length);
    });
    return total.get();
  };
  Bool isCounted = wanted & (row.length() <= longest);
  Int end = select(isCounted, row.end, row.begin), length = end - row.begin;
  // Where many rows are long, going on alone takes fewer rounds than help does.
  Int most = k.reduce(Reduction::Max, length);
  Bool goesOn =
      most <= popCount(k.ballot(length > kAlone)) * kInFlight + kAlone;
  Int middle = select(goesOn, end, min(end, row.begin + kAlone));
  Var<Int> products(sum(row.begin, middle, 1));
  // The warp helps each long row in turn.
  Var<Int> waiting(k.ballot(middle < end));
  k.loopWhile([&] { return waiting.get() != 0; },
              [&] {
                Int lane = leadingZeros(waiting.get()) ^ 31;
                Int from = k.shuffleFrom(middle, lane),
                    to = k.shuffleFrom(end, lane);
                Int rest = k.reduce(Reduction::Add,
                                    sum(from + k.lane(), to, kWarpSize));
                products.set(select(k.lane() == lane, products.get() + rest,
                                    products.get()));
                waiting.set(waiting.get() & bitsBelow(lane));
              });
  return select(isCounted, products.get(), k.integer(INT32_MAX));
}

/// Each lane that has a row `left` lists it for the first later bin that admits
/// it.
static void passOn(KernelBuilder &k, int bins, const Row &row, Bool left,
                   Int products) {
  for (int bin = 1; bin < bins; ++bin) {
    Bool goes = left & admits(k, bin, row, products);
    Int votes = k.ballot(goes);
    k.when(votes != 0, [&] {
      Var<Int> first(k.integer(0));
      k.when(k.lane() == 0, [&] {
        first.set(
            (k.ints("state") + state::listed(bin)).fetchAdd(popCount(votes)));
      });
      Int place = k.shuffle(KernelBuilder::Shuffle::From, first.get(), 0);
      place = place + popCount(votes & bitsBelow(k.lane()));
      k.when(goes, [&] { (listOf(k, k.integer(bin)) + place).store(row.id); });
    });
    left = left & !goes;
  }
  k.when(left,
         [&] { (k.ints("state") + state::kUnbinned).store(k.integer(1)); });
}

/// Returns false if the row does not fit.
static Bool accumulate(const Team &team, const Row &row) {
  if (team.bin.stage == Stage::Values) {
    refillRow(team, row);
    return {};
  }
  RowOutput output(team, row);
  switch (team.bin.settings.accumulator) {
  case Accumulator::Sort:
    sortRow(team, row, output);
    break;
  case Accumulator::Hash:
    return hashRow(team, row, output);
  case Accumulator::Dense:
    sumInDenseWindows(team, row, output);
    break;
  default:
    (takesGiants(team.bin.settings) ? sumGiantRow : sumByRank)(team, row,
                                                               output);
  }
  return {};
}

static Bool sumNarrowRows(const Team &warp, const Row &row, Bool exists) {
  switch (warp.bin.settings.accumulator) {
  case Accumulator::Merge:
    return mergeRows(warp, row, exists);
  case Accumulator::Masks:
    return (takesGroups(warp.bin.settings) ? sumRowsInGroup
                                           : sumRowsByMasks)(warp, row, exists);
  default:
    return sortRowsInNetwork(warp, row, exists);
  }
}

static void emitFirstNarrow(const Team &warp) {
  KernelBuilder &k = warp.k;
  const Bin &bin = warp.bin;
  Int id = k.blockId() * bin.rowsPerBlock() + k.threadId() / bin.settings.team;
  Bool isOwn;
  if (takesGroups(bin.settings)) {
    id = k.blockId() * bin.rowsPerBlock() +
         warp.index * bin.settings.blockRows + warp.lane;
    isOwn = warp.lane < bin.settings.blockRows;
  }
  Bool exists = isOwn & (id < k.scalar("rows"));
  Row row = loadRow(k, id, exists);
  Bool left = exists & !sumNarrowRows(warp, row, exists) &
              (warp.lane % bin.lanesOfRow() == 0);
  if (bin.counts())
    k.when(isCounting(k, bin) & (k.ballot(left) != 0), [&] {
      passOn(k, bin.count, row, left,
             countOwnProducts(k, row, left & (k.scalar("byProducts") != 0),
                              kLongestWeighedRow));
    });
}

static void emitFirstTeam(const Team &team) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Int id = k.blockId() / bin.cluster() * bin.rowsPerBlock() + team.index;
  k.when(id < k.scalar("rows"), [&] {
    Row row = loadRow(k, id);
    Var<Int> isLeft(k.integer(1));
    k.when(admits(k, 0, row,
                  bin.settings.upto ? countProducts(team, row) : k.integer(0)),
           [&] {
             isLeft.set(
                 select(accumulate(team, row), k.integer(0), k.integer(1)));
           });
    if (bin.counts())
      k.when(isCounting(k, bin) & team.leads & (isLeft.get() != 0), [&] {
        Int products = countProducts(team, row);
        k.when(team.warp == 0,
               [&] { passOn(k, bin.count, row, team.lane == 0, products); });
      });
  });
}

static void emitListed(const Team &team) {
  KernelBuilder &k = team.k;
  const Bin &bin = team.bin;
  Int listed;
  if (bin.stage != Stage::Count)
    listed = k.scalar("listed");
  if (bin.counts())
    listed =
        (k.ints("state") + (k.scalar("bin") * state::kLine + state::listed(0)))
            .load({Access::Coherent, isCounting(k, bin), listed});
  Int first = k.blockId() / bin.cluster() * bin.rowsPerBlock() +
              team.index * (team.size / bin.settings.team);
  Int stride = k.blockCount() / bin.cluster() * bin.rowsPerBlock();
  Var<Int> next(first);
  k.loopWhile(
      [&] { return next.get() < listed; },
      [&] {
        Int i = next.get();
        // So that the sum cannot overflow.
        next.set(i + min(stride, listed - i));
        Bool exists;
        if (bin.settings.isNarrow()) {
          i = i + team.lane / bin.settings.team;
          exists = i < listed;
        }
        Row row = loadRow(
            k,
            (listOf(k, k.scalar("bin")) + i).load({Access::Coherent, exists}),
            exists);
        if (bin.settings.isNarrow())
          sumNarrowRows(team, row, exists);
        else
          accumulate(team, row);
      });
}

/// Names a kernel after its code, so that bins which are alike share it, in a
/// plan and in the cache.
static Result<LaunchStep> finishShared(KernelBuilder &k, Stage stage,
                                       Plan &plan) {
  const char *stages[] = {"count_", "fill_", "stash_", "columns_", "values_"};
  Plan own;
  SD_ASSIGN(LaunchStep launch, k.finish(own));
  Kernel &kernel = own.kernels.front();
  launch.kernel =
      stages[int(stage)] + llvm::utohexstr(llvm::xxh3_64bits(kernel.ir));
  kernel.ir.replace(kernel.ir.find("@" + kernel.name) + 1, kernel.name.size(),
                    launch.kernel);
  kernel.name = launch.kernel;
  if (!std::ranges::count(plan.kernels, kernel.name, &Kernel::name))
    plan.kernels.push_back(std::move(kernel));
  return launch;
}

Result<LaunchStep> spgemm::buildBin(Plan &plan, const Bin &bin) {
  const Settings &s = bin.settings;
  KernelBuilder k("bin", s.block, bin.type);
  if (s.occupancy)
    k.setOccupancy(s.occupancy);
  auto linkIs = [&](Link link) { return k.scalar("link") == int(link); };
  if (s.overlap) {
    k.when(linkIs(Link::Leads), [&] { k.gridWait(); });
    k.gridRelease();
    k.when(linkIs(Link::Joins), [&] { k.gridDetach(); }, [&] { k.gridWait(); });
  }
  Team team(k, bin);
  if (bin.index)
    emitListed(team);
  else if (bin.settings.isNarrow())
    emitFirstNarrow(team);
  else
    emitFirstTeam(team);
  // Blocks that wait keep others from starting, so only the last does.
  if (s.overlap)
    k.when(k.blockId() + 1 == k.blockCount(), [&] { k.gridWait(); });
  SD_ASSIGN(LaunchStep launch, finishShared(k, bin.stage, plan));
  launch.sharedBytes = concat(bin.sharedBytes());
  launch.cluster = bin.cluster();
  launch.overlap = s.overlap;
  return launch;
}

Result<LaunchStep> spgemm::buildListing(Plan &plan, const std::string &name,
                                        int bins) {
  constexpr int kBlock = 256;
  KernelBuilder k(name, kBlock, plan.type);
  Int id = k.blockId() * kBlock + k.threadId();
  Bool exists = id < k.scalar("rows");
  Row row = loadRow(k, id, exists);
  Int products = countOwnProducts(k, row, exists, INT32_MAX);
  passOn(k, bins, row, exists & !admits(k, 0, row, products), products);
  return finishLaunch(k, plan, ceilDivText("rows", kBlock));
}
