//===- Syntax.cpp - A kernel on its way to CUDA C++ -----------------------===//

#include "Syntax.h"

#include "llvm/Support/MathExtras.h"

using namespace sparseditto;
using namespace sparseditto::syntax;

int CType::bytes() const {
  constexpr int kBytes[] = {1, 1, 1, 2, 4, 8, 4, 8, 2, 2};
  return kBytes[kind];
}

const char *CType::name() const {
  const char *names[] = {"char", "bool",  "u8",     "u16", "int",
                         "i64",  "float", "double", "f16", "bf16"};
  return names[kind];
}

void Statement::visit(llvm::function_ref<void(Statement &)> use) {
  use(*this);
  for (Statement &nested : llvm::concat<Statement>(body, otherwise))
    nested.visit(use);
}

void Statement::visitExprs(llvm::function_ref<void(Expr &)> use) {
  visit([&](Statement &own) {
    for (Expr &part : own.parts)
      part.visit(use);
  });
}

Counts syntax::countUses(llvm::MutableArrayRef<Statement> statements) {
  Counts counts;
  for (Statement &statement : statements)
    statement.visitExprs([&](Expr &expr) {
      if (expr.symbol)
        ++counts[expr.symbol];
    });
  return counts;
}

static std::optional<uint64_t> compute(llvm::StringRef sign, int64_t a,
                                       int64_t b, unsigned bits) {
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(bits), x = a & mask,
           y = b & mask;
  if ((sign == "/" || sign == "%") && y)
    return sign == "/" ? x / y : x % y;
  if ((sign == "<<" || sign == ">>") && y < bits)
    return sign == "<<" ? x << y : x >> y;
  const std::pair<llvm::StringRef, uint64_t> results[] = {
      {"+", x + y}, {"-", x - y},   {"*", x * y},   {"&", x & y},
      {"|", x | y}, {"^", x ^ y},   {"<", a < b},   {"<=", a <= b},
      {">", a > b}, {">=", a >= b}, {"==", a == b}, {"!=", a != b}};
  for (auto [own, result] : results)
    if (own == sign)
      return result;
  return std::nullopt;
}

static bool isAmong(llvm::StringRef text,
                    std::initializer_list<llvm::StringRef> choices) {
  return llvm::is_contained(choices, text);
}

void syntax::fold(Expr &expr) {
  std::vector<Expr> &own = expr.operands;
  auto become = [&](Expr other) { expr = std::move(other); };
  auto constant = [&](uint64_t value) {
    become(
        Expr::of(expr.type.kind == CType::Int ? int32_t(value) : int64_t(value),
                 expr.type));
  };
  if (expr.kind == Expr::Advance && own[1].is(0))
    return become(own[0]);
  if (expr.kind == Expr::Call && own.size() == 1 &&
      own[0].kind == Expr::Integer && isAmong(expr.text, {"wide", "int"}))
    return constant(uint32_t(own[0].number));
  if (expr.kind == Expr::Call && expr.text == "int" && own[0].text == "wide" &&
      own[0].operands[0].type == expr.type)
    return become(own[0].operands[0]);
  if (expr.kind != Expr::Operator)
    return;
  const std::string &sign = expr.text;
  if (own.size() == 3 && own[0].kind == Expr::Integer)
    return become(own[own[0].number ? 1 : 2]);
  if (sign == "!" && own[0].kind == Expr::Integer)
    return constant(!own[0].number);
  if (sign == "!" && isAmong(own[0].text, {"==", "!="})) {
    own[0].text = own[0].text == "==" ? "!=" : "==";
    return become(own[0]);
  }
  if (own.size() != 2)
    return;
  if (own[0].kind == Expr::Integer && own[1].kind == Expr::Integer)
    if (auto value = compute(sign, own[0].number, own[1].number,
                             8 * own[0].type.bytes()))
      return constant(*value);
  if (own[0].kind == Expr::Integer &&
      isAmong(sign, {"+", "*", "&&", "||", "|"}))
    std::swap(own[0], own[1]);
  if ((own[1].is(0) && isAmong(sign, {"+", "-", "|", "^", "<<", ">>", "||"})) ||
      (own[1].is(1) && isAmong(sign, {"*", "/", "&&"})))
    return become(own[0]);
  if ((own[1].is(0) && isAmong(sign, {"*", "&", "&&"})) ||
      (own[1].is(1) && sign == "%"))
    return constant(0);
}
