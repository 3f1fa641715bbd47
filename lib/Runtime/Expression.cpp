//===- Expression.cpp - Integer expressions in plans ----------------------===//

#include "sparseditto/Runtime/Expression.h"

#include <algorithm>
#include <cctype>
#include <charconv>

using namespace sparseditto;

/// Bounds the length of an expression, and with it the depth of the parser's
/// recursion and of the evaluation stack.
static constexpr size_t kMaxTokens = 128;

enum class Expression::Code : uint8_t {
  Constant,
  Variable,
  Equal,
  NotEqual,
  LessEqual,
  GreaterEqual,
  Less,
  Greater,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
};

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
      return fail("it is too long");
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
      program.push_back({Code::Constant, constant});
    else if (const int64_t *variable = resolve(word))
      program.push_back({Code::Variable, 0, variable});
    else
      return fail("expected a number or a known name, not '", word, "'");
    return ok();
  }

  Status parseOperators(int weakest) {
    static constexpr struct {
      std::string_view token;
      Code code;
      int strength;
    } operators[] = {{"==", Code::Equal, 0},     {"!=", Code::NotEqual, 0},
                     {"<=", Code::LessEqual, 1}, {">=", Code::GreaterEqual, 1},
                     {"<", Code::Less, 1},       {">", Code::Greater, 1},
                     {"+", Code::Add, 2},        {"-", Code::Subtract, 2},
                     {"*", Code::Multiply, 3},   {"/", Code::Divide, 3},
                     {"%", Code::Remainder, 3}};
    SD_TRY(parseOperand());
    while (true) {
      // Always from the top of the table, so that "<=" is not taken for "<".
      const auto *next = std::ranges::find_if(operators, [&](auto &entry) {
        return entry.strength >= weakest && take(entry.token);
      });
      if (next == std::end(operators))
        return ok();
      SD_TRY(parseOperators(next->strength + 1));
      program.push_back({next->code});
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
  for (const Instruction &instruction : program) {
    if (instruction.code <= Code::Variable) {
      stack[size++] =
          instruction.variable ? *instruction.variable : instruction.constant;
      continue;
    }
    int64_t b = stack[--size], &a = stack[size - 1];
    bool undefined = false;
    switch (instruction.code) {
    case Code::Equal:
    case Code::NotEqual:
      a = (a == b) == (instruction.code == Code::Equal);
      break;
    case Code::Less:
    case Code::GreaterEqual:
      a = (a < b) == (instruction.code == Code::Less);
      break;
    case Code::Greater:
    case Code::LessEqual:
      a = (a > b) == (instruction.code == Code::Greater);
      break;
    case Code::Add:
      undefined = __builtin_add_overflow(a, b, &a);
      break;
    case Code::Subtract:
      undefined = __builtin_sub_overflow(a, b, &a);
      break;
    case Code::Multiply:
      undefined = __builtin_mul_overflow(a, b, &a);
      break;
    default:
      undefined = b == 0 || (b == -1 && a == INT64_MIN);
      if (!undefined)
        a = instruction.code == Code::Divide ? a / b : a % b;
    }
    if (undefined)
      return fail("'", source, "' overflows or divides by zero");
  }
  return stack[0];
}
