//===- Rank.cpp - From features to ranked strategies ----------------------===//

#include "Workspace.h"

namespace sparseditto {
#define GEN_PASS_DEF_RANKPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

namespace {
struct Rank : TuningPass<sparseditto::impl::RankPassBase<Rank>> {
  using TuningPass::TuningPass;

  LogicalResult tune() override {
    return forUntuned([&](TunableOp op) -> Status {
      workspace->constrain(op);
      if (!featuresOf(op) || op.getRankingAttr())
        return ok();
      SD_ASSIGN(Problem problem, workspace->problemOf(op));
      attachFeatures(op, problem.features);
      std::vector<std::string> ranking = rankStrategies(problem);
      op.setRankingAttr(
          Builder(op).getStrArrayAttr(llvm::to_vector_of<StringRef>(ranking)));
      return ok();
    });
  }
};

} // namespace

std::unique_ptr<Pass>
sparseditto::createRankPass(std::shared_ptr<Workspace> shared) {
  return std::make_unique<Rank>(std::move(shared));
}
