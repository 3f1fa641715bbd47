//===- Score.cpp - What attention weighs an entry by ----------------------===//

#include "sparseditto/Dialect/SparseDitto/Score.h"
#include "sparseditto/Runtime/AttentionOperands.h"

#include "llvm/ADT/STLExtras.h"

using namespace sparseditto;

static constexpr std::string_view kScoreLeaves = "qkwc";
#define SD_LEAKY_SUM "select(lt(0, add(q, k)), add(q, k), mul(c, add(q, k)))"
static constexpr const char *kBuiltInTerms[] = {"mul(q, k)", SD_LEAKY_SUM,
                                                "mul(w, " SD_LEAKY_SUM ")"};
#undef SD_LEAKY_SUM

Result<Score> Score::parse(std::string_view text) {
  for (auto [name, term] : llvm::zip_equal(kBuiltInScores, kBuiltInTerms))
    if (text == name)
      text = term;
  Result<Formula> term = Formula::parse(text, {}, kScoreLeaves);
  if (!term)
    return fail("the score is not dot, gat, gatv2 or a formula of q, k, w and "
                "c: ",
                term.message());
  return Score{*term};
}

std::string Score::print(bool hasScalarKeys) const {
  for (std::string_view name : kBuiltInScores)
    if (parse(name)->term == term && (hasScalarKeys || name != kGatScore))
      return std::string(name);
  return term.print(kScoreLeaves);
}

/// Leaves out factors of 1 and terms of 0.
static Formula simplified(Formula::Kind kind, std::vector<Formula> operands) {
  using enum Formula::Kind;
  for (int side : {0, 1}) {
    const Formula &own = side ? operands.back() : operands.front();
    const Formula &other = side ? operands.front() : operands.back();
    if (own == Formula::of(0) &&
        (kind == Mul || kind == Neg || (kind == Div && !side)))
      return own;
    if ((kind == Add && own == Formula::of(0)) ||
        (kind == Mul && own == Formula::of(1)))
      return other;
  }
  return Formula::make({}, kind, std::move(operands));
}

static Formula differentiate(const Formula &of, Formula::Kind leaf) {
  using enum Formula::Kind;
  if (!of.contains(leaf) || of.operands.empty())
    return Formula::of(of.kind == leaf);
  const Formula &a = of.operands[of.kind == Select], &b = of.operands.back();
  Formula da = differentiate(a, leaf),
          db = &a == &b ? da : differentiate(b, leaf);
  auto make = simplified;
  switch (of.kind) {
  case Neg:
    return make(Neg, {da});
  case Abs:
    return make(Select, {make(Lt, {a, Formula::of(0)}), make(Neg, {da}), da});
  case Add:
    return make(Add, {da, db});
  case Sub:
    return make(Add, {da, make(Neg, {db})});
  case Mul:
    return make(Add, {make(Mul, {da, b}), make(Mul, {a, db})});
  case Div:
    return make(Div, {make(Add, {da, make(Neg, {make(Mul, {of, db})})}), b});
  case Min:
  case MinNum:
    return make(Select, {make(Lt, {b, a}), db, da});
  case Max:
  case MaxNum:
    return make(Select, {make(Lt, {a, b}), db, da});
  case Select:
    return make(Select, {of.operands[0], da, db});
  default:
    return Formula::of(0);
  }
}

Formula Score::derivative(Formula::Kind leaf) const {
  return differentiate(term, leaf);
}

bool Score::ignoresZeros() const {
  return term.contains(kSlope)
             ? llvm::is_contained(kBuiltInScores, print(/*hasScalarKeys=*/true))
             : term.evaluate({}) == 0;
}
