//===- Strips.cpp - A format that only the tests have ---------------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/DenseTile.h"

using namespace sparseditto;

namespace {

class Strips final : public DenseOperandFormat {
public:
  Strips()
      : DenseOperandFormat("strips", Split::Rows, {},
                           "`layout = strips` is CSR, of which a slot takes "
                           "`height` rows in turn.") {}

private:
  const Setting &height =
      declare({"height", Group::Schedule, Domain::powersOfTwo(1, 8), 1,
               "rows for each slot"});

  std::vector<Strategy> strategies() const override {
    return {{"strips", [this](const Workload &w, Designs &designs) {
               Settings s{.layout = layout};
               height.set(s, w.f.meanRow < 8 ? 4 : 1);
               designs.push_back({s});
             }}};
  }

  PartLaunch prepare(const Part &part, const DeviceInfo &,
                     Program &program) const override {
    const Settings &s = part.settings;
    program.packers.push_back({"csr", part.prefix});
    return {"rows", s.block / s.lanes * height.get(s)};
  }

  void emit(KernelBuilder &k, const Part &part, Int block) const override {
    const Settings &s = part.settings;
    DenseTile tile(k, part);
    Int slot = block * (s.block / s.lanes);
    Int first = (slot + k.threadId() / s.lanes) * height.get(s);
    Buffer<Int> bounds = k.ints(part.name("rowPtr"));
    Buffer<Real> values = k.reals("values") + k.scalar(part.name("valueBase"));
    part.awaitOperands(k);
    k.loop(first, min(first + height.get(s), k.scalar("rows")), 1,
           [&](Int row) {
             LongSums sums(k, s.vector);
             Int begin = bounds[row];
             k.loop(begin, bounds[row + 1], 1, [&](Int p) {
               Real value = values[p];
               sums.stretch.addProduct(
                   value, tile.gather(k.ints(part.name("colIdx"))[p]));
               sums.fold();
             });
             tile.store(row, sums.finish().get());
           });
  }
};

} // namespace

SD_DEFINE_FORMAT(strips, Strips)
