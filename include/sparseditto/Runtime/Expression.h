//===- Expression.h - Integer expressions in plans --------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_EXPRESSION_H
#define SPARSEDITTO_RUNTIME_EXPRESSION_H

#include "sparseditto/Support/Result.h"

#include <cstdint>
#include <functional>
#include <vector>

namespace sparseditto {

/// An expression over 64-bit integers with names, parentheses and C's
/// `* / % + - < <= > >= == !=`.
class Expression {
public:
  /// Gives the variable that a name stands for, or null. The variable must
  /// outlive the expression.
  using Resolver = std::function<const int64_t *(std::string_view)>;

  static Result<Expression> parse(std::string_view text,
                                  const Resolver &resolve);

  /// Fails on overflow and on division by zero.
  Result<int64_t> evaluate() const;
  const std::string &text() const { return source; }

private:
  class Parser;
  struct Instruction {
    /// Puts an operator's result into `a`, and returns whether that is defined.
    /// Null for a constant or a variable.
    bool (*apply)(int64_t &a, int64_t b) = nullptr;
    int64_t constant = 0;
    const int64_t *variable = nullptr;
  };
  std::string source;
  /// In postfix order.
  std::vector<Instruction> program;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_EXPRESSION_H
