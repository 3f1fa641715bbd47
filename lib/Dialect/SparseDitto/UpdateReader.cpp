//===- UpdateReader.cpp - From arith ops to a formula ---------------------===//

#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace sparseditto;

namespace {

class UpdateReader {
public:
  UpdateReader(Block &block, NumberType type)
      : block(block), type(type), own(block.getArgument(2).getType()) {}
  Result<Formula> read(Value value);

private:
  using Operands = std::vector<Formula>;
  using enum Formula::Kind;

  /// Whether `op` gives the entry as the runtime converts it.
  bool convertsEntry(Operation *op) const;
  Result<Formula> readOp(Operation *op);
  Formula compare(arith::CmpFOp op, const Operands &operands) const;
  Formula compare(arith::CmpIOp op, const Operands &operands) const;
  Formula make(Formula::Kind kind, Operands operands) const {
    return Formula::make(type, kind, std::move(operands));
  }
  Formula negate(const Formula &condition) const {
    return make(Xor, {Formula::of(1), condition});
  }

  Block &block;
  NumberType type;
  Type own;
  int room = kLargestFormula;
};

} // namespace

bool UpdateReader::convertsEntry(Operation *op) const {
  if (op->getNumOperands() == 0 || op->getOperand(0) != block.getArgument(0) ||
      op->getResult(0).getType() != own ||
      block.getArgument(0).getType() == own)
    return false;
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return test.getPredicate() == arith::CmpFPredicate::UNE &&
           matchPattern(test.getRhs(), m_AnyZeroFloat());
  if (auto test = dyn_cast<arith::CmpIOp>(op))
    return test.getPredicate() == arith::CmpIPredicate::ne &&
           matchPattern(test.getRhs(), m_Zero());
  return isa<arith::ExtFOp>(op) || (isa<arith::SIToFPOp>(op) &&
                                    op->getOperand(0).getType().isInteger(32));
}

Formula UpdateReader::compare(arith::CmpFOp op,
                              const Operands &operands) const {
  // The bits of a predicate say whether it holds for these outcomes.
  constexpr int kEqual = 1, kGreater = 2, kLess = 4, kUnordered = 8;
  int outcomes = int(op.getPredicate());
  // Here the dialect departs from that: it has UNO after the unordered ones.
  if (outcomes >= int(arith::CmpFPredicate::UEQ) &&
      outcomes <= int(arith::CmpFPredicate::UNO))
    outcomes = op.getPredicate() == arith::CmpFPredicate::UNO ? kUnordered
                                                              : outcomes + 1;
  bool isNegated = outcomes & kUnordered;
  if (isNegated)
    outcomes ^= 15;
  Operands reversed = {operands[1], operands[0]};
  Formula::Kind order = outcomes & kEqual ? Le : Lt;
  Formula result = Formula::of(0);
  if ((outcomes & kLess) && (outcomes & kGreater))
    result = make(Or, {make(order, operands), make(Lt, reversed)});
  else if (outcomes & (kLess | kGreater))
    result = make(order, outcomes & kLess ? operands : reversed);
  else if (outcomes)
    result = make(Eq, operands);
  return isNegated ? negate(result) : result;
}

Formula UpdateReader::compare(arith::CmpIOp op,
                              const Operands &operands) const {
  StringRef name = stringifyEnum(op.getPredicate());
  if (name == "eq" || name == "ne")
    return name == "eq" ? make(Eq, operands) : negate(make(Eq, operands));
  bool isSigned = name[0] == 's', isStrict = name[2] == 't';
  // As a signed number, a true bit is -1.
  bool isBit = op.getLhs().getType().isInteger(1);
  bool isUnsigned = isBit ? !type.isReal() : !isSigned;
  return make(isUnsigned ? (isStrict ? LtU : LeU) : (isStrict ? Lt : Le),
              (name[1] == 'l') != (isBit && isSigned)
                  ? operands
                  : Operands{operands[1], operands[0]});
}

Result<Formula> UpdateReader::readOp(Operation *op) {
  StringRef name = op->getName().getStringRef();
  bool isBit = op->getResult(0).getType().isInteger(1);
  auto kind = llvm::StringSwitch<Formula::Kind>(name)
                  .Case("arith.negf", Neg)
                  .Case("math.absf", Abs)
                  .Cases({"arith.addf", "arith.addi"}, isBit ? Xor : Add)
                  .Cases({"arith.subf", "arith.subi"}, isBit ? Xor : Sub)
                  .Cases({"arith.mulf", "arith.muli"}, isBit ? And : Mul)
                  .Case("arith.divf", Div)
                  .Cases({"arith.minimumf", "arith.minsi"}, isBit ? Or : Min)
                  .Cases({"arith.maximumf", "arith.maxsi"}, isBit ? And : Max)
                  .Case("arith.minnumf", MinNum)
                  .Case("arith.maxnumf", MaxNum)
                  .Case("arith.minui", isBit ? And : MinU)
                  .Case("arith.maxui", isBit ? Or : MaxU)
                  .Case("arith.andi", And)
                  .Case("arith.ori", Or)
                  .Case("arith.xori", Xor)
                  .Case("arith.select", Select)
                  .Default(Constant);
  bool widensBit = isa<arith::ExtUIOp, arith::UIToFPOp>(op) &&
                   op->getOperand(0).getType().isInteger(1);
  if (!kind && !widensBit && name != "math.fma" &&
      !isa<arith::CmpFOp, arith::CmpIOp>(op))
    return fail("its body has ", name.str());
  Operands operands;
  for (Value operand : op->getOperands()) {
    SD_ASSIGN(operands.emplace_back(), read(operand));
  }
  if (kind)
    return make(kind, std::move(operands));
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return compare(test, operands);
  if (auto test = dyn_cast<arith::CmpIOp>(op))
    return compare(test, operands);
  if (widensBit)
    return operands[0];
  return make(Add, {make(Mul, {operands[0], operands[1]}), operands[2]});
}

Result<Formula> UpdateReader::read(Value value) {
  if (--room < 0)
    return fail("its body is too long");
  if (value.getType() != own && !value.getType().isInteger(1))
    return fail("its body computes in another type than that of its result");
  if (Attribute constant; matchPattern(value, m_Constant(&constant))) {
    if (auto real = dyn_cast<FloatAttr>(constant))
      return Formula::of(real.getValueAsDouble());
    if (auto whole = dyn_cast<IntegerAttr>(constant))
      return Formula::of(value.getType().isInteger(1)
                             ? whole.getValue().getBoolValue()
                             : double(whole.getInt()));
  }
  if (value.getParentBlock() != &block)
    return fail("its body reads a value from outside that is no constant");
  if (auto argument = dyn_cast<BlockArgument>(value))
    return Formula{Formula::Kind(Entry + argument.getArgNumber())};
  Operation *op = value.getDefiningOp();
  return convertsEntry(op) ? Formula{Entry} : readOp(op);
}

Result<Formula> sparseditto::readUpdate(Block &block, NumberType type) {
  SD_ASSIGN(Formula update,
            UpdateReader(block, type).read(block.back().getOperand(0)));
  if (update.size() > kLargestFormula)
    return fail("its body is too long");
  return update;
}
