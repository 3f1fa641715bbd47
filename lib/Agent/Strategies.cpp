//===- Strategies.cpp - The families of designs that we know --------------===//
//
// These are starting points for a search that then varies them. The thresholds
// come from measurements on an H100.
//
//===----------------------------------------------------------------------===//

#include "Strategies.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace sparseditto;
using Designs = std::vector<Design>;

Workload::Workload(const Problem &problem)
    : problem(problem), f(problem.features),
      width(int(measuredWidth(problem.signature))),
      elementBytes(double(sizeOf(problem.signature.type))),
      matrixBytes(f.entries * (elementBytes + 4)),
      operandBytes(f.cols * width * elementBytes),
      resultBytes(f.rows * width * elementBytes) {}

double Workload::windowReuse(int rows) const {
  return rows == 1   ? 1
         : rows == 2 ? f.windowReuse2
         : rows == 3 ? f.windowReuse3
         : rows < 8  ? f.windowReuse4
                     : f.windowReuse8;
}

double Workload::blockFill(int side) const {
  return side == 2   ? f.blockFill2
         : side == 3 ? f.blockFill3
         : side == 4 ? f.blockFill4
                     : f.blockFill6;
}

static int powerOfTwoNear(double value, int least, int most) {
  return int(
      std::bit_floor(unsigned(std::clamp<double>(value * 1.4, least, most))));
}

/// The hardware mapping for a column tile of at most `tile` columns, of which a
/// thread has at most `bytes` bytes.
static Tuple mapping(const Workload &w, int tile = 128, int bytes = 16) {
  Tuple t;
  tile = std::min<int>(tile, std::bit_ceil(unsigned(w.width)));
  t.vector = std::min(tile, bytes / int(w.elementBytes));
  t.lanes = std::min(kWarpSize, tile / t.vector);
  t.overlap = w.problem.target.sm >= 90;
  t.streamResult = !w.isVector() && !w.fitsL2();
  if (w.isVector() && !w.fitsL2())
    t.cache = CachePolicy::Stream;
  return t;
}

/// The mappings that are worth a start: all columns at once, with more of them
/// for each thread, and narrow tiles whose slab of x stays in the caches.
static std::vector<Tuple> mappings(const Workload &w) {
  std::vector<Tuple> all = {mapping(w)};
  if (w.width >= 8 && w.f.meanRow >= 6)
    all.push_back(mapping(w, 128, 32));
  if (w.width > 32 && w.f.meanRow >= 6)
    all.push_back(mapping(w, 32));
  return all;
}

/// The entries for each thread with which the grid just fills half the GPU. The
/// other half is for the next call, which overlaps.
static int fillingCut(const Workload &w, const Tuple &t) {
  double threads = w.problem.target.multiprocessors * 1024.0;
  return powerOfTwoNear(w.f.entries * w.width / t.vector / threads,
                        w.isVector() ? 2 : 4, 128);
}

static IndexCode plainIndex(const Workload &w) {
  return w.f.cols <= 65536 ? IndexCode::I16 : IndexCode::I32;
}

/// The index codes to try, the likeliest first.
static std::vector<IndexCode> indexCodes(const Workload &w) {
  std::vector<IndexCode> codes;
  if (w.isVector() && w.f.cols > 65536 && w.f.entries > 1e6) {
    if (w.f.near8 > 0.9)
      codes.push_back(IndexCode::Delta8);
    if (w.f.near16 > 0.7)
      codes.push_back(IndexCode::Delta16);
  }
  codes.push_back(plainIndex(w));
  return codes;
}

/// Sliced ELL on `t`, with several gathers in flight and little padding.
static Tuple sliced(const Workload &w, Tuple t, int cut) {
  t.layout = Layout::Sell;
  t.index = plainIndex(w);
  t.cut = cut;
  int inFlight = std::min(cut, w.isVector() ? 8 : 4);
  t.run = std::min(inFlight, w.f.meanRow >= 24 ? 4 : w.f.meanRow >= 12 ? 2 : 1);
  t.unroll = inFlight / t.run;
  // The longest row should not need several blocks.
  if (w.fitsL2())
    t.block = powerOfTwoNear(w.f.maxRow * t.lanes / cut / 1.4, 256, 1024);
  if (w.f.sellFill < 0.8 && t.slots() > 1)
    t.sort = w.f.rowSpread > 1 && w.fitsL2() ? 1 << 30 : 32 * t.slots();
  return t;
}

/// Several short rows for each team, in place of a long loop.
static Tuple streamed(Tuple t, int streams) {
  t.streams = streams;
  t.unroll = std::max(1, t.unroll / 2);
  return t;
}

static void proposeCsr(const Workload &w, Designs &out) {
  Tuple t = mapping(w);
  t.unroll = 4;
  t.team = powerOfTwoNear(w.f.meanRow / 3, 1, t.slots());
  out.push_back({t});
}

static void proposeSell(const Workload &w, Designs &out) {
  for (const Tuple &hardware : mappings(w)) {
    int cut = fillingCut(w, hardware);
    for (IndexCode index : indexCodes(w)) {
      Tuple t = sliced(w, hardware, cut);
      t.index = index;
      out.push_back({t});
      if (w.f.meanRow < 16 && cut >= 8)
        out.push_back({streamed(t, w.isVector() ? 4 : 2)});
      t.sort = t.sort ? 0 : 32 * t.slots();
      out.push_back({t});
    }
    if (cut < 128)
      out.push_back({sliced(w, hardware, 2 * cut)});
    out.push_back({sliced(w, hardware, cut / 2)});
  }
}

static void proposeShares(const Workload &w, Designs &out) {
  Tuple hardware = mapping(w, 32);
  int filling = fillingCut(w, hardware);
  for (IndexCode index : indexCodes(w))
    for (int cut :
         {std::clamp(filling, 4, 8), std::clamp(2 * filling, 8, 16)}) {
      Tuple t = hardware;
      t.layout = Layout::Segments;
      t.split = Split::Entries;
      t.index = index;
      t.cut = cut;
      t.run = 4;
      t.unroll = w.isVector() ? cut / 4 : 1;
      if (w.f.maxRow <= longestSegment(t)) {
        out.push_back({t});
        continue;
      }
      Tuple rest = sliced(w, hardware, std::clamp(filling, 4, 32));
      rest.sort = 1 << 30;
      rest.run = 4;
      rest.unroll = w.isVector() && rest.cut > 4 ? 2 : 1;
      rest.team = std::min(4, rest.slots());
      t.block = rest.block;
      t.upto = longestSegment(t);
      out.push_back({t, rest});
    }
}

static Tuple blocked(const Workload &w, Tuple t, int rows, int cols) {
  int cut = int(fillingCut(w, t) / w.windowReuse(rows) / cols);
  t = sliced(w, t, powerOfTwoNear(cut, 2, 128));
  t.block = std::min(t.block, 256);
  t.blockRows = rows;
  t.blockCols = cols;
  t.run = std::min(t.cut, cols > 1 ? 1 : rows * t.vector > 16 ? 2 : 4);
  t.unroll = cols > 1 && cols < 4 ? 2 : 1;
  return t;
}

static bool hasWindows(const Workload &w, int rows) {
  return w.windowReuse(rows) > (w.isVector() ? 0.7 * rows : 0.75 + 0.25 * rows);
}

static void proposeWindows(const Workload &w, Designs &out) {
  for (int rows : {4, 3, 8, 2})
    if (hasWindows(w, rows) || rows == 2)
      for (const Tuple &hardware : mappings(w))
        if (rows * hardware.vector <= 32)
          out.push_back({blocked(w, hardware, rows, 1)});
}

static void proposeBlocks(const Workload &w, Designs &out) {
  for (int side : {3, 6, 4, 2})
    if (w.blockFill(side) > 0.7 || side == 2) {
      Tuple t = blocked(w, mapping(w), side, side);
      t.index = indexCodes(w).front();
      out.push_back({t});
    }
}

static void proposeDiagonals(const Workload &w, Designs &out) {
  Tuple t = mapping(w);
  t.layout = Layout::Sell;
  t.index = IndexCode::Diagonal;
  t.cut = 1 << 16;
  t.unroll = w.isVector() ? 8 : 4;
  out.push_back({t});
  out.push_back({streamed(t, w.isVector() ? 4 : 2)});
}

static void proposeClustered(const Workload &w, Designs &out) {
  size_t first = out.size();
  for (const Tuple &hardware : mappings(w)) {
    Tuple t = sliced(w, hardware, std::max(fillingCut(w, hardware), 8));
    t.sort = std::min(t.sort, 32 * t.slots());
    out.push_back({t});
    t.block = 1024;
    out.push_back({t});
    if (!w.isVector() && w.f.meanRow >= 6)
      out.push_back({blocked(w, hardware, hardware.vector > 4 ? 2 : 4, 1)});
  }
  for (Design &design : std::span(out).subspan(first))
    design.front().order = RowOrder::Clustered;
}

/// The rows of x that fit in `share` of a multiprocessor's shared memory.
static int panelRows(const Workload &w, const Tuple &t, double share) {
  double bytes = double(w.problem.target.sharedBytesPerBlock) * share - 1024;
  return std::min(int(bytes / w.elementBytes / t.tile()) / 4 * 4, 1 << 16);
}

static void proposeStaged(const Workload &w, Designs &out) {
  std::vector<Tuple> tiles = {mapping(w, 32)};
  if (w.width >= 64)
    tiles.push_back(mapping(w, 64, 32));
  for (const Tuple &hardware : tiles)
    for (int occupancy : {1, 2}) {
      Tuple t = sliced(w, hardware, std::clamp(fillingCut(w, hardware), 8, 64));
      t.flow = Flow::Staged;
      t.combine = Combine::Atomic;
      t.index = IndexCode::I16;
      t.occupancy = occupancy;
      t.block = 1024 / occupancy;
      t.panel = panelRows(w, t, 1.0 / occupancy);
      t.sort = 256 * t.slots();
      t.cache = CachePolicy::Bypass;
      t.prefetch = true;
      out.push_back({t});
      if (w.isVector()) {
        t.run = 1;
        t.unroll = 4;
        out.push_back({streamed(t, 4)});
      }
    }
}

/// Column panels whose slab of x stays in L2 while their pieces run.
static void proposePanels(const Workload &w, Designs &out) {
  for (const Tuple &hardware : mappings(w)) {
    Tuple t = sliced(w, hardware, std::min(64, fillingCut(w, hardware)));
    t.combine = Combine::Atomic;
    t.block = 256;
    out.push_back({t});
    t.index = IndexCode::I32;
    t.sort = 32 * t.slots();
    // Panels in which a row still has a few dozen entries.
    t.panel =
        int(std::clamp(w.f.cols * 48 / std::max(w.f.meanRow, 96.0), 4.0, 1e9)) /
        4 * 4;
    out.push_back({t});
  }
}

std::span<const Strategy> sparseditto::strategies() {
  static const Strategy all[] = {
      {"sell", [](const Workload &) { return true; }, proposeSell},
      {"csr", [](const Workload &w) { return w.fitsL2() && w.f.rowSpread < 1; },
       proposeCsr},
      {"shares",
       [](const Workload &w) { return w.f.meanRow < 48 && w.width <= 32; },
       proposeShares},
      {"windows",
       [](const Workload &w) {
         return hasWindows(w, 2) || hasWindows(w, 3) || hasWindows(w, 4);
       },
       proposeWindows},
      {"blocks",
       [](const Workload &w) {
         return w.width <= 8 && std::max({w.f.blockFill2, w.f.blockFill3,
                                          w.f.blockFill6}) > 0.7;
       },
       proposeBlocks},
      {"diagonals",
       [](const Workload &w) { return w.f.diagonalFill > 0.6 && w.width <= 8; },
       proposeDiagonals},
      {"clustered",
       [](const Workload &w) {
         return w.f.entries * w.width > 1e5 && w.f.meanRow > 2;
       },
       proposeClustered},
      {"staged",
       [](const Workload &w) {
         // Each row of a staged panel must be used several times by its block.
         double panels = std::ceil(w.f.cols / panelRows(w, mapping(w, 32), 1));
         return w.f.meanRow / panels > 2 && w.f.entries * w.width > 3e5 &&
                w.f.entries > 6 * w.f.cols;
       },
       proposeStaged},
      {"panels",
       [](const Workload &w) { return w.f.meanRow > 96 || w.f.maxRow > 4096; },
       proposePanels}};
  return all;
}
