//===- DenseOperandFormat.cpp - Formats that multiply x -------------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"

using namespace sparseditto;

DenseOperandFormat::DenseOperandFormat(std::string_view layout, Split split,
                                       SettingNames names,
                                       std::string_view description)
    : Format(layout, split, std::move(names), description) {
  taken.insert(taken.end(), {"lanes", "vector", "occupancy", "cache", "keep",
                             "stream_result", "overlap"});
}

Status DenseOperandFormat::verifyParts(const Design &design) const {
  int shorter = 0;
  const Settings &first = design.front();
  for (const Settings &part : design) {
    const auto *format = formatOf<DenseOperandFormat>(part);
    if (design.size() > 1 && !(format && format->takesSomeRows()))
      return fail("a composite takes no ", findFormat(part)->subject(part));
    SD_TRY(require(design.size() == 1 || part.cluster == 1,
                   "a composite takes no cluster"));
    SD_TRY(require(part.team * part.lanes <= kWarpSize,
                   "team * lanes must be at most 32"));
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
  }
  return ok();
}

void DenseOperandFormat::complete(const Workload &w, Design &design) const {
  if (w.width > 1 && !design.front().occupancy)
    for (Settings &part : design)
      part.occupancy = fittingOccupancy(w, design);
}

bool DenseOperandFormat::suits(const Workload &w, const Design &design) const {
  return llvm::all_of(design, [&](const Settings &s) {
    // Sums from tensor cores need no other warps to hide their latency.
    int most = denseFormatOf(s).ownRegisters(w, s) ? 232 : 160;
    int registers =
        std::min(most, 65536 / (s.block * std::max(1, s.occupancy)));
    return registersOf(w, s) <= registers + 8 &&
           s.tile() <= int(std::bit_ceil(unsigned(w.width))) &&
           (s.index != IndexCode::I16 || s.panel || w.f.cols <= 65536) &&
           (!s.cut || (s.unroll - 1) * s.run < s.cut) &&
           denseFormatOf(s).suitsPart(w, s, s.upto ? s.upto : w.f.maxRow);
  });
}

Design DenseOperandFormat::repair(const Workload &w, const Design &origin,
                                  Design moved) const {
  // Such a design is illegal, and the estimates divide by its tile.
  if (llvm::any_of(moved, [](const Settings &s) { return s.tile() <= 0; }))
    return moved;
  for (auto [part, before] : llvm::zip_equal(moved, origin)) {
    if (part.cache != CachePolicy::Stream)
      part.keep = 0;
    part.team = std::min(part.team, std::max(1, part.slots()));
    denseFormatOf(part).repairPart(before, part);
    denseFormatOf(part).repairFor(w, part);
  }
  // A cap on registers that suited the origin may make a larger kernel spill.
  const Settings &s = origin.front();
  if (s.occupancy && s.flow != Flow::Staged && moved.front().block == s.block &&
      registersOf(w, moved.front()) != registersOf(w, s))
    for (Settings &part : moved)
      part.occupancy = fittingOccupancy(w, moved);
  return moved;
}

static void varyWork(Moves &m) {
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  m.doubleAndHalve(&Settings::unroll);
  if (s.unroll == 1 && !w.isVector())
    m.set(&Settings::run, s.run / 2);
  if (s.cut > s.unroll * s.run && s.cut < 2 * w.f.maxRow) {
    m.doubleAndHalve(&Settings::cut);
  } else if (s.cut == s.unroll * s.run) {
    // All of a slot's entries are in flight at once, and stay so.
    for (int cut : {2 * s.cut, s.cut / 2, s.cut + s.cut / 2})
      m.vary([&](Settings &part) {
        part.cut = cut;
        part.run = std::max(1, std::gcd(part.run, cut));
        part.unroll = cut / part.run;
      });
    m.set(&Settings::cut, 2 * s.cut);
  } else {
    m.set(&Settings::cut, int(std::bit_floor(unsigned(w.f.maxRow)) / 2));
  }
  m.trade(&Settings::run, &Settings::unroll);
  m.trade(&Settings::streams, &Settings::unroll);
  m.doubleAndHalve(&Settings::team);
}

/// These mostly need no new packing, and so are quick to try.
static void varyLatencyHiding(Moves &m) {
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  if (s.flow != Flow::Staged)
    for (int threads : {1536, 2048, 1024, 0})
      m.set(&Settings::occupancy, threads / s.block, Moves::kEveryPart);
  for (int block : {s.block / 2, s.block * 2})
    m.vary(
        [&](Settings &part) {
          if (part.flow != Flow::Staged)
            part.occupancy = part.occupancy * part.block / block;
          part.block = block;
        },
        Moves::kEveryPart);
  m.set(&Settings::prefetch, !s.prefetch);
  if (!w.fitsL2())
    m.set(&Settings::lookahead, !s.lookahead);
}

static void varyCaches(Moves &m) {
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  if (!w.isVector())
    m.set(&Settings::streamResult, !s.streamResult, Moves::kEveryPart);
  for (CachePolicy cache : {CachePolicy::Normal, CachePolicy::Bypass})
    m.set(&Settings::cache, cache, Moves::kEveryPart);
  if (w.fitsL2())
    return;
  // As much of the matrix as fits beside the operands, and a little less.
  double room = 0.6 * double(w.target.l2Bytes) - w.operandBytes;
  int keep = int(std::clamp(8 * room / (0.75 * w.matrixBytes), 0.0, 7.0));
  for (int eighths :
       {s.keep ? s.keep + 1 : keep, s.keep ? s.keep - 1 : keep / 2})
    m.vary(
        [&](Settings &part) {
          part.cache = CachePolicy::Stream;
          part.keep = eighths;
        },
        Moves::kEveryPart);
}

static void varyIndices(Moves &m) {
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  if (mayReorder(w))
    m.set(&Settings::order,
          s.order == RowOrder::Natural ? RowOrder::Clustered
                                       : RowOrder::Natural,
          Moves::kEveryPart);
  m.set(&Settings::index, w.f.cols <= 65536 && s.index != IndexCode::I16
                              ? IndexCode::I16
                              : IndexCode::I32);
  if (w.width <= 8 && w.f.cols > 65536 && w.f.near16 > 0.7)
    m.set(&Settings::index, IndexCode::Delta16);
  if (w.isVector() && w.f.near8 > 0.8 && w.f.entries > 1e6)
    m.set(&Settings::index, IndexCode::Delta8);
}

static void varyTile(Moves &m) {
  const Workload &w = m.w;
  const Settings &s = m.origin.front();
  m.trade(&Settings::vector, &Settings::lanes, Moves::kEveryPart);
  if (w.width > 8) {
    m.doubleAndHalve(&Settings::lanes, Moves::kEveryPart);
    m.set(&Settings::vector, 2 * s.vector, Moves::kEveryPart);
  }
}

void DenseOperandFormat::move(Moves &moves) const {
  if (moves.w.isVector())
    varyCaches(moves);
  varyLatencyHiding(moves);
  varyWork(moves);
  varyTile(moves);
  varyIndices(moves);
  varyCaches(moves);
}
