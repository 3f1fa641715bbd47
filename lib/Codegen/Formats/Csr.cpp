//===- Csr.cpp - A team of slots for each CSR row -------------------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/DenseTile.h"
#include "sparseditto/Codegen/Mappings.h"

using namespace sparseditto;

static void proposeCsr(const Workload &w, Designs &out) {
  for (Settings s : mappings(w)) {
    s.unroll = s.vector > 4 ? 2 : 4;
    if (w.fitsL2() || w.isVector())
      s.team = powerOfTwoNear(w.f.meanRow / 3, 1, s.slots());
    out.push_back({s});
  }
}

namespace {

class Csr final : public DenseOperandFormat {
public:
  Csr()
      : DenseOperandFormat("csr", Split::Rows, {"team", "unroll"},
                           "`layout = csr` is the matrix as it came.") {}

private:
  std::vector<Strategy> strategies() const override {
    return {{"csr", proposeCsr, [](const Workload &w) {
               return w.f.maxRow < 64 && w.f.rowSpread < 1;
             }}};
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    program.packers.push_back({"csr", part.prefix});
    return {"rows", part.settings.teams()};
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    const Settings &s = part.settings;
    DenseTile tile(k, part);
    Int member = tile.slot % s.team, row = block * s.teams();
    row = row + k.threadId() / (s.team * s.lanes);
    Bool hasRow = row < k.scalar("rows");
    Buffer<Int> bounds = k.ints(part.name("rowPtr")) + row;
    Int begin = bounds.load(Part::descriptorLoad(hasRow)) + member;
    Int end = (bounds + 1).load(Part::descriptorLoad(hasRow));
    Buffer<Int> columns = k.ints(part.name("colIdx"));
    Buffer<Real> values = k.reals("values") + k.scalar(part.name("valueBase"));

    LongSums ofSlot(k, s.vector);
    auto multiply = [&](Int first, bool isFirstRound) {
      llvm::SmallVector<Bool> active;
      Ints own;
      Reals factors;
      for (int u = 0; u < s.unroll; ++u) {
        Int p = first + u * s.team;
        active.push_back(u || isFirstRound ? p < end : Bool());
        own.push_back((columns + p).load(part.matrixLoad<Int>(active[u])));
        factors.push_back((values + p).load(part.matrixLoad<Real>(active[u])));
      }
      if (isFirstRound)
        part.awaitOperands(k);
      llvm::SmallVector<Reals> gathered;
      for (int u = 0; u < s.unroll; ++u)
        gathered.push_back(tile.gather(own[u], active[u]));
      for (int u = 0; u < s.unroll; ++u)
        ofSlot.stretch.addPadded(factors[u], gathered[u],
                                 [&] { return active[u]; });
    };
    multiply(begin, true);
    // The first stretch also has the first round.
    int round = s.team * s.unroll,
        stretch = round * (longestChain(part.signature.type) / s.unroll - 1);
    k.loop(begin + round, end, stretch, [&](Int first) {
      Int next = first + stretch;
      k.loop(first, min(next, end), round, [&](Int p) { multiply(p, false); });
      k.when(next < end, [&] { ofSlot.fold(); });
    });
    const Sums &sums = ofSlot.finish();
    sums.reduce(s.team, s.lanes);
    k.when(hasRow & (member == 0), [&] { tile.store(row, sums.get()); });
  }
};

} // namespace

SD_DEFINE_FORMAT(csr, Csr)
