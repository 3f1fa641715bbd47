//===- Guidance.cpp - What guides the search for an SpGEMM ----------------===//

#include "Bins/Bins.h"
#include "Operator.h"

using namespace sparseditto;

double SpGEMMOperator::fitFeatures(Features &f,
                                   const Signature &signature) const {
  return (2 * f.entries + f.resultEntries()) *
         double(sizeOf(signature.type) + 4);
}

/// New values on known patterns write no indices.
double SpGEMMOperator::floorBytes(const Problem &problem,
                                  const Measured &measured) const {
  const Features &f = problem.features;
  auto result = double(measured.resultEntries.value_or(f.resultEntries()));
  return csrBytes(problem) +
         csrBytes(problem, f.cols,
                  double(measured.rhsEntries.value_or(f.entries))) +
         (isFull ? csrBytes(problem, f.rows, result)
                 : result * double(sizeOf(problem.signature.type)));
}

double SpGEMMOperator::formulaTime(const Problem &problem,
                                   const Design &design) const {
  Bins bins(problem);
  double copyUs = (2 * bins.f.entries + bins.f.resultEntries()) *
                  (4 + bins.elementBytes) / kDramBytesPerUs;
  return spgemmFormatOf(design.front()).formulaTime(bins, design, copyUs);
}

/// Each bin has settings of its own, too many to be mended by small steps.
Effort SpGEMMOperator::effort(const Problem &problem) const {
  return {.seconds = (isFull ? 5 : 1.5) + 2e-8 * problem.features.products,
          .trials = isFull ? 150U : 100U,
          .starts = 12};
}

static void emitBin(const Bins &bins, const Settings &s, const char *prefix,
                    EmitTrait emit) {
  const Features &f = bins.f;
  for (const Setting &setting : settingTable())
    emit(prefix, setting.name, setting.get(s));
  double upto = s.upto ? s.upto : 1e9;
  for (auto [name, value] :
       {std::pair("upto_over_mean", ratio(upto, bins.meanProducts)),
        {"upto_over_typical", ratio(upto, f.typicalProducts)},
        {"upto_over_max", std::min(1.0, ratio(upto, f.maxProducts))},
        {"table_over_row", ratio(s.table, f.typicalResultRow)},
        {"window_over_span", ratio(s.window, f.typicalSpan)},
        {"sweep", ratio(double(s.window) * s.copies, f.typicalProducts)},
        {"products_per_thread", f.typicalProducts / s.team},
        {"longest_per_thread", std::min(upto, f.maxProducts) / s.team},
        {"segment_per_lane",
         bins.meanSegment * s.streams /
             (s.accumulator == Accumulator::None ? s.lanes : s.team)},
        {"row_over_cut", s.cut ? f.meanRow / s.cut : 0},
        {"resident", s.occupancy * s.block},
        {"resident_warps", bins.residentWarps(s)},
        {"grid_waves",
         f.rows * s.team / (2048.0 * bins.w.target.multiprocessors)}})
    emit(prefix, name, value);
}

void SpGEMMOperator::emitTraits(const Problem &problem, const Design &design,
                                EmitTrait emit) const {
  Bins bins(problem);
  emit("", "mean_products", bins.meanProducts);
  emit("", "mean_segment", bins.meanSegment);
  emit("", "skew", ratio(bins.f.maxProducts, bins.f.products));
  emit("", "span_per_product",
       ratio(bins.f.typicalSpan, bins.f.typicalProducts));
  emit("", "lister", &firstWorkingBin(design) != &design.front());
  auto typical = std::ranges::find_if(design, [&](const Settings &bin) {
    return !bin.upto || bin.upto >= bins.f.typicalProducts;
  });
  emitBin(bins, firstWorkingBin(design), "first.", emit);
  emitBin(bins, typical == design.end() ? design.back() : *typical, "typical.",
          emit);
  emitBin(bins, design.back(), "last.", emit);
}

/// A bin is padded to its table, and a team takes a whole row.
std::vector<Symptom>
SpGEMMOperator::diagnose(const Problem &problem,
                         const Candidate &candidate) const {
  Workload w(problem);
  using T = const Settings &;
  const Settings &s = candidate.design.front();
  bool isAlone =
      candidate.design.size() == 1 && s.accumulator != Accumulator::None;
  return {
      {"padding", s.table > 4 * w.f.typicalProducts,
       [](T from, T to) { return to.table && to.table < from.table; }},
      {"imbalance",
       isAlone && w.f.maxProducts * 4 * w.target.multiprocessors > w.f.products,
       [](T from, T to) {
         return to.team > from.team || to.cluster > from.cluster;
       }}};
}
