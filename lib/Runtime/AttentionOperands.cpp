//===- AttentionOperands.cpp - The arrays of one call ---------------------===//

#include "sparseditto/Runtime/AttentionOperands.h"

using namespace sparseditto;

AttentionShape AttentionShape::of(const Plan &plan) {
  const DenseForm &form = plan.dense;
  AttentionShape shape{plan.operandType()};
  if (auto score = form.options.find("score"); score != form.options.end())
    shape.score = score->second;
  shape.heads = form.count("heads", 1);
  shape.width = plan.width;
  shape.keyWidth =
      form.count("key-width", shape.score == kGatScore ? 1 : plan.width);
  return shape;
}

Plan AttentionShape::emptyPlan() const {
  Plan plan{.width = width};
  if (isHalf(type))
    plan.dense = {type, /*halfResult=*/true};
  if (score != kDotScore)
    plan.dense.options["score"] = score;
  if (heads != 1)
    plan.dense.options["heads"] = concat(heads);
  if (keyWidth != of(plan).keyWidth)
    plan.dense.options["key-width"] = concat(keyWidth);
  return plan;
}

Status AttentionShape::check() const {
  if (type == ElementType::F64)
    return fail("attention takes no f64");
  if (std::min({heads, keyWidth, width}) < 1)
    return fail("attention needs at least one head, and one column in each");
  if (std::max(keyWidth, width) > kWidestAttention / heads)
    return fail("the heads have more than ", kWidestAttention,
                " columns together");
  if (score == kGatScore && keyWidth != 1)
    return fail("the queries and keys of gat have one column, not ", keyWidth);
  return ok();
}
