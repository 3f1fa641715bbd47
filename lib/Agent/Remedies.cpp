//===- Remedies.cpp - From a trial's profile to changes of its design -----===//
//
// The profile is what every trial yields without counters: its time and the
// bytes that it packed, set against the features and the GPU.
//
//===----------------------------------------------------------------------===//

#include "Strategies.h"

#include "sparseditto/Agent/Policy.h"

#include <algorithm>

using namespace sparseditto;

namespace {

struct Symptom {
  const char *name;
  bool isPresent;
  /// Whether a change to the first part works against it.
  bool (*isRemedy)(const Tuple &from, const Tuple &to);
};

} // namespace

/// The entries of the longest piece of a row that one slot takes in turn.
static double longestPiece(const Workload &w, const Tuple &t) {
  double piece = w.f.maxRow / t.team;
  return t.cut ? std::min<double>(t.cut, piece) : piece;
}

static std::vector<Symptom> diagnose(const Workload &w,
                                     const Candidate &candidate) {
  using T = const Tuple &;
  const Tuple &t = candidate.design.front();
  auto packed = double(candidate.trial.layoutBytes);
  double slots = 2048.0 * w.problem.target.multiprocessors / t.lanes;
  double fairShare = w.f.entries * w.width / t.tile() / slots;
  bool streams = !w.fitsL2() &&
                 (packed + w.operandBytes + w.resultBytes) / candidate.us() >
                     0.6 * kDramBytesPerUs;
  return {{"padding",
           packed > 1.25 * w.f.entries * (w.elementBytes + indexBytes(w, t)),
           [](T from, T to) {
             return to.sort > from.sort || to.blockRows < from.blockRows ||
                    to.run < from.run ||
                    (to.layout == Layout::Segments && from.layout != to.layout);
           }},
          {"imbalance",
           w.f.rowSpread > 0.5 && longestPiece(w, t) > std::max(8.0, fairShare),
           [](T from, T to) {
             return (to.cut && to.cut < from.cut) || to.team > from.team ||
                    (to.split == Split::Entries && from.split != to.split);
           }},
          {"bandwidth", streams,
           [](T from, T to) {
             return to.index > from.index || to.keep > from.keep;
           }},
          {"latency", !w.fitsL2() && !streams, [](T from, T to) {
             return to.occupancy * to.block > from.occupancy * from.block ||
                    to.prefetch > from.prefetch ||
                    to.lookahead > from.lookahead;
           }}};
}

/// For SpGEMM, where a bin is padded to its table and a team takes a whole row.
static std::vector<Symptom> diagnoseProduct(const Workload &w,
                                            const Candidate &candidate) {
  using T = const Tuple &;
  const Tuple &t = candidate.design.front();
  bool isAlone = candidate.design.size() == 1 && !t.listsProducts();
  return {{"padding", t.table > 4 * w.f.typicalProducts,
           [](T from, T to) { return to.table && to.table < from.table; }},
          {"imbalance",
           isAlone && w.f.maxProducts * 4 * w.problem.target.multiprocessors >
                          w.f.products,
           [](T from, T to) {
             return to.team > from.team || to.cluster > from.cluster;
           }}};
}

std::vector<Remedy> sparseditto::planRemedies(const Problem &problem,
                                              const Candidate &candidate) {
  Workload w(problem);
  bool isProduct = isSparseProduct(problem.signature.op);
  std::vector<Symptom> symptoms =
      isProduct ? diagnoseProduct(w, candidate) : diagnose(w, candidate);
  std::erase_if(symptoms, [](const Symptom &own) { return !own.isPresent; });
  if (symptoms.empty())
    return {};
  std::vector<Design> designs = planNeighbours(problem, candidate.design);
  // No neighbour has another layout, and this one has neither fault.
  if (!isProduct && strategyOf(candidate.design) != "shares")
    for (const Design &design : proposeDesigns(problem))
      if (strategyOf(design) == "shares") {
        designs.push_back(design);
        break;
      }
  std::vector<Remedy> remedies;
  for (const Symptom &symptom : symptoms)
    for (const Design &design : designs)
      if (symptom.isRemedy(candidate.design.front(), design.front()))
        remedies.push_back({symptom.name, design});
  return remedies;
}
