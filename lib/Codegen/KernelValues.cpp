//===- KernelValues.cpp - Operators on a kernel's values ------------------===//

#include "sparseditto/Codegen/KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <numbers>

using namespace mlir;

namespace sparseditto {

static unsigned bitWidth(Scalar a) {
  return a.value.getType().getIntOrFloatBitWidth();
}

template <typename T, typename Op, typename... Arguments>
static T build(KernelBuilder *k, Arguments... arguments) {
  return {{k, k->create<Op>(arguments...)}};
}

/// An op whose operands and result all have one type.
template <typename Op, typename T, typename... Rest>
static T uniform(T first, Rest... rest) {
  return build<T, Op>(first.k, first.value, rest.value...);
}

static std::pair<Value, Value> unify(Int a, IntLike b) {
  if (!b.value.exists())
    return {a.value, a.k->integer(b.literal, bitWidth(a)).value};
  if (bitWidth(a) != bitWidth(b.value))
    return {widen(a).value, widen(b.value).value};
  return {a.value, b.value.value};
}

template <typename Op>
static Int binary(Int a, IntLike b) {
  auto [left, right] = unify(a, b);
  return build<Int, Op>(a.k, left, right);
}

static Bool compare(arith::CmpIPredicate predicate, Int a, IntLike b) {
  auto [left, right] = unify(a, b);
  return build<Bool, arith::CmpIOp>(a.k, predicate, left, right);
}

Int operator+(Int a, IntLike b) { return binary<arith::AddIOp>(a, b); }
Int operator-(Int a, IntLike b) { return binary<arith::SubIOp>(a, b); }
Int operator*(Int a, IntLike b) { return binary<arith::MulIOp>(a, b); }
Int operator/(Int a, IntLike b) { return binary<arith::DivUIOp>(a, b); }
Int operator%(Int a, IntLike b) { return binary<arith::RemUIOp>(a, b); }
Int operator&(Int a, IntLike b) { return binary<arith::AndIOp>(a, b); }
Int operator|(Int a, IntLike b) { return binary<arith::OrIOp>(a, b); }
Int operator^(Int a, IntLike b) { return binary<arith::XOrIOp>(a, b); }
Int operator<<(Int a, IntLike b) { return binary<arith::ShLIOp>(a, b); }
Int operator>>(Int a, IntLike b) { return binary<arith::ShRUIOp>(a, b); }
Int min(Int a, IntLike b) { return binary<arith::MinSIOp>(a, b); }
Int max(Int a, IntLike b) { return binary<arith::MaxSIOp>(a, b); }

using IntOrder = arith::CmpIPredicate;
Bool operator==(Int a, IntLike b) { return compare(IntOrder::eq, a, b); }
Bool operator!=(Int a, IntLike b) { return compare(IntOrder::ne, a, b); }
Bool operator<(Int a, IntLike b) { return compare(IntOrder::slt, a, b); }
Bool operator<=(Int a, IntLike b) { return compare(IntOrder::sle, a, b); }
Bool operator>(Int a, IntLike b) { return compare(IntOrder::sgt, a, b); }
Bool operator>=(Int a, IntLike b) { return compare(IntOrder::sge, a, b); }

static Type integerType(Scalar beside, unsigned bits) {
  return IntegerType::get(beside.value.getContext(), bits);
}

Int popCount(Int a) { return uniform<LLVM::CtPopOp>(a); }
Int leadingZeros(Int a) {
  return build<Int, LLVM::CountLeadingZerosOp>(a.k, a.value.getType(), a.value,
                                               /*is_zero_poison=*/false);
}
Int widen(Int a) {
  return bitWidth(a) == 64
             ? a
             : build<Int, arith::ExtUIOp>(a.k, integerType(a, 64), a.value);
}
Int narrow(Int a) {
  return bitWidth(a) == 32
             ? a
             : build<Int, arith::TruncIOp>(a.k, integerType(a, 32), a.value);
}

Bool operator&(Bool a, Bool b) {
  if (!a.exists() || !b.exists())
    return a.exists() ? a : b;
  return uniform<arith::AndIOp>(a, b);
}
Bool operator|(Bool a, Bool b) {
  if (!a.exists() || !b.exists())
    return {};
  return uniform<arith::OrIOp>(a, b);
}
Bool operator!(Bool a) {
  return build<Bool, arith::XOrIOp>(a.k, a.value, a.k->integer(-1, 1).value);
}

Real operator+(Real a, Real b) { return uniform<arith::AddFOp>(a, b); }
Real operator-(Real a, Real b) { return uniform<arith::SubFOp>(a, b); }
Real operator*(Real a, Real b) { return uniform<arith::MulFOp>(a, b); }
Real operator/(Real a, Real b) { return uniform<arith::DivFOp>(a, b); }
Real fma(Real a, Real b, Real c) { return uniform<LLVM::FMAOp>(a, b, c); }
Real operator-(Real a) { return uniform<LLVM::FNegOp>(a); }
Real min(Real a, Real b) { return uniform<LLVM::MinimumOp>(a, b); }
Real max(Real a, Real b) { return uniform<LLVM::MaximumOp>(a, b); }
Real abs(Real a) {
  // The NVVM lowering refuses llvm.intr.fabs, in favour of libdevice.
  Int magnitude = bitsOf(a) & (INT64_MAX >> (64 - bitWidth(a)));
  return build<Real, arith::BitcastOp>(a.k, a.value.getType(), magnitude.value);
}

Real exp(Real a) {
  // As a plain intrinsic, which the NVVM lowering leaves to LLVM.
  KernelBuilder &k = *a.k;
  Real power = a * k.real(std::numbers::log2e);
  auto call = k.create<LLVM::CallIntrinsicOp>(
      a.value.getType(), StringAttr::get(a.value.getContext(), "llvm.exp2"),
      ValueRange(power.value));
  return {{&k, call.getResult(0)}};
}

using RealOrder = arith::CmpFPredicate;
Bool operator==(Real a, Real b) {
  return build<Bool, arith::CmpFOp>(a.k, RealOrder::OEQ, a.value, b.value);
}
Bool operator!=(Real a, Real b) { return !(a == b); }
Bool operator<=(Real a, Real b) {
  return build<Bool, arith::CmpFOp>(a.k, RealOrder::OLE, a.value, b.value);
}
Int bitsOf(Real a) {
  return build<Int, arith::BitcastOp>(a.k, integerType(a, bitWidth(a)),
                                      a.value);
}
Real fromBits(Int a) {
  return build<Real, arith::BitcastOp>(
      a.k, a.k->typeOf(bitWidth(a) == 32 ? ElementType::F32 : ElementType::F64),
      a.value);
}
Real convert(Real a, ElementType type) {
  Type target = a.k->typeOf(type);
  if (target == a.value.getType())
    return a;
  // As a shift, which folds with the unpacking of a word into one instruction.
  if (a.value.getType().isBF16()) {
    Int bits =
        build<Int, arith::ExtUIOp>(a.k, integerType(a, 32), bitsOf(a).value);
    return convert(fromBits(bits << 16), type);
  }
  // Both lowerings convert f16 and bf16 only from and to f32.
  if (std::minmax<int64_t>({bitWidth(a) / 8, sizeOf(type)}) ==
      std::pair<int64_t, int64_t>(2, 8))
    a = convert(a, ElementType::F32);
  return 8 * sizeOf(type) > bitWidth(a)
             ? build<Real, arith::ExtFOp>(a.k, target, a.value)
             : build<Real, arith::TruncFOp>(a.k, target, a.value);
}
Real convert(Int a, ElementType type) {
  return build<Real, arith::SIToFPOp>(a.k, a.k->typeOf(type), a.value);
}

Value selectValue(Bool condition, Value a, Value b) {
  if (!condition.exists())
    return a;
  return condition.k->create<arith::SelectOp>(condition.value, a, b);
}

} // namespace sparseditto
