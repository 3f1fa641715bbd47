//===- Semiring.cpp - Names and parts of algebras -------------------------===//

#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "mlir/IR/Types.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace sparseditto;

/// The halves of a name such as "min-plus".
static constexpr std::pair<const char *, const char *> kNamedReductions[] = {
    {"plus", "add(p, q)"}, {"times", "mul(p, q)"}, {"min", "min(p, q)"},
    {"max", "max(p, q)"},  {"or", "or(p, q)"},     {"and", "and(p, q)"},
    {"xor", "xor(p, q)"}};
static constexpr std::pair<const char *, const char *> kNamedProducts[] = {
    {"times", "mul(a, x)"}, {"plus", "add(a, x)"}, {"min", "min(a, x)"},
    {"max", "max(a, x)"},   {"and", "and(a, x)"},  {"or", "or(a, x)"},
    {"first", "a"},         {"second", "x"},       {"one", "1"}};

std::optional<NumberType> NumberType::of(mlir::Type type) {
  if (type.isF32() || type.isF64())
    return NumberType{.type =
                          type.isF64() ? ElementType::F64 : ElementType::F32};
  if (type.isSignlessInteger(32) || type.isSignlessInteger(1))
    return NumberType{type.isInteger(1) ? Numbers::I1 : Numbers::I32};
  return std::nullopt;
}

Formula::Kind Semiring::reducesBy() const {
  using enum Formula::Kind;
  bool isSingle = reduction.kind >= Add &&
                  reduction.kind <= (isReal() ? MaxNum : Xor) &&
                  reduction.operands == std::vector<Formula>{{Left}, {Right}};
  return isSingle ? reduction.kind : Constant;
}

static double neutralOf(Formula::Kind kind, NumberType type) {
  switch (kind) {
    using enum Formula::Kind;
  case Mul:
    return 1;
  case Min:
    return type.isReal() ? INFINITY : double(INT32_MAX);
  case Max:
    return type.isReal() ? -INFINITY : double(INT32_MIN);
  case MinNum:
  case MaxNum:
    return NAN;
  case MinU:
  case And:
    return type.fit(-1);
  default:
    return 0;
  }
}

static Formula reduceWith(const Semiring &ring, double left, double right) {
  return ring.reduction.replace(ring, {Formula::Left}, Formula::of(left))
      .replace(ring, {Formula::Right}, Formula::of(right));
}

/// A choice by one comparison is a minimum or a maximum. Beside a NaN it takes
/// either the result so far, and so never a NaN term, or the term. What becomes
/// of a NaN term then depends on the order, and dropping it is one outcome.
static void nameChoice(Semiring &ring) {
  using enum Formula::Kind;
  if (ring.reduction.kind != Select)
    return;
  auto areBoth = [](const Formula &a, const Formula &b) {
    return std::minmax({a.kind, b.kind}) == std::pair(Left, Right);
  };
  const std::vector<Formula> &parts = ring.reduction.operands;
  bool isNegated =
      parts[0].kind == Xor && parts[0].operands[0] == Formula::of(1);
  const Formula &test = isNegated ? parts[0].operands[1] : parts[0];
  if (test.kind < Lt || test.kind > LeU || !areBoth(parts[1], parts[2]) ||
      !areBoth(test.operands[0], test.operands[1]))
    return;
  bool isMost = reduceWith(ring, 0, 1).constant != 0;
  Formula::Kind least = ring.isReal() ? MinNum : test.kind >= LtU ? MinU : Min;
  if (ring.isReal() && std::isnan(reduceWith(ring, NAN, 0).constant)) {
    ring.product = Formula::make(
        ring, isMost ? MaxNum : MinNum,
        {ring.product, Formula::of(isMost ? -INFINITY : INFINITY)});
    least = Min;
  }
  ring.reduction = {Formula::Kind(least + isMost), {{Left}, {Right}}};
}

/// Checks the formulas, and finds the neutral element.
static Status completeSemiring(Semiring &ring, std::optional<double> neutral) {
  using enum Formula::Kind;
  if (ring.product.contains(Left) || ring.product.contains(Right) ||
      ring.reduction.contains(Entry) || ring.reduction.contains(Operand) ||
      !ring.reduction.contains(Left) || !ring.reduction.contains(Right))
    return fail("the product must be of a and x, and the reduction of p and q");
  nameChoice(ring);
  if (Formula::Kind kind = ring.reducesBy()) {
    ring.neutral = neutralOf(kind, ring);
    return ok();
  }
  if (!neutral)
    return fail("its reduction is not known to be associative and commutative, "
                "and has no neutral element");
  ring.neutral = *neutral;
  // The search would find it too, but an op with no sample has none.
  const double probes[] = {*neutral,     0,           1,
                           ring.fit(-2), ring.fit(5), ring.fit(1000)};
  auto reduce = [&](double left, double right) {
    return reduceWith(ring, left, right).constant;
  };
  auto agree = [&](double a, double b) {
    return a == b || std::isunordered(a, b) ||
           (ring.isReal() && std::abs(a - b) < 1e-5 * std::abs(a));
  };
  for (double p : probes) {
    if (!agree(reduce(*neutral, p), p))
      return fail(Formula::of(*neutral).print(),
                  " is not neutral in its reduction");
    for (double q : probes)
      for (double r : probes)
        if (!agree(reduce(reduce(p, q), r), reduce(reduce(r, q), p)))
          return fail("its reduction is not associative and commutative");
  }
  return ok();
}

Status Semiring::setAbsent(double term) {
  if (term == neutral || Formula::of(term) == Formula::of(neutral))
    return ok();
  if (reduceWith(*this, term, term) != Formula::of(term))
    return fail("its result depends on how many places have no entry");
  absent = term;
  return ok();
}

static Result<std::string> spellOutName(llvm::StringRef name) {
  auto [first, second] = name.split('-');
  for (auto [reduces, reduction] : kNamedReductions)
    for (auto [multiplies, product] : kNamedProducts)
      if (first == reduces && second == multiplies)
        return concat("product = ", product, "; reduce = ", reduction);
  return fail("expected one of ",
              llvm::join(llvm::make_first_range(kNamedReductions), ", "),
              ", a hyphen, and one of ",
              llvm::join(llvm::make_first_range(kNamedProducts), ", "),
              "; or 'product = ...; reduce = ...'");
}

static Result<Semiring> parseParts(llvm::StringRef text, NumberType type) {
  if (!text.contains('=')) {
    SD_ASSIGN(std::string parts, spellOutName(text.trim()));
    return parseParts(parts, type);
  }
  std::map<llvm::StringRef, Formula> parts;
  for (llvm::StringRef part : llvm::split(text.trim().rtrim(';'), ';')) {
    auto [key, value] = part.split('=');
    key = key.trim();
    bool isNumber = key == "neutral" || key == "absent";
    if (parts.contains(key) ||
        !(isNumber || key == "product" || key == "reduce"))
      return fail("expected product, reduce, neutral or absent, each once, "
                  "and not '",
                  key.str(), "'");
    SD_ASSIGN(parts[key], Formula::parse(value, type));
    if (isNumber && parts[key].kind != Formula::Constant)
      return fail(key.str(), " must be a number");
  }
  Semiring ring{type, parts["product"], parts["reduce"]};
  if (!text.contains("product"))
    return fail("it has no product");
  SD_TRY(completeSemiring(ring, parts.contains("neutral")
                                    ? std::optional(parts["neutral"].constant)
                                    : std::nullopt));
  if (parts.contains("absent"))
    SD_TRY(ring.setAbsent(parts["absent"].constant));
  return ring;
}

Result<Semiring> Semiring::parse(std::string_view text, NumberType type) {
  Result<Semiring> ring = parseParts(text.empty() ? "plus-times" : text, type);
  if (!ring)
    return fail("the semiring '", text.empty() ? "plus-times" : text,
                "' is not one for ", nameOf(type.numbers, type.type), ": ",
                ring.message());
  return ring;
}

Result<Semiring> Semiring::of(const Algebra &algebra, ElementType type) {
  SD_ASSIGN(Semiring ring, parse(algebra.text, {algebra.numbers, type}));
  if (ring.algebra() != algebra)
    return fail("the semiring '", algebra.text,
                "' is not in its usual spelling");
  return ring;
}

/// The largest parts that do not depend on the result so far.
static void collectTerms(const Formula &formula, std::vector<Formula> &terms) {
  if (formula.contains(Formula::Left))
    for (const Formula &own : formula.operands)
      collectTerms(own, terms);
  else if (!llvm::is_contained(terms, formula))
    terms.push_back(formula);
}

Result<Semiring> Semiring::split(const Formula &update, NumberType type,
                                 std::optional<double> neutral) {
  using enum Formula::Kind;
  if (!update.contains(Left))
    return fail("its body does not read the result so far");
  if (update.kind == Sub && update.operands[0].kind == Left) {
    const Formula &term = update.operands[1];
    Formula negated = type.isReal() ? Formula::make(type, Neg, {term})
                                    : Formula::make(type, Sub, {{}, term});
    return split(Formula::make(type, Add, {{Left}, negated}), type, neutral);
  }
  std::vector<Formula> terms;
  collectTerms(update, terms);
  auto varies = [](const Formula &own) { return own.kind != Constant; };
  Result<Semiring> found =
      fail("its body does not reduce one term into the result");
  if (llvm::count_if(terms, varies) > 1)
    return found;
  // Of several constants, any may be the term.
  for (const Formula &term : terms)
    if (!found && (varies(term) || llvm::none_of(terms, varies))) {
      Semiring ring{type, term, update.replace(type, term, {Right})};
      Status status = completeSemiring(ring, neutral);
      found = status ? Result<Semiring>(ring) : status.failure();
    }
  return found;
}

Algebra Semiring::algebra() const {
  std::string ofProduct = product.print(), ofReduction = reduction.print();
  std::string text = "product = " + ofProduct + "; reduce = " + ofReduction;
  if (!reducesBy())
    text += "; neutral = " + Formula::of(neutral).print();
  if (absent)
    text += "; absent = " + Formula::of(*absent).print();
  for (auto [reduces, named] : kNamedReductions)
    for (auto [multiplies, term] : kNamedProducts)
      if (reducesBy() && !absent && ofReduction == named && ofProduct == term)
        text = concat(reduces, "-", multiplies);
  return {isReal() && text == "plus-times" ? "" : text, numbers, bool(absent)};
}
