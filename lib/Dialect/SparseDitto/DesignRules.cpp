//===- DesignRules.cpp - Which tuples are legal ---------------------------===//

#include "DesignRules.h"

using namespace sparseditto;

static Status inRange(const char *field, int value, int least, int most) {
  if (value < least || value > most)
    return fail(field, " = ", value, " is not supported; expected ", least,
                " to ", most);
  return ok();
}

static Status powerOfTwo(const char *field, int value, int least, int most) {
  if (value < least || value > most || !llvm::isPowerOf2_32(value))
    return fail(field, " = ", value,
                " is not supported; expected a power of two from ", least,
                " to ", most);
  return ok();
}

static Status require(bool holds, const char *rule) {
  return holds ? ok() : fail(rule);
}

Status sparseditto::verifyRepr(const Tuple &t) {
  SD_TRY(inRange("sort", t.sort, 0, 1 << 30));
  SD_TRY(inRange("panel", t.panel, 0, 1 << 30));
  SD_TRY(require(t.panel % 4 == 0, "panel must be a multiple of 4"));
  SD_TRY(inRange("block_rows", t.blockRows, 1, 16));
  SD_TRY(inRange("block_cols", t.blockCols, 1, 8));
  return powerOfTwo("run", t.run, 1, 8);
}

Status sparseditto::verifySchedule(const Tuple &t) {
  SD_TRY(powerOfTwo("team", t.team, 1, kWarpSize));
  SD_TRY(inRange("cut", t.cut, 0, 1 << 16));
  return powerOfTwo("streams", t.streams, 1, 4);
}

Status sparseditto::verifyHardware(const Tuple &t) {
  SD_TRY(powerOfTwo("block", t.block, kWarpSize, 1024));
  SD_TRY(powerOfTwo("lanes", t.lanes, 1, kWarpSize));
  SD_TRY(powerOfTwo("vector", t.vector, 1, 16));
  SD_TRY(inRange("unroll", t.unroll, 1, 16));
  SD_TRY(inRange("keep", t.keep, 0, 7));
  SD_TRY(require(!t.keep || t.cache == CachePolicy::Stream,
                 "keep needs cache = stream"));
  SD_TRY(inRange("occupancy", t.occupancy, 0, 32));
  return require(t.occupancy * t.block <= 2048,
                 "occupancy * block must be at most 2048 threads");
}

static Status verifyRowsOnly(const Tuple &t) {
  return require(!t.sort && !t.panel && t.blockRows == 1 && t.blockCols == 1 &&
                     t.streams == 1 && t.flow == Flow::Gather &&
                     t.combine == Combine::Ordered && !t.prefetch,
                 "sort, panel, block_rows, block_cols, streams, flow, combine "
                 "and prefetch need layout = sell");
}

static Status verifyCsr(const Tuple &t) {
  SD_TRY(require(t.split == Split::Rows, "layout = csr needs split = rows"));
  SD_TRY(require(t.index == IndexCode::I32 && t.order == RowOrder::Natural &&
                     t.run == 1 && !t.cut,
                 "layout = csr takes no index, order, run or cut"));
  return verifyRowsOnly(t);
}

static Status verifySegments(const Tuple &t) {
  SD_TRY(require(t.split == Split::Entries,
                 "layout = segments needs split = entries"));
  SD_TRY(inRange("cut", t.cut, 1, 16));
  SD_TRY(require(t.cut % t.run == 0, "cut must be a multiple of run"));
  SD_TRY(require(t.team == 1, "layout = segments takes no team"));
  SD_TRY(require(t.index != IndexCode::Diagonal,
                 "index = diagonal needs layout = sell"));
  return verifyRowsOnly(t);
}

static Status verifySell(const Tuple &t) {
  SD_TRY(require(t.split == Split::Rows, "layout = sell needs split = rows"));
  SD_TRY(require(t.cut >= t.run, "layout = sell needs a cut of at least run"));
  SD_TRY(require(!t.panel || t.combine == Combine::Atomic,
                 "panels need combine = atomic"));
  SD_TRY(require(t.index != IndexCode::I16 || t.panel <= 1 << 16,
                 "index = i16 needs a panel of at most 65536 columns"));
  if (t.flow == Flow::Staged)
    SD_TRY(
        require(t.panel && t.index == IndexCode::I16 && t.blockCols == 1,
                "flow = staged needs a panel, index = i16 and no block_cols"));
  else
    SD_TRY(require(!t.panel || t.index != IndexCode::I16,
                   "index = i16 in panels needs flow = staged"));
  if (t.index == IndexCode::Diagonal)
    SD_TRY(require(t.order == RowOrder::Natural && !t.sort && t.team == 1 &&
                       t.blockRows == 1 && t.blockCols == 1 &&
                       t.combine == Combine::Ordered,
                   "index = diagonal takes no order, sort, team, block_rows, "
                   "block_cols or combine"));
  // These bound the size of the kernel, far beyond what fits in registers.
  SD_TRY(require(t.streams * t.blockRows * t.vector <= 128,
                 "streams * block_rows * vector must be at most 128"));
  return require(t.unroll * t.run * t.streams * t.blockCols *
                         (t.blockRows + t.vector) <=
                     256,
                 "unroll * run * streams * block_cols * (block_rows + vector) "
                 "must be at most 256");
}

static Status verifyTuple(const Tuple &t) {
  SD_TRY(verifyRepr(t));
  SD_TRY(verifySchedule(t));
  SD_TRY(verifyHardware(t));
  SD_TRY(require(t.team * t.lanes <= kWarpSize,
                 "team * lanes must be at most 32"));
  switch (t.layout) {
  case Layout::Csr:
    return verifyCsr(t);
  case Layout::Sell:
    return verifySell(t);
  case Layout::Segments:
    return verifySegments(t);
  }
  llvm_unreachable("unknown layout");
}

Status sparseditto::verifyDesign(const Design &design) {
  SD_TRY(require(!design.empty(), "a design needs at least one part"));
  int shorter = 0;
  const Tuple &first = design.front();
  for (const Tuple &part : design) {
    SD_TRY(verifyTuple(part));
    if (&part == &design.back())
      SD_TRY(require(!part.upto, "upto needs a rest for the longer rows"));
    else
      SD_TRY(require(part.upto > shorter, "rest needs an upto that is positive "
                                          "and grows from part to part"));
    shorter = part.upto;
    SD_TRY(require(part.block == first.block && part.overlap == first.overlap &&
                       part.occupancy == first.occupancy &&
                       part.tile() == first.tile(),
                   "the parts share a launch, so block, occupancy, overlap and "
                   "lanes * vector must agree"));
    SD_TRY(require(design.size() == 1 || part.layout != Layout::Csr,
                   "layout = csr cannot be part of a composite"));
  }
  return ok();
}
