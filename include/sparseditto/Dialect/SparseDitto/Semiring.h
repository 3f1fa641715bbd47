//===- Semiring.h - The algebra of a product --------------------*- C++ -*-===//
//
// A region of arith ops, a name such as "min-plus" and the text in a plan all
// stand for a Semiring. It need not be distributive.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_SEMIRING_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_SEMIRING_H

#include "sparseditto/Runtime/DenseForm.h"

#include <array>

namespace mlir {
class Block;
class Type;
} // namespace mlir

namespace sparseditto {

/// A type that a product computes in.
struct NumberType {
  Numbers numbers = Numbers::Real;
  /// F32 or F64, and F32 for integers.
  ElementType type = ElementType::F32;

  /// Nothing for any type but f32, f64, i32 and i1.
  static std::optional<NumberType> of(mlir::Type type);
  bool isReal() const { return numbers == Numbers::Real; }
  /// Rounds or wraps as an operation does.
  double fit(double value) const;
};

/// All values of a formula have one NumberType. A comparison gives 1 or 0, and
/// a condition holds unless it is 0.
struct Formula {
  /// The leaves come first. On reals And, Or and Xor take conditions. Min and
  /// Max keep a NaN, and MinNum and MaxNum drop it. U stands for unsigned.
  enum Kind : uint8_t {
    Constant,
    Entry,
    Operand,
    Left,
    Right,
    Neg,
    Abs,
    Add,
    Mul,
    Min,
    Max,
    MinNum,
    MaxNum,
    MinU,
    MaxU,
    And,
    Or,
    Xor,
    Eq,
    Sub,
    Div,
    Lt,
    Le,
    LtU,
    LeU,
    Select
  };

  Kind kind = Constant;
  std::vector<Formula> operands;
  double constant = 0;

  static Formula of(double value) { return {Constant, {}, value}; }
  /// Folds constants, and orders the operands where that changes nothing.
  static Formula make(NumberType type, Kind kind,
                      std::vector<Formula> operands);
  /// A letter for each leaf from Entry to Right.
  static constexpr std::string_view kLeafNames = "axpq";
  static Result<Formula> parse(std::string_view text, NumberType type,
                               std::string_view leaves = kLeafNames);
  std::string print(std::string_view leaves = kLeafNames) const;
  /// In f64, for these values of those leaves.
  double evaluate(const std::array<double, 4> &leaves) const;

  bool contains(Kind leaf) const;
  int size() const;
  /// With `isImplicit`, `to` is a zero that is not stored. Its product with
  /// anything is zero, also with an infinity.
  Formula replace(NumberType type, const Formula &from, const Formula &to,
                  bool isImplicit = false) const;
  bool operator==(const Formula &other) const;
};

/// The most nodes of a formula.
constexpr int kLargestFormula = 200;

struct Semiring : NumberType {
  /// Of Entry and Operand, and of Left and Right.
  Formula product, reduction;
  double neutral = 0;
  /// The term of a place without an entry, which reduced with itself is itself.
  std::optional<double> absent;

  /// A name, or `product = F; reduce = F; neutral = N; absent = N`. The last
  /// two are optional, and the empty text is plus-times.
  static Result<Semiring> parse(std::string_view text, NumberType type);
  static Result<Semiring> of(const Algebra &algebra, ElementType type);
  /// Takes apart a formula of Entry, Operand and Left, which is the result so
  /// far. Only a reduction that is no single known operation needs `neutral`.
  static Result<Semiring> split(const Formula &update, NumberType type,
                                std::optional<double> neutral);
  /// Leaves `absent` empty if the term changes no result.
  Status setAbsent(double term);

  /// The reduction's Kind if it is a single operation, and else Constant.
  Formula::Kind reducesBy() const;
  Algebra algebra() const;
};

/// What a block of arith ops yields. Its arguments are the entry, the operand
/// and the result so far, whose type is `type`.
Result<Formula> readUpdate(mlir::Block &block, NumberType type);

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_SEMIRING_H
