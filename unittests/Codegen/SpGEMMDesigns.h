//===- SpGEMMDesigns.h - Every kind of SpGEMM kernel ------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_CODEGEN_SPGEMMDESIGNS_H
#define SPARSEDITTO_UNITTESTS_CODEGEN_SPGEMMDESIGNS_H

#include "Products.h"

#include "sparseditto/Runtime/SpGEMM.h"

#include <map>

namespace sparseditto::products {

constexpr Split kEntries = Split::Entries;
constexpr Combine kAtomic = Combine::Atomic;

inline const Settings kMerge = {.cut = 5,
                                .block = 64,
                                .upto = 60,
                                .accumulator = Accumulator::Merge,
                                .table = 8};
inline const Settings kRest = {.split = kEntries,
                               .team = 64,
                               .combine = kAtomic,
                               .block = 64,
                               .unroll = 2,
                               .accumulator = Accumulator::Bitmap,
                               .wideSums = true,
                               .table = 256,
                               .window = 1024};

inline Settings teamOf(Accumulator accumulator, int team, Split split,
                       Combine combine, int table, int window, int upto = 0) {
  return {.split = split,
          .team = team,
          .combine = combine,
          .block = std::max(team, 64),
          .unroll = 2,
          .upto = upto,
          .accumulator = accumulator,
          .table = table,
          .window = window};
}

inline Design changed(Design design,
                      const std::function<void(Settings &)> &change) {
  std::ranges::for_each(design, change);
  return design;
}

struct Case {
  std::string name, op;
  Design design;
  ElementType type = ElementType::F32;
};

inline std::vector<Case> allCases() {
  using enum Accumulator;
  Split rows = Split::Rows;
  Combine ordered = Combine::Ordered;
  Settings wideMerge = kMerge,
           copies = teamOf(Dense, 128, rows, ordered, 0, 1024),
           sharedCopies = teamOf(Dense, 128, rows, kAtomic, 0, 4096);
  wideMerge.cut = 12;
  wideMerge.upto = 300;
  wideMerge.table = 32;
  Settings clustered = sharedCopies,
           wide = teamOf(Dense, 64, kEntries, ordered, 0, 512);
  clustered.cluster = 4;
  clustered.upto = 1500;
  clustered.copies = wide.cluster = 2;
  wide.wideSums = true;
  Settings bitmapCopies = teamOf(Bitmap, 64, rows, ordered, 128, 4096),
           exchanging = kRest;
  Settings spread = teamOf(Dense, 64, kEntries, kAtomic, 0, 3072);
  spread.order = RowOrder::Clustered;
  spread.prefetch = clustered.prefetch = copies.prefetch = true;
  bitmapCopies.copies = bitmapCopies.streams = 2;
  clustered.exchange = exchanging.exchange = true;
  copies.copies = copies.streams = 4;
  sharedCopies.copies = 2;
  std::map<std::string, Design> both = {
      {"generic", genericDesign({"spgemm"})},
      {"merges", {kMerge, wideMerge, exchanging}},
      {"hash_ordered", {teamOf(Hash, 32, rows, ordered, 128, 0), kRest}},
      {"hash_block",
       {kMerge, teamOf(Hash, 64, kEntries, kAtomic, 512, 0, 512), kRest}},
      {"dense_ordered", {teamOf(Dense, 32, rows, ordered, 0, 512), kRest}},
      {"dense_block",
       {teamOf(Dense, 128, kEntries, kAtomic, 0, 4096, 900), kRest}},
      {"dense_clusters", {clustered, wide}},
      {"bitmap_ordered", {teamOf(Bitmap, 64, kEntries, ordered, 256, 4096)}},
      {"bitmap_copies", {bitmapCopies}},
      {"dense_spread", {kMerge, spread}},
      {"dense_copies", {kMerge, copies}},
      {"dense_shared_copies", {sharedCopies}},
      {"bitmap_warp",
       {teamOf(Bitmap, 32, kEntries, kAtomic, 128, 4096), kRest}}};
  auto masks = [](int team, int streams, int slots, int table) {
    return Settings{.team = team,
                    .cut = 4096,
                    .streams = streams,
                    .block = 64,
                    .unroll = 2,
                    .accumulator = Masks,
                    .table = table,
                    .window = 32 * slots};
  };
  auto groups = [](int rows, int team, int cut, int table, int window) {
    return Settings{.panel = window,
                    .blockRows = rows,
                    .team = team,
                    .cut = cut,
                    .combine = kAtomic,
                    .block = 64,
                    .lanes = team / 16,
                    .unroll = team / 8,
                    .accumulator = Masks,
                    .table = table,
                    .window = window};
  };
  Settings giants = teamOf(Global, 64, kEntries, kAtomic, 0, 2048);
  giants.cluster = 4;
  giants.wideSums = true;
  std::map<std::string, Design> full = {
      {"masks_in_small_groups", {groups(4, 32, 32, 128, 1024), kRest}},
      {"masks_in_large_groups", {groups(6, 64, 256, 2048, 4096), kRest}},
      {"giants", {kMerge, giants}},
      {"masks_narrow", {masks(4, 2, 16, 48), kRest}},
      {"marks_from_masks",
       changed(
           {teamOf(Dense, 64, rows, kAtomic, 0, 128, 100), bitmapCopies, kRest},
           [](Settings &s) {
             s.blockCols = 32;
             s.upto = s.streams > 1 ? 400 : s.upto;
           })},
      {"masks_warp", {masks(32, 4, 128, 1020), kRest}},
      {"sorts",
       {teamOf(Sort, 32, kEntries, kAtomic, 128, 0, 128),
        teamOf(Sort, 64, kEntries, kAtomic, 512, 1 << 15, 512), kRest}},
      {"networks",
       {teamOf(Sort, 4, kEntries, ordered, 32, 0, 30),
        teamOf(Sort, 8, kEntries, ordered, 56, 0, 56),
        teamOf(Sort, 16, kEntries, ordered, 80, 0, 80),
        teamOf(Sort, 16, kEntries, ordered, 208, 0, 208),
        teamOf(Sort, 32, kEntries, ordered, 512, 0, 512), kRest}},
      {"global",
       {kMerge, teamOf(Global, 64, kEntries, kAtomic, 0, 4096), kRest}}};
  std::vector<Case> cases;
  auto overlap = [](Settings &s) { s.overlap = true; };
  for (const auto &[name, design] : both) {
    cases.push_back(
        {name + "_values", "spgemm-values", changed(design, overlap)});
    full[name] = design;
  }
  for (bool overlaps = false; const auto &[name, design] : full) {
    cases.push_back({name, "spgemm", changed(design, overlap)});
    overlaps = !overlaps;
    cases.push_back({name + "_stash", "spgemm",
                     changed(design,
                             [&](Settings &s) {
                               s.stash = 2;
                               s.overlap = overlaps;
                             }),
                     ElementType::F64});
  }
  for (int cut : {1, 4, 8})
    cases.push_back({concat("pairs", cut),
                     "spgemm-values",
                     {{.layout = "pairs",
                       .run = cut == 4 ? 1 : cut,
                       .split = kEntries,
                       .cut = cut,
                       .block = 64,
                       .overlap = cut == 4}},
                     cut == 8 ? ElementType::F64 : ElementType::F32});
  for (int cut : {4, 8})
    cases.push_back({concat("stretches", cut),
                     "spgemm-values",
                     {{.layout = "pairs",
                       .run = cut,
                       .split = kEntries,
                       .cut = cut,
                       .flow = Flow::Staged,
                       .block = 64,
                       .overlap = cut == 8}},
                     cut == 4 ? ElementType::F64 : ElementType::F32});
  for (auto [panel, unroll] : {std::pair(256, 2), {1000, 8}})
    cases.push_back({concat("panels", panel),
                     "spgemm-values",
                     {{.layout = "places",
                       .panel = panel,
                       .block = 64,
                       .unroll = unroll,
                       .overlap = unroll == 2}},
                     unroll == 2 ? ElementType::F32 : ElementType::F64});
  for (auto [lanes, table] : {std::pair(4, 256), {32, 3000}})
    cases.push_back({concat("places", lanes),
                     "spgemm-values",
                     {{.layout = "places",
                       .block = 64,
                       .lanes = lanes,
                       .unroll = 2,
                       .overlap = true,
                       .table = table}},
                     lanes == 4 ? ElementType::F64 : ElementType::F32});
  for (auto [rows, team] : {std::pair(4, 1), {6, 2}, {8, 1}, {16, 4}})
    cases.push_back(
        {concat("patches", rows),
         "spgemm-values",
         {{.layout = "places",
           .order = rows == 4 ? RowOrder::Clustered : RowOrder::Natural,
           .blockRows = rows,
           .team = team,
           .cut = 32,
           .block = 256,
           .vector = rows % 12 == 4 ? 2 : 1,
           .unroll = rows == 8 ? 8 : 2,
           .overlap = rows > 4}},
         rows == 4 ? ElementType::F64 : ElementType::F32});
  return cases;
}

inline Result<HostSpGEMM> run(const Plan &plan, const CsrMatrix &a,
                              const CsrMatrix &b) {
  SD_ASSIGN(std::string ofA, convertValues(a.values, plan.type));
  SD_ASSIGN(std::string ofB, convertValues(b.values, plan.type));
  return multiplyOnHost(testDevice(), plan, a, ofA.data(), b, ofB.data());
}

/// Compares with a plain loop on the host, which shares nothing with the gate.
inline Status compare(const HostSpGEMM &c, ElementType type, const CsrMatrix &a,
                      const CsrMatrix &b) {
  std::vector<double> got = widenValues(c.values, type);
  double tolerance = type == ElementType::F32 ? 1e-5 : 1e-13;
  if (c.pattern.rows != a.rows || c.pattern.cols != b.cols ||
      c.pattern.rowPtr[0])
    return fail("the shape is wrong");
  for (int32_t row = 0; row < a.rows; ++row) {
    std::map<int32_t, std::pair<long double, long double>> sums;
    for (int32_t p = a.rowPtr[row]; p < a.rowPtr[row + 1]; ++p)
      for (int32_t q = b.rowPtr[a.colIdx[p]]; q < b.rowPtr[a.colIdx[p] + 1];
           ++q) {
        long double term = (long double)a.values[p] * b.values[q];
        sums[b.colIdx[q]].first += term;
        sums[b.colIdx[q]].second += std::abs(term);
      }
    if (c.pattern.rowLength(row) != int32_t(sums.size()))
      return fail("row ", row, " has ", c.pattern.rowLength(row),
                  " entries, not ", sums.size());
    for (int32_t p = c.pattern.rowPtr[row]; auto [column, sum] : sums) {
      auto [want, size] = sum;
      bool right = std::isnan(want) ? std::isnan(got[p])
                   : std::isinf(want)
                       ? got[p] == want
                       : std::abs(got[p] - want) <= tolerance * size;
      if (c.pattern.colIdx[p] != column || !right)
        return fail("row ", row, " has ", std::to_string(got[p]), " in column ",
                    c.pattern.colIdx[p], ", not ", std::to_string(want),
                    " in column ", column);
      ++p;
    }
  }
  return ok();
}

inline Status check(const Plan &plan, const CsrMatrix &a, const CsrMatrix &b,
                    bool mayFallBack = false) {
  SD_ASSIGN(HostSpGEMM c, run(plan, a, b));
  if (!mayFallBack && !c.fallbackReason.empty())
    return fail("it fell back: ", c.fallbackReason);
  return compare(c, plan.type, a, b);
}

inline CsrMatrix filled(int rows, int cols, double value = 1) {
  CsrMatrix matrix{{rows, cols}, std::vector(size_t(rows) * cols, value)};
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < cols; ++column)
      matrix.colIdx.push_back(column);
    matrix.rowPtr.push_back(int32_t(matrix.entries()));
  }
  return matrix;
}

} // namespace sparseditto::products

#endif // SPARSEDITTO_UNITTESTS_CODEGEN_SPGEMMDESIGNS_H
