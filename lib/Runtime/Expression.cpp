//===- Expression.cpp - Integer expressions in plans ----------------------===//

#include "sparseditto/Runtime/Expression.h"

#include <algorithm>
#include <cctype>
#include <charconv>

using namespace sparseditto;

/// Bounds the length of an expression, and with it the depth of the parser's
/// recursion and of the evaluation stack.
static constexpr size_t kMaxTokens = 128;

template <typename Relation>
static bool compare(int64_t &a, int64_t b) {
  a = Relation()(a, b);
  return true;
}

template <typename Division>
static bool divide(int64_t &a, int64_t b) {
  if (b == 0 || (b == -1 && a == INT64_MIN))
    return false;
  a = Division()(a, b);
  return true;
}

static constexpr struct {
  std::string_view token;
  int strength;
  bool (*apply)(int64_t &a, int64_t b);
} kOperators[] = {
    {"==", 0, compare<std::equal_to<>>},
    {"!=", 0, compare<std::not_equal_to<>>},
    {"<=", 1, compare<std::less_equal<>>},
    {">=", 1, compare<std::greater_equal<>>},
    {"<", 1, compare<std::less<>>},
    {">", 1, compare<std::greater<>>},
    {"+", 2, [](auto &a, auto b) { return !__builtin_add_overflow(a, b, &a); }},
    {"-", 2, [](auto &a, auto b) { return !__builtin_sub_overflow(a, b, &a); }},
    {"*", 3, [](auto &a, auto b) { return !__builtin_mul_overflow(a, b, &a); }},
    {"/", 3, divide<std::divides<>>},
    {"%", 3, divide<std::modulus<>>}};

class Expression::Parser {
public:
  Parser(Expression &result, const Resolver &resolve)
      : rest(result.source), program(result.program), resolve(resolve) {}

  Status parseAll() {
    SD_TRY(parseOperators(0));
    return rest.empty() ? ok() : fail("unexpected '", rest, "'");
  }

private:
  bool take(std::string_view token) {
    while (rest.starts_with(' '))
      rest.remove_prefix(1);
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    ++tokens;
    return true;
  }

  Status parseOperand() {
    if (++tokens > kMaxTokens)
      return fail("it is too long, with over ", kMaxTokens,
                  " numbers, names and signs");
    if (take("(")) {
      SD_TRY(parseOperators(0));
      return take(")") ? ok() : fail("expected ')'");
    }
    size_t length = 0;
    while (length < rest.size() && (std::isalnum(uint8_t(rest[length])) ||
                                    rest[length] == '.' || rest[length] == '_'))
      ++length;
    std::string_view word = rest.substr(0, length);
    rest.remove_prefix(length);
    int64_t constant;
    auto [end, error] = std::from_chars(word.begin(), word.end(), constant);
    if (error == std::errc() && end == word.end())
      program.push_back({.constant = constant});
    else if (const int64_t *variable = resolve(word))
      program.push_back({.variable = variable});
    else
      return fail("expected a number or a known name, not '", word, "'");
    return ok();
  }

  Status parseOperators(int weakest) {
    SD_TRY(parseOperand());
    while (true) {
      // Always from the top of the table, so that "<=" is not taken for "<".
      const auto *next = std::ranges::find_if(kOperators, [&](auto &entry) {
        return entry.strength >= weakest && take(entry.token);
      });
      if (next == std::end(kOperators))
        return ok();
      SD_TRY(parseOperators(next->strength + 1));
      program.push_back({next->apply});
    }
  }

  std::string_view rest;
  std::vector<Instruction> &program;
  const Resolver &resolve;
  size_t tokens = 0;
};

Result<Expression> Expression::parse(std::string_view text,
                                     const Resolver &resolve) {
  Expression result;
  result.source = text;
  if (Status status = Parser(result, resolve).parseAll(); !status)
    return fail("bad expression '", text, "': ", status.message());
  return result;
}

Result<int64_t> Expression::evaluate() const {
  int64_t stack[kMaxTokens];
  size_t size = 0;
  for (const auto &[apply, constant, variable] : program) {
    if (!apply)
      stack[size++] = variable ? *variable : constant;
    else if (int64_t b = stack[--size]; !apply(stack[size - 1], b))
      return fail("'", source, "' overflows or divides by zero");
  }
  return stack[0];
}
