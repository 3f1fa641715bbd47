//===- KernelAlgebra.cpp - Computing in a kernel's algebra ----------------===//

#include "sparseditto/Codegen/KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace sparseditto;

template <typename Op, typename T>
static T applyOp(T a, T b) {
  return {{a.k, a.k->template create<Op>(a.value, b.value)}};
}

static Real truthOf(Bool condition) {
  KernelBuilder &k = *condition.k;
  return select(condition, k.number(1), k.number(0));
}

static Real applyToReals(Formula::Kind kind, Real a, Real b) {
  auto holds = [](Real value) { return value != value.k->real(0); };
  switch (kind) {
    using enum Formula::Kind;
  case Neg:
    return -a;
  case Abs:
    return abs(a);
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Div:
    return a / b;
  case Min:
    return min(a, b);
  case Max:
    return max(a, b);
  case MinNum:
    return applyOp<LLVM::MinNumOp>(a, b);
  case MaxNum:
    return applyOp<LLVM::MaxNumOp>(a, b);
  case And:
    return truthOf(holds(a) & holds(b));
  case Or:
    return truthOf(holds(a) | holds(b));
  case Xor:
    return truthOf(applyOp<arith::XOrIOp>(holds(a), holds(b)));
  case Eq:
    return truthOf(a == b);
  case Lt:
    return truthOf((a <= b) & (a != b));
  case Le:
    return truthOf(a <= b);
  default:
    llvm_unreachable("not an operation on reals");
  }
}

static Real applyToIntegers(Formula::Kind kind, Int a, Int b) {
  switch (kind) {
    using enum Formula::Kind;
  case Add:
    return fromBits(a + b);
  case Sub:
    return fromBits(a - b);
  case Mul:
    return fromBits(a * b);
  case Min:
    return fromBits(min(a, b));
  case Max:
    return fromBits(max(a, b));
  case MinU:
    return fromBits(applyOp<arith::MinUIOp>(a, b));
  case MaxU:
    return fromBits(applyOp<arith::MaxUIOp>(a, b));
  case And:
    return fromBits(a & b);
  case Or:
    return fromBits(a | b);
  case Xor:
    return fromBits(a ^ b);
  case Eq:
    return truthOf(a == b);
  case Lt:
    return truthOf(a < b);
  case Le:
    return truthOf(a <= b);
  case LtU:
    return truthOf(widen(a) < widen(b));
  case LeU:
    return truthOf(widen(a) <= widen(b));
  default:
    llvm_unreachable("not an operation on integers");
  }
}

Real KernelBuilder::evaluate(const Formula &formula, ArrayRef<Real> leaves) {
  if (formula.kind == Formula::Constant)
    return number(formula.constant);
  if (formula.operands.empty())
    return leaves[formula.kind - Formula::Entry];
  Reals own;
  for (const Formula &operand : formula.operands)
    own.push_back(evaluate(operand, leaves));
  bool isReal = !algebra || algebra->isReal();
  if (formula.kind == Formula::Select)
    return select(isReal ? own[0] != real(0) : bitsOf(own[0]) != 0, own[1],
                  own[2]);
  return isReal ? applyToReals(formula.kind, own.front(), own.back())
                : applyToIntegers(formula.kind, bitsOf(own[0]), bitsOf(own[1]));
}

Real KernelBuilder::number(double value) {
  return !algebra || algebra->isReal() ? real(value)
                                       : fromBits(integer(int64_t(value)));
}

Real KernelBuilder::normalize(Real given) {
  if (!algebra || algebra->numbers != Numbers::I1)
    return given;
  return fromBits(applyOp<arith::MinUIOp>(bitsOf(given), integer(1)));
}

Real KernelBuilder::product(Real entry, Real operand) {
  if (!algebra)
    return entry * convert(operand, type);
  return evaluate(algebra->product, {normalize(entry), normalize(operand)});
}

Real KernelBuilder::combine(Real left, Real right) {
  return algebra ? evaluate(algebra->reduction, {{}, {}, left, right})
                 : left + right;
}

Real KernelBuilder::hole() {
  if (!algebra)
    return real(-0.0);
  // A NaN of its own, since the sign of a zero may matter.
  if (algebra->numbers != Numbers::I32)
    return fromBits(integer(-2, 8 * sizeOf(type)));
  if (!loadedHole.exists()) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(entry);
    loadedHole = reals("hole").load({Access::Constant});
  }
  return loadedHole;
}

Real KernelBuilder::withoutHole(Real value) {
  if (algebra && !algebra->isReal())
    return normalize(value);
  return select(isEntry(value), value, real(algebra ? NAN : 0));
}
