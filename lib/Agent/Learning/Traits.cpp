//===- Traits.cpp - What the trees know of a design -----------------------===//

#include "OperatorWeights.h"

using namespace sparseditto;

static void emitTraits(const Problem &problem, const Design &design,
                       EmitTrait emit) {
  const Operator &op = problem.op();
  for (const FeatureInfo &feature : featureTable())
    emit("", feature.name, problem.features.*feature.member);
  emit("", "parts", double(design.size()));
  emit("", "formula", op.formulaTime(problem, design) / op.plainTime(problem));
  op.emitTraits(problem, design, emit);
}

std::vector<float> sparseditto::traitsOf(const Problem &problem,
                                         const Design &design) {
  std::vector<float> values;
  emitTraits(problem, design, [&](auto, auto, double value) {
    values.push_back(std::isnan(value) ? 0
                                       : float(std::clamp(value, -1e30, 1e30)));
  });
  return values;
}

std::vector<std::string> sparseditto::traitNames(const Operator &op) {
  Signature signature = op.signature(ElementType::F32);
  std::vector<std::string> names;
  emitTraits({signature, {}}, op.genericDesign(signature),
             [&](auto prefix, auto name, double) {
               names.push_back(concat(prefix, name));
             });
  return names;
}
