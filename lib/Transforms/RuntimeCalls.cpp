//===- RuntimeCalls.cpp - Host ops as calls into the runtime --------------===//

#include "RuntimeCalls.h"
#include "Temporaries.h"
#include "TensorFormats.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Runtime/Compiled/EntryPoints.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;

Value RuntimeCalls::toDouble(Value real, double otherwise) {
  if (!real)
    return arith::ConstantOp::create(builder,
                                     builder.getF64FloatAttr(otherwise));
  if (real.getType().isF64())
    return real;
  return arith::ExtFOp::create(builder, builder.getF64Type(), real);
}

func::FuncOp sparseditto::createHelperFunction(Location location,
                                               StringRef name,
                                               FunctionType type) {
  auto function = func::FuncOp::create(location, name, type);
  function.setPrivate();
  function.setNoInline(true);
  // Upstream would export it, and two lowered modules could not be linked.
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(type.getContext(), LLVM::Linkage::Internal));
  return function;
}

void RuntimeCalls::callHelper(StringRef name, Value argument,
                              function_ref<void(Value)> body) {
  std::tuple key(symbols().getOp(), name, argument.getType());
  auto function = cast_if_present<func::FuncOp>(helpers.lookup(key));
  if (!function) {
    function =
        createHelperFunction(builder.getLoc(), name,
                             builder.getFunctionType(argument.getType(), {}));
    symbols().insert(function);
    helpers[key] = function;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(function.addEntryBlock());
    body(function.getArgument(0));
    func::ReturnOp::create(builder);
  }
  func::CallOp::create(builder, function, argument);
}

Value RuntimeCalls::call(StringRef name, ValueRange arguments) {
  Value result = callFunction(concat("sparsedittoV2", name.str()), arguments,
                              /*returnsInteger=*/true);
  callHelper("sparseditto_check", result, [&](Value word) {
    Value hasFailed = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                            word, integer(kFailedCall));
    auto branch =
        scf::IfOp::create(builder, hasFailed, /*withElseRegion=*/false);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(branch.thenBlock());
    if (!onFailure.empty())
      callFunction(onFailure, {});
    callFunction("sparsedittoV2Exit", {});
  });
  return result;
}

Value RuntimeCalls::hide(Value word) {
  return callFunction("sparsedittoV2Identity", word, /*returnsInteger=*/true);
}

void RuntimeCalls::hold(Value buffer) {
  // Unless it passed the addresses on, it could lose its arguments as unused.
  callHelper("sparseditto_hold", buffer, [&](Value held) {
    Values arrays = {held};
    if (auto type = dyn_cast<RankedTensorType>(held.getType())) {
      arrays = {sparse::ToValuesOp::create(builder, held)};
      for (auto [depth, level] : llvm::enumerate(levelsOf(type))) {
        if (level.positionBits)
          arrays.push_back(sparse::ToPositionsOp::create(builder, held, depth));
        if (level.coordinateBits)
          arrays.push_back(
              sparse::ToCoordinatesOp::create(builder, held, depth));
      }
    }
    for (Value array : arrays)
      hide(toInteger(
          memref::ExtractAlignedPointerAsIndexOp::create(builder, array)));
  });
}

RuntimeCalls::Values RuntimeCalls::describeArray(Value memref) {
  if (!memref)
    return Values(4, integer(0));
  Values v = describe(memref);
  int64_t rank = cast<MemRefType>(memref.getType()).getRank();
  return {v[0], v[rank], v[2 * rank], elementBytes(memref)};
}

RuntimeCalls::Values RuntimeCalls::describeOperand(Value memref,
                                                   bool transposed) {
  Values v = describe(memref);
  if (cast<MemRefType>(memref.getType()).getRank() == 1) {
    Value one = integer(1);
    return {v[0], v[1], one, v[2], one};
  }
  return transposed ? Values{v[0], v[2], v[1], v[4], v[3]} : v;
}

/// Keeps upstream's buffer deallocation from freeing the memory again.
static void markManual(Operation *op) {
  op->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
              UnitAttr::get(op->getContext()));
}

Value RuntimeCalls::allocate(MemRefType type, ValueRange sizes) {
  auto temporary = memref::AllocOp::create(builder, type, sizes);
  markManual(temporary);
  return temporary;
}

void RuntimeCalls::free(Value temporary) {
  hold(temporary);
  markManual(memref::DeallocOp::create(builder, temporary));
}

// A tensor is copied, not viewed with `to_buffer`: that op is pure, so CSE
// could merge two of them, and bufferization would then overwrite a tensor in
// place before its second reading.
Value RuntimeCalls::borrow(Value dense, bool withContents) {
  auto type = dyn_cast<RankedTensorType>(dense.getType());
  if (!type)
    return dense;
  Values sizes = {
      toIndex(hide(toInteger(builder.createOrFold<tensor::DimOp>(dense, 0))))};
  for (int64_t i = 1; i < type.getRank(); ++i)
    if (type.isDynamicDim(i))
      sizes.push_back(tensor::DimOp::create(builder, dense, i));
  SmallVector<int64_t> shape(type.getShape());
  shape[0] = ShapedType::kDynamic;
  Value buffer = allocate(MemRefType::get(shape, type.getElementType()), sizes);
  if (withContents)
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), dense, buffer, /*restrict=*/false, /*writable=*/true);
  return buffer;
}

// As with a linalg op, the result takes the tensor's buffer where that is free:
// loops that carry it and programs that deallocate it count on that. It is a
// loop because `materialize_in_destination` refuses a buffer that is not free,
// and `linalg.copy` would be folded into a use of `memref` after its end.
Value RuntimeCalls::copyInto(Value tensor, Value memref) {
  int64_t rank = cast<MemRefType>(memref.getType()).getRank();
  Values sizes;
  for (int64_t i = 0; i < rank; ++i)
    sizes.push_back(memref::DimOp::create(builder, memref, i));
  auto copyElement = [&](ValueRange indices, Value into) -> Value {
    Value element = memref::LoadOp::create(builder, memref, indices);
    return tensor::InsertOp::create(builder, element, into, indices);
  };
  return updateEach(builder, sizes, tensor, copyElement);
}

void RuntimeCalls::giveBack(Value memref, Value dense) {
  if (memref == dense)
    hold(memref);
  else
    free(memref);
}

Operation *RuntimeCalls::embedPlan(StringRef bytes, Operation *user) {
  builder.setInsertionPoint(user);
  OpBuilder detached(builder.getContext());
  Type byte = detached.getI8Type();
  int64_t size = bytes.size();
  auto global = memref::GlobalOp::create(
      detached, symbols().getOp()->getLoc(), "sparseditto_plan",
      detached.getStringAttr("private"), MemRefType::get(size, byte),
      DenseElementsAttr::getFromRawBuffer(RankedTensorType::get(size, byte),
                                          {bytes.data(), bytes.size()}),
      /*constant=*/true, /*alignment=*/nullptr);
  symbols().insert(global);
  return global;
}

Value RuntimeCalls::describeMatrix(Value matrix, Type element) {
  auto type = cast<RankedTensorType>(matrix.getType());
  int64_t rank = type.getRank();
  Value rows = toInteger(tensor::DimOp::create(builder, matrix, rank - 2));
  Value cols = toInteger(tensor::DimOp::create(builder, matrix, rank - 1));
  Values values = describeArray(sparse::ToValuesOp::create(builder, matrix));
  Value description = call("Describe", {rows, cols, values[0], values[1]});
  Type stored = type.getElementType();
  bool converts = element && (element != stored || stored.isInteger(1));
  if (!converts && stored.getIntOrFloatBitWidth() == 16)
    call("DescribeHalf", {description, integer(int(*elementTypeOf(stored)))});

  std::vector<LevelFormat> levels =
      *describeStorage(type, /*takesIntegers=*/true);
  for (auto [depth, level] : llvm::enumerate(levels)) {
    Values arguments = {
        description, integer(int(level.kind)), integer(int(level.dimension)),
        integer(level.scale),
        toInteger(sparse::LvlOp::create(builder, matrix, int64_t(depth)))};
    Value positions, coordinates;
    if (level.hasPositions())
      positions = sparse::ToPositionsOp::create(builder, matrix, depth);
    if (level.hasCoordinates())
      coordinates = sparse::ToCoordinatesOp::create(builder, matrix, depth);
    arguments.append(describeArray(positions));
    arguments.append(describeArray(coordinates));
    if (level.kind == LevelKind::Structured)
      arguments[6] = integer(level.perParent);
    call("AddLevel", arguments);
  }
  // Upstream does not read the stored values then either.
  if (Attribute only = sparse::getSparseTensorEncoding(type).getExplicitVal()) {
    APInt bits = isa<FloatAttr>(only)
                     ? cast<FloatAttr>(only).getValue().bitcastToAPInt()
                     : cast<IntegerAttr>(only).getValue();
    call("RepeatValue",
         {description, integer(int64_t(bits.getZExtValue())), values[3]});
  }
  if (converts)
    call("ConvertValues", {description, integer(int(*scalarTypeOf(stored))),
                           integer(int(*scalarTypeOf(element)))});
  return description;
}

RuntimeCalls::Values RuntimeCalls::describePlan(Operation *plan) {
  auto global = cast<memref::GlobalOp>(plan);
  Values bytes = describe(
      memref::GetGlobalOp::create(builder, global.getType(), global.getName()));
  return {bytes[0], bytes[1]};
}

void RuntimeCalls::replace(PackOp op, PackedType type, Operation *plan) {
  moveTo(op);
  Value description = describeMatrix(op.getMatrix(), type.getElementType());
  Values bytes = describePlan(plan);
  Values arguments = {description, integer(op.getTransposed()), bytes[0],
                      bytes[1]};
  if (op.getOnce())
    arguments.push_back(integer(packSites++));
  op->getResult(0).replaceAllUsesWith(
      call(op.getOnce() ? "PackOnce" : "Pack", arguments));
  hold(op.getMatrix());
  op.erase();
}

void RuntimeCalls::replace(Operation *op) {
  moveTo(op);
  op->getOperand(0).setType(builder.getI64Type());
  if (auto set = dyn_cast<SetValuesOp>(op)) {
    Value values = borrow(set.getValues(), /*withContents=*/true);
    Values arguments = {op->getOperand(0),
                        integer(isOnDevice(values.getType()))};
    arguments.append(describe(values));
    call("SetValues", arguments);
    giveBack(values, set.getValues());
  } else {
    call("Release", op->getOperand(0));
  }
  op->erase();
}
