//===- Rules.cpp - Which bins are legal -----------------------------------===//

#include "Format.h"

using namespace sparseditto;

BinFormat::BinFormat()
    : SpGEMMFormat(
          "csr", std::nullopt,
          {"order", "panel", "block_rows", "block_cols", "lanes", "team", "cut",
           "streams", "combine", "accumulator", "wide_sums", "stash", "cluster",
           "unroll", "prefetch", "table", "window", "copies", "exchange"},
          R"(`layout = csr` with an `accumulator` is a bin of an SpGEMM. The parts are bins with a launch each, and `upto` counts a row's products. A row goes to the first bin that can take it. If there is none, the plan's generic program runs.

`team` threads share a row of the result: one, a warp or the block. With `split = rows` each warp takes rows of B of its own, and with `split = entries` the team shares them. `combine = ordered` takes one row of B at a time, or `streams` of them into separate sums; `atomic` takes equal shares of the products. The accumulators:

* `merge`: one thread merges up to `cut` rows of B in registers.
* `sort`: the team holds up to `table` products in registers, and sorts them by ranks in shared memory. If ordered, it is 2 to 32 lanes with a network. In the first bin, or for 32 lanes, that has `unroll` sizes, of which a warp takes the least that fits.
* `hash`: a table of `table` slots in shared memory, sorted afterwards. It has never won a search.
* `dense`: a sum in shared memory for each of `window` columns at a time. The blocks of a `cluster` share a row. With `order = clustered` it reads a copy of B whose rows are dealt out by banks of shared memory.
* `bitmap`: a bit for each of `window` columns at a time, whose rank finds one of `table` sums in shared memory.
* `global`: the same bits, with the sums in the result itself. The last bin may have a `cluster` for each row, with wide sums in a workspace.
* `masks`: 4 to 32 lanes take a row of A with up to `cut` entries. They hash masks of 32 columns, `streams` rows of B at a time, into `window / 32` slots, whose bits find one of `table` sums. Only the first bin can have it. With `block_rows`, a warp or the block takes so many rows together, and sums each mask's columns of all of them in registers. They may multiply `cut` rows of B, whose `table` masks `lanes` threads read each. These may cover `panel` columns, and span `window`.

With `block_cols = 32`, `dense` and `bitmap` find a row's columns from masks too, and with a `cut` they leave longer rows of A to later bins. With a `stash` rows are computed while they are counted, and then copied.)") {
}

std::string BinFormat::subject(const Settings &s) const {
  return "accumulator = " + stringifyAccumulator(s.accumulator).str();
}

Status BinFormat::allow(const Settings &s, SettingNames names) const {
  names.insert(names.end(), {"accumulator", "unroll"});
  return takesOnly(s, withCommon(std::move(names)));
}

static Status verifyTeam(const Settings &s) {
  bool isOrdered = s.combine == Combine::Ordered;
  SD_TRY(require(s.split != Split::Columns,
                 "an accumulator needs split = rows or entries"));
  SD_TRY(powerOfTwo("unroll", s.unroll, 1, 16));
  if (s.isNetwork())
    return powerOfTwo("team", s.team, 2, kWarpSize);
  SD_TRY(require(s.team == kWarpSize || s.team == s.block,
                 "this accumulator needs a team of 32 or of the whole block"));
  SD_TRY(require(s.copies * kWarpSize <= s.team,
                 "copies must not exceed the warps of a team"));
  SD_TRY(require(!s.exchange || !isOrdered, "exchange needs combine = atomic"));
  SD_TRY(
      require(s.streams == 1 || (isOrdered && s.copies * kWarpSize == s.team &&
                                 s.streams * s.unroll <= kWarpSize),
              "streams need combine = ordered, a copy for each warp, and at "
              "most 32 rows of B in flight"));
  SD_TRY(require(s.cluster == 1 || s.team > kWarpSize,
                 "a cluster needs a team of over 32"));
  return require(!isOrdered ||
                     s.copies ==
                         (s.split == Split::Rows ? s.team / kWarpSize : 1),
                 "combine = ordered needs a copy for each warp with split = "
                 "rows, and one with split = entries");
}

/// Both hold a row in registers to sort it.
Status BinFormat::verifySortingBin(const Settings &s) const {
  SD_TRY(
      allow(s, {"team", "combine", "wide_sums", "stash", "table", "window"}));
  if (s.isNetwork()) {
    SD_TRY(inRange("table", s.table, 2 * s.team, 32 * s.team));
    return require(s.table % s.team == 0, "table must be a multiple of team");
  }
  SD_TRY(powerOfTwo("table", s.table, 2 * s.team, 32 * s.team));
  return s.window ? powerOfTwo("window", s.window, 32 * s.table, 1 << 21)
                  : ok();
}

Status BinFormat::verifyGroups(const Settings &s) const {
  SD_TRY(allow(s, {"panel", "block_rows", "team", "cut", "combine", "stash",
                   "lanes", "table", "window"}));
  SD_TRY(require(s.blockRows == 4 || s.blockRows == 6 || s.blockRows == 8,
                 "accumulator = masks takes block_rows = 1, 4, 6 or 8"));
  SD_TRY(require(s.team == kWarpSize || s.team == s.block,
                 "block_rows needs a team of 32 or of the whole block"));
  SD_TRY(require(s.combine == Combine::Atomic,
                 "block_rows needs combine = atomic"));
  SD_TRY(inRange("cut", s.cut, 8, 256));
  SD_TRY(powerOfTwo("unroll", s.unroll, 2, 8));
  SD_TRY(inRange("window", s.window, 256, std::min(1024 * s.team, 63 * 1024)));
  SD_TRY(inRange("panel", s.panel, 128, 1 << 14));
  SD_TRY(inRange("table", s.table, 8, 1 << 14));
  SD_TRY(require(
      s.cut % 8 == 0 && s.table % 8 == 0 && s.panel % 128 == 0 &&
          s.window % 256 == 0,
      "cut and table must be multiples of 8, panel of 128 and window of 256"));
  return require(!s.upto, "accumulator = masks takes no upto");
}

Status BinFormat::verifyMasks(const Settings &s) const {
  if (takesGroups(s))
    return verifyGroups(s);
  SD_TRY(allow(s, {"team", "cut", "streams", "stash", "table", "window"}));
  SD_TRY(powerOfTwo("team", s.team, 4, kWarpSize));
  SD_TRY(inRange("cut", s.cut, 1, 4096));
  SD_TRY(powerOfTwo("unroll", s.unroll, 1, std::min(s.team, 8)));
  SD_TRY(powerOfTwo("window", s.window, 32 * 2 * s.team, 32 * 16 * s.team));
  SD_TRY(inRange("table", s.table, 4, 1020));
  SD_TRY(require(s.table % 4 == 0, "table must be a multiple of 4"));
  return require(!s.upto, "accumulator = masks takes no upto");
}

Status BinFormat::verifyPart(const Settings &s) const {
  SD_TRY(require(s.layout == layout, "an accumulator needs layout = csr"));
  if (s.split != Split::Rows && (s.accumulator == Accumulator::Merge ||
                                 s.accumulator == Accumulator::Masks))
    return fail(subject(s), " needs split = rows");
  if (s.accumulator == Accumulator::Merge) {
    SD_TRY(allow(s, {"cut", "stash", "table"}));
    SD_TRY(inRange("cut", s.cut, 1, 32));
    SD_TRY(inRange("upto", s.upto, 1, 1 << 16));
    return powerOfTwo("table", s.table, 2, 32);
  }
  if (s.accumulator == Accumulator::Masks)
    return verifyMasks(s);
  SD_TRY(verifyTeam(s));
  if (s.accumulator == Accumulator::Hash)
    return verifySortingBin(s);
  if (s.accumulator == Accumulator::Sort) {
    SD_TRY(verifySortingBin(s));
    SD_TRY(require(s.split == Split::Entries,
                   "accumulator = sort needs split = entries"));
    SD_TRY(require(s.combine == Combine::Atomic || (!s.window && !s.wideSums),
                   "an ordered sort takes no window or wide_sums"));
    return inRange("upto", s.upto, 1, s.table);
  }
  SD_TRY(require(s.blockCols == 1 || s.blockCols == 32,
                 "an accumulator takes block_cols = 1 or 32"));
  SD_TRY(require(s.window && s.window % 128 == 0,
                 "window must be a positive multiple of 128"));
  SD_TRY(
      require(!s.cut || s.cut >= kLongestWeighedRow,
              "a cut is for rows of over 1024 entries, and upto for others"));
  if (s.accumulator == Accumulator::Dense)
    return allow(s, {"team", "cut", "combine", "wide_sums", "stash", "window",
                     "copies", "cluster", "streams", "exchange", "order",
                     "prefetch", "block_cols"});
  if (s.accumulator == Accumulator::Global) {
    SD_TRY(require(s.combine == Combine::Atomic,
                   "accumulator = global needs combine = atomic"));
    SD_TRY(require(
        s.wideSums == (s.cluster > 1),
        "accumulator = global takes a cluster and wide_sums only together"));
    return allow(s, {"team", "combine", "stash", "window", "cluster",
                     "wide_sums", "prefetch"});
  }
  SD_TRY(require(s.table && s.table % 64 == 0,
                 "table must be a positive multiple of 64"));
  return allow(s, {"team", "cut", "combine", "wide_sums", "stash", "table",
                   "window", "copies", "streams", "exchange", "block_cols"});
}

Status BinFormat::verifyParts(const Design &design) const {
  SD_TRY(require(design.size() <= kMostParts, "an SpGEMM has at most 8 bins"));
  const Settings &first = design.front();
  for (const Settings &bin : design) {
    SD_TRY(require(holds(bin),
                   "either all parts have an accumulator, or none has"));
    SD_TRY(require(&bin == &first || bin.accumulator != Accumulator::Masks,
                   "only the first bin takes accumulator = masks"));
    SD_TRY(
        require(!takesGiants(bin) || &bin == &design.back(),
                "only the last bin takes accumulator = global with a cluster"));
    SD_TRY(require(bin.stash == first.stash && bin.overlap == first.overlap,
                   "the bins must agree on stash and overlap"));
  }
  return ok();
}

SD_DEFINE_FORMAT(bins, BinFormat)
