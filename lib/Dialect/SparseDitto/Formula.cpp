//===- Formula.cpp - Formulas as text and as values -----------------------===//

#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

using namespace sparseditto;

/// By Formula::Kind.
static constexpr llvm::StringLiteral kFormulaNames[] = {
    "",    "",    "",       "",       "",     "neg",  "abs", "add",   "mul",
    "min", "max", "minnum", "maxnum", "minu", "maxu", "and", "or",    "xor",
    "eq",  "sub", "div",    "lt",     "le",   "ltu",  "leu", "select"};
static_assert(std::size(kFormulaNames) == Formula::Select + 1);

static size_t arityOf(Formula::Kind kind) {
  return kind < Formula::Neg      ? 0
         : kind < Formula::Add    ? 1
         : kind < Formula::Select ? 2
                                  : 3;
}

static bool takesKind(NumberType type, Formula::Kind kind) {
  using enum Formula::Kind;
  if (llvm::is_contained({Neg, Abs, Div, MinNum, MaxNum}, kind))
    return type.isReal();
  if (llvm::is_contained({MinU, MaxU, LtU, LeU}, kind))
    return !type.isReal();
  return type.numbers != Numbers::I1 ||
         !llvm::is_contained({Add, Sub, Mul, Min, Max, Lt, Le}, kind);
}

double NumberType::fit(double value) const {
  if (isReal())
    return type == ElementType::F32 ? float(value) : value;
  return numbers == Numbers::I1 ? value != 0 : int32_t(int64_t(value));
}

static double applyKind(NumberType type, Formula::Kind kind, double a,
                        double b) {
  auto word = [&](double value) {
    return type.isReal() ? uint32_t(value != 0) : uint32_t(int64_t(value));
  };
  switch (kind) {
    using enum Formula::Kind;
  case Neg:
    return -a;
  case Abs:
    return std::abs(a);
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return type.isReal() ? a * b : word(a) * word(b);
  case Div:
    return a / b;
  case Min:
    return std::isunordered(a, b) ? NAN : std::min(a, b);
  case Max:
    return std::isunordered(a, b) ? NAN : std::max(a, b);
  case MinNum:
    return std::fmin(a, b);
  case MaxNum:
    return std::fmax(a, b);
  case MinU:
    return std::min(word(a), word(b));
  case MaxU:
    return std::max(word(a), word(b));
  case And:
    return word(a) & word(b);
  case Or:
    return word(a) | word(b);
  case Xor:
    return word(a) ^ word(b);
  case Eq:
    return a == b;
  case Lt:
    return a < b;
  case Le:
    return a <= b;
  case LtU:
    return word(a) < word(b);
  case LeU:
    return word(a) <= word(b);
  default:
    llvm_unreachable("not an operation on numbers");
  }
}

Formula Formula::make(NumberType type, Kind kind,
                      std::vector<Formula> operands) {
  auto isConstant = [](const Formula &own) { return own.kind == Constant; };
  if (kind == Select && isConstant(operands[0]))
    return operands[operands[0].constant != 0 ? 1 : 2];
  if (kind == Select && operands[1] == operands[2])
    return operands[1];
  if (!operands.empty() && llvm::all_of(operands, isConstant))
    return of(type.fit(applyKind(type, kind, operands.front().constant,
                                 operands.back().constant)));
  if (kind >= Add && kind <= Eq && operands[1].print() < operands[0].print())
    std::swap(operands[0], operands[1]);
  // A constant's text comes first.
  if (kind == And && type.numbers == Numbers::I1 && operands[0] == of(1))
    return operands[1];
  return {kind, std::move(operands)};
}

double Formula::evaluate(const std::array<double, 4> &leaves) const {
  if (operands.empty())
    return kind == Constant ? constant : leaves[kind - Entry];
  double first = operands[0].evaluate(leaves);
  if (kind == Select)
    return operands[first != 0 ? 1 : 2].evaluate(leaves);
  return applyKind({}, kind, first,
                   operands.size() > 1 ? operands[1].evaluate(leaves) : 0);
}

std::string Formula::print(std::string_view leaves) const {
  if (!operands.empty()) {
    auto printOne = [&](const Formula &own) { return own.print(leaves); };
    return concat(kFormulaNames[kind].str(), "(",
                  llvm::join(llvm::map_range(operands, printOne), ", "), ")");
  }
  if (kind != Constant)
    return {leaves[kind - Entry]};
  char text[32];
  return {text, std::to_chars(text, std::end(text),
                              std::isnan(constant) ? double(NAN) : constant)
                    .ptr};
}

/// `room` counts down the nodes.
static Result<Formula> takeFormula(llvm::StringRef &rest, NumberType type,
                                   std::string_view leaves, int &room) {
  if (--room < 0)
    return fail("it has more than ", kLargestFormula, " parts");
  llvm::StringRef word = rest.take_front(rest.find_first_of("(),"));
  rest = rest.drop_front(word.size());
  word = word.trim();
  double value = 0;
  if (auto [end, error] = std::from_chars(word.begin(), word.end(), value);
      end == word.end() && error == std::errc()) {
    bool isWord = value >= INT32_MIN && value <= INT32_MAX;
    if (type.isReal() ? std::isinf(type.fit(value)) != std::isinf(value)
                      : !isWord || type.fit(value) != value)
      return fail(word.str(), " is no ", nameOf(type.numbers, type.type));
    return Formula::of(type.fit(value));
  }
  const auto *found = llvm::find(kFormulaNames, word);
  auto kind = Formula::Kind(found - kFormulaNames);
  if (size_t leaf = leaves.find(word); word.size() == 1 && leaf != leaves.npos)
    kind = Formula::Kind(Formula::Entry + leaf);
  else if (word.empty() || found == std::end(kFormulaNames))
    return fail("'", word.str(), "' is no number, variable or operation");
  if (!takesKind(type, kind))
    return fail(word.str(), " takes no ", nameOf(type.numbers, type.type));
  std::vector<Formula> operands;
  while (rest.consume_front(operands.empty() ? "(" : ",")) {
    SD_ASSIGN(Formula operand, takeFormula(rest, type, leaves, room));
    operands.push_back(std::move(operand));
    rest = rest.ltrim();
  }
  if (operands.size() != arityOf(kind))
    return fail(word.str(), " takes ", arityOf(kind), " operands");
  if (!operands.empty() && !rest.consume_front(")"))
    return fail("')' is missing after the operands of ", word.str());
  return Formula::make(type, kind, std::move(operands));
}

Result<Formula> Formula::parse(std::string_view text, NumberType type,
                               std::string_view leaves) {
  llvm::StringRef rest = text;
  int room = kLargestFormula;
  SD_ASSIGN(Formula formula, takeFormula(rest, type, leaves, room));
  if (!rest.trim().empty())
    return fail("'", rest.trim().str(), "' follows a formula");
  return formula;
}

bool Formula::contains(Kind leaf) const {
  return kind == leaf || llvm::any_of(operands, [&](const Formula &own) {
           return own.contains(leaf);
         });
}

int Formula::size() const {
  int count = 1;
  for (const Formula &own : operands)
    count += own.size();
  return count;
}

Formula Formula::replace(NumberType type, const Formula &from,
                         const Formula &to, bool isImplicit) const {
  if (*this == from)
    return to;
  if (operands.empty())
    return *this;
  std::vector<Formula> replaced;
  for (const Formula &own : operands) {
    const Formula &made =
        replaced.emplace_back(own.replace(type, from, to, isImplicit));
    bool absorbs = kind == Mul || kind == And || kind == MinU;
    if (isImplicit && absorbs && made.kind == Constant && made.constant == 0)
      return to;
  }
  return make(type, kind, std::move(replaced));
}

bool Formula::operator==(const Formula &other) const {
  bool isSame = std::isnan(constant) ? std::isnan(other.constant)
                                     : constant == other.constant &&
                                           std::signbit(constant) ==
                                               std::signbit(other.constant);
  return isSame && kind == other.kind && operands == other.operands;
}
