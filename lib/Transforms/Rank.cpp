//===- Rank.cpp - From features to ranked strategies ----------------------===//

#include "Workspace.h"

namespace sparseditto {
#define GEN_PASS_DEF_RANKPASS
#include "sparseditto/Transforms/Passes.h.inc"
} // namespace sparseditto

using namespace mlir;
using namespace sparseditto;

/// Rounded, so that they print as decimals.
static FloatAttr energyAttr(Builder &builder, double energy) {
  return builder.getF32FloatAttr(float(std::round(1e3 * energy) / 1e3) + 0.0F);
}

static void recordEnergies(TunableOp op, ArrayRef<StrategyAccount> accounts) {
  Builder builder(op);
  NamedAttrList energies, shares;
  for (const StrategyAccount &account : accounts) {
    energies.append(account.name, energyAttr(builder, account.energy));
    if (!std::isfinite(account.energy))
      continue;
    NamedAttrList own;
    own.append("bias", energyAttr(builder, account.bias));
    for (auto [feature, share] :
         llvm::zip_equal(featureTable(), account.contributions))
      if (FloatAttr rounded = energyAttr(builder, share);
          !rounded.getValue().isZero())
        own.append(feature.name, rounded);
    shares.append(account.name, builder.getDictionaryAttr(own));
  }
  op->setAttr(SparseDittoDialect::kEnergiesAttrName,
              builder.getDictionaryAttr(energies));
  op->setAttr(SparseDittoDialect::kSharesAttrName,
              builder.getDictionaryAttr(shares));
}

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
      recordEnergies(op, accountFor(problem, ranking));
      return ok();
    });
  }
};

} // namespace

std::unique_ptr<Pass>
sparseditto::createRankPass(std::shared_ptr<Workspace> shared) {
  return std::make_unique<Rank>(std::move(shared));
}
