//===- KernelOps.cpp - Device ops -----------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

using namespace mlir;
using namespace sparseditto;

/// Stored plans leave out i32.
static ParseResult parseWordType(OpAsmParser &parser, Type &type) {
  type = parser.getBuilder().getI32Type();
  return succeeded(parser.parseOptionalComma()) ? parser.parseType(type)
                                                : success();
}

static void printWordType(OpAsmPrinter &printer, Operation *, Type type) {
  if (!type.isInteger(32))
    printer << ", " << type;
}

#define GET_OP_CLASSES
#include "sparseditto/Dialect/SparseDitto/KernelOps.cpp.inc"

static bool isWholeAccess(unsigned bytes) {
  return bytes == 4 || bytes == 8 || bytes == 16;
}

static LogicalResult verifyValues(Operation *op, TypeRange types) {
  if (types.empty() || !llvm::all_equal(types) || types.front().isInteger(16) ||
      !isWholeAccess(bytesOf(types)))
    return op->emitOpError("needs values of one type with 4, 8 or 16 bytes");
  return success();
}

LogicalResult LoadOp::verify() {
  TypeRange types = getResultTypes();
  if (failed(verifyValues(*this, types)))
    return failure();
  bool narrow = (getBytes() == 1 || getBytes() == 2) && types.size() == 1 &&
                types.front().isInteger();
  if (!narrow && getBytes() != bytesOf(types))
    return emitOpError("cannot fill its results from ")
           << getBytes() << " bytes";
  if (bool(getActive()) != bool(getOtherwise()) ||
      (getOtherwise() && getOtherwise().getType() != types.front()))
    return emitOpError("needs `if` together with an `else` of the result type");
  if (getKeep() > (getAccess() == Access::ConstantStream ? 7U : 0U))
    return emitOpError(
        "takes a keep of up to 7, and only with constant_stream");
  if (isShared(getAddress()) && getAccess() != Access::Plain &&
      getAccess() != Access::Volatile)
    return emitOpError("takes no hint for shared memory");
  return success();
}

LogicalResult StoreOp::verify() {
  if (getAccess() != Access::Plain && getAccess() != Access::Volatile &&
      (getAccess() != Access::Streaming || isShared(getAddress())))
    return emitOpError(
        "must be plain or volatile, or streaming to global memory");
  if (getValues().size() == 1 && getValues().front().getType().isInteger(16))
    return success();
  return verifyValues(*this, getValues().getTypes());
}

LogicalResult StoreRemoteOp::verify() {
  return verifyValues(*this, getValues().getTypes());
}

LogicalResult AtomicAddOp::verify() {
  return verifyValues(*this, getValues().getTypes());
}

LogicalResult CopyAsyncOp::verify() {
  if (!isWholeAccess(getBytes()))
    return emitOpError("copies 4, 8 or 16 bytes, not ") << getBytes();
  return success();
}

LogicalResult MmaOp::verify() {
  auto fits = [&](Type type) {
    return type.isF64() == (getFactors() == MmaType::F64);
  };
  if (getNumOperands() != 10 || getNumResults() != 4 ||
      !llvm::all_of(getOperandTypes(), fits) ||
      !llvm::all_of(getResultTypes(), fits))
    return emitOpError(
        "takes 4 + 2 + 4 units and gives 4, in f64 only for f64");
  return success();
}

LogicalResult MmaSharedOp::verify() {
  size_t sums = getNumResults();
  if (getFactors() == MmaType::F64 || getOffsets().empty() ||
      getA().size() != 4 * getOffsets().size() || !sums || sums % 4 ||
      sums > 128 || (!getC().empty() && getC().size() != sums))
    return emitOpError("takes no f64, 4 units for each term, and 4 sums for "
                       "every 8 of at most 256 columns");
  if (!llvm::is_contained({16U, 32U, 64U, 128U}, getLine()) ||
      (getFactors() == MmaType::TF32 && getLine() != 16))
    return emitOpError("has no lines of ") << getLine() << " bytes";
  return success();
}
