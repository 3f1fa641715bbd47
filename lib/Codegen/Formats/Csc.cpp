//===- Csc.cpp - A team of slots for each column --------------------------===//
//
// Each row of x is read once, and its products are scattered with atomics.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/DenseTile.h"

using namespace sparseditto;

namespace {

class Csc final : public DenseOperandFormat {
public:
  Csc()
      : DenseOperandFormat("csc", Split::Columns, {"team", "combine", "unroll"},
                           "`layout = csc` is the matrix by columns. It has "
                           "never won a search.") {}

private:
  Status verifyPart(const Settings &s) const override {
    return require(s.combine == Combine::Atomic,
                   "layout = csc needs combine = atomic");
  }
  std::vector<Strategy> strategies() const override { return {{"csc"}}; }
  bool suitsPart(const Workload &, const Settings &,
                 double longestRow) const override {
    return longestRow <= 256;
  }
  double extraBytes(const Workload &w, double) const override {
    return w.f.entries * std::max(32.0, w.width * w.elementBytes);
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    program.packers.push_back({"csc", part.prefix});
    return {"cols", part.settings.teams()};
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    const Settings &s = part.settings;
    DenseTile tile(k, part);
    Int column = block * s.teams();
    column = column + k.threadId() / (int64_t(s.team) * s.lanes);
    Bool exists = column < k.scalar("cols");
    Buffer<Int> bounds = k.ints(part.name("colPtr")) + column;
    Int begin = bounds.load(Part::descriptorLoad(exists)) + tile.slot % s.team;
    Int end = (bounds + 1).load(Part::descriptorLoad(exists));
    Buffer<Int> rows = k.ints(part.name("rowIdx"));
    Buffer<Real> values = k.reals("values") + k.scalar(part.name("valueBase"));

    part.awaitOperands(k);
    Reals operand = tile.gather(column, begin < end);
    k.loop(begin, end, int64_t(s.team) * s.unroll, [&](Int first) {
      llvm::SmallVector<std::tuple<Bool, Int, Real>> entries;
      for (int offset = 0; offset < s.team * s.unroll; offset += s.team) {
        Int p = first + offset;
        Bool active = offset ? p < end : Bool();
        Int row = (rows + p).load(part.matrixLoad<Int>(active));
        entries.emplace_back(active, row,
                             (values + p).load(part.matrixLoad<Real>(active)));
      }
      for (auto [active, row, value] : entries) {
        Reals products;
        for (Real element : operand)
          products.push_back(k.product(value, element));
        k.when(active, [&] { tile.addAtomically(row, products); });
      }
    });
  }
};

} // namespace

SD_DEFINE_FORMAT(csc, Csc)
