//===- Syntax.h - A kernel on its way to CUDA C++ ---------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_CODEGEN_CUDA_SYNTAX_H
#define SPARSEDITTO_LIB_CODEGEN_CUDA_SYNTAX_H

#include "sparseditto/Runtime/Plan.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <deque>

namespace sparseditto::syntax {

struct CType {
  enum Kind : uint8_t {
    Void,
    Bool,
    U8,
    U16,
    Int,
    Long,
    Float,
    Double,
    F16,
    BF16
  };

  bool isReal() const {
    return !isPointer && (kind == Float || kind == Double);
  }
  int bytes() const;
  /// Without the star.
  const char *name() const;
  bool operator==(const CType &) const = default;

  Kind kind = Void;
  bool isPointer = false;
};

struct Symbol {
  /// That of a parameter. Any other gets a number after it.
  std::string name;
  CType type;
  /// Unless it is 0, the symbol is a Vec of so many.
  int items = 0;
  /// If it is an array.
  std::vector<int> extents;
  bool isGiven = false;
  /// Whether it is an address in global memory that the kernel computes.
  bool isGlobal = false;
};

/// A given symbol that the printer defines.
constexpr const char *kLane = "lane";

struct Expr {
  enum Kind : uint8_t {
    /// A symbol, with any subscripts.
    Name,
    Integer,
    /// Any other constant, in `text`.
    Literal,
    /// Of C, in `text`. Division and right shifts are unsigned, and comparisons
    /// signed.
    Operator,
    /// The address `operands[0]`, moved on by `operands[1]` bytes.
    Advance,
    Call,
    /// A call that must stay where it is.
    Effect
  };

  static Expr naming(Symbol *symbol, std::vector<Expr> subscripts = {}) {
    return {Name, symbol->type, "", std::move(subscripts), symbol};
  }
  static Expr of(int64_t number, CType type = {CType::Int}) {
    return {Integer, type, "", {}, nullptr, number};
  }
  static Expr of(const char *sign, Expr left, Expr right) {
    CType type = left.type;
    return {Operator, type, sign, {std::move(left), std::move(right)}};
  }
  bool is(int64_t value) const { return kind == Integer && number == value; }
  bool isScalar() const { return kind == Name && operands.empty(); }
  /// Operands come first.
  void visit(llvm::function_ref<void(Expr &)> use) {
    for (Expr &operand : operands)
      operand.visit(use);
    use(*this);
  }

  Kind kind;
  CType type;
  std::string text;
  std::vector<Expr> operands;
  Symbol *symbol = nullptr;
  /// Of an Integer. For an Effect, the first operands that it changes. For an
  /// Operator, 1 if it may overflow.
  int64_t number = 0;
};

struct Statement;
using Body = std::vector<Statement>;

/// Nothing is declared: a symbol belongs to the innermost body that has all of
/// its uses.
struct Statement {
  enum Kind : uint8_t {
    /// `parts` has the target and the value.
    Assign,
    /// An Effect.
    Do,
    /// The condition.
    If,
    /// The counter, its start, its end and its step.
    For,
    /// The same, for one that was unrolled.
    Unrolled,
    /// It ends at a Continue whose condition is false.
    Loop,
    Continue
  };

  /// With all that is nested in it.
  void visit(llvm::function_ref<void(Statement &)> use);
  void visitExprs(llvm::function_ref<void(Expr &)> use);

  Kind kind;
  std::vector<Expr> parts;
  Body body, otherwise;
};

struct Function {
  Symbol *add(Symbol symbol) {
    return &symbols.emplace_back(std::move(symbol));
  }

  std::deque<Symbol> symbols;
  /// One for each argument of its launch. Null for one that it does not need.
  std::vector<Symbol *> parameters;
  /// Null if it uses none.
  Symbol *sharedMemory = nullptr;
  int sharedAlignment = 16, block = 0, occupancy = 0;
  /// A Loop that only holds the body.
  Statement root{Statement::Loop};
};

using Counts = llvm::DenseMap<Symbol *, int>;
Counts countUses(llvm::MutableArrayRef<Statement> statements);

/// An assignment for each op. Arguments that are among `constants` are
/// replaced.
Result<std::unique_ptr<Function>>
readKernel(const Kernel &kernel, llvm::ArrayRef<std::string> arguments,
           const std::map<std::string, int64_t> &constants, int sm);

/// Drops what is unused, updates sums in place and joins expressions. Copies of
/// unrolled code stay alike.
void condense(Function &function);
/// Turns such copies into loops.
void reroll(Function &function);
/// Folds constants, and removes the names and parameters that are pointless
/// then.
void simplify(Function &function);
/// The same for one node, whose operands are done.
void fold(Expr &expr);

std::string print(Function &function, const std::string &name);

} // namespace sparseditto::syntax

#endif // SPARSEDITTO_LIB_CODEGEN_CUDA_SYNTAX_H
