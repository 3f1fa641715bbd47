//===- Wrappers.cpp - From a client's arrays to a function's tensors ------===//

#include "Server.h"
#include "sparseditto/Transforms/CallBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;
namespace json = llvm::json;

static bool hasEncoding(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getEncoding();
}

static ArrayRef<int64_t> shapeOrNone(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

static Result<json::Array> describeTypes(TypeRange types) {
  json::Array all;
  for (Type type : types) {
    Type element =
        isa<RankedTensorType>(type) ? getElementTypeOrSelf(type) : type;
    bool isKnown = element.isIndex() || element.isF16() || element.isF32() ||
                   element.isF64() ||
                   llvm::any_of(std::array{1, 8, 16, 32, 64}, [&](int bits) {
                     return element.isSignlessInteger(bits);
                   });
    if (!isKnown || (hasEncoding(type) && shapeOrNone(type).size() != 2))
      return fail("no array stands for ", llvm::formatv("{0}", type).str());
    json::Array shape;
    for (int64_t size : shapeOrNone(type))
      shape.push_back(ShapedType::isDynamic(size) ? json::Value(nullptr)
                                                  : size);
    all.push_back(json::Object{{"shape", std::move(shape)},
                               {"element", llvm::formatv("{0}", element).str()},
                               {"sparse", hasEncoding(type)}});
  }
  return all;
}

namespace {

/// It uses no op that shows a tensor's memory, since products then keep less on
/// the device.
class WrapperBuilder : public CallBuilder {
public:
  using CallBuilder::CallBuilder;
  void wrap(func::FuncOp function, StringRef name);

private:
  Value take(Type type);
  void give(Value value);
  void giveEntries(Value matrix);
  /// A memref for `type`, which may be a scalar's.
  Value allocate(Type type, ValueRange sizes);
  void transfer(StringRef direction, Value memref, ValueRange sizes);
  Values giveSizes(Value value);
};

} // namespace

Value WrapperBuilder::allocate(Type type, ValueRange sizes) {
  Values dynamic;
  for (auto [known, size] : llvm::zip_equal(shapeOrNone(type), sizes))
    if (ShapedType::isDynamic(known))
      dynamic.push_back(size);
  return memref::AllocOp::create(
      builder, MemRefType::get(shapeOrNone(type), getElementTypeOrSelf(type)),
      dynamic);
}

void WrapperBuilder::transfer(StringRef direction, Value memref,
                              ValueRange sizes) {
  Value bytes = elementBytes(memref);
  for (Value size : sizes)
    bytes = arith::MulIOp::create(builder, bytes, toInteger(size));
  callFunction(direction, {describe(memref)[0], bytes});
}

Value WrapperBuilder::take(Type type) {
  if (hasEncoding(type)) {
    Value name = LLVM::IntToPtrOp::create(
        builder, LLVM::LLVMPointerType::get(type.getContext()),
        callFunction(kTakeName, {}, /*returnsInteger=*/true));
    return sparse_tensor::NewOp::create(builder, type, name);
  }
  Values sizes(shapeOrNone(type).size());
  for (Value &size : sizes)
    size = toIndex(callFunction(kTakeWord, {}, /*returnsInteger=*/true));
  Value buffer = allocate(type, sizes);
  transfer(kTakeBytes, buffer, sizes);
  if (sizes.empty()) {
    Value scalar = memref::LoadOp::create(builder, buffer, ValueRange());
    return isa<TensorType>(type)
               ? tensor::FromElementsOp::create(builder, type, scalar)
                     .getResult()
               : scalar;
  }
  return tensor::GenerateOp::create(
      builder, type, buffer.getDefiningOp()->getOperands(),
      [&](OpBuilder &body, Location location, ValueRange indices) {
        Value element = memref::LoadOp::create(body, location, buffer, indices);
        tensor::YieldOp::create(body, location, element);
      });
}

CallBuilder::Values WrapperBuilder::giveSizes(Value value) {
  Values sizes;
  for (int64_t i = 0; i < std::ssize(shapeOrNone(value.getType())); ++i) {
    sizes.push_back(tensor::DimOp::create(builder, value, i));
    callFunction(kGiveWord, toInteger(sizes.back()));
  }
  return sizes;
}

void WrapperBuilder::giveEntries(Value matrix) {
  using sparse_tensor::LevelFormat;
  auto type = cast<RankedTensorType>(matrix.getType());
  Value rows = sparse_tensor::ConvertOp::create(
      builder,
      type.cloneWithEncoding(sparse_tensor::SparseTensorEncodingAttr::get(
          type.getContext(),
          {LevelFormat::Compressed, LevelFormat::Compressed})),
      matrix);
  callFunction(kGiveWord, toInteger(sparse_tensor::NumberOfEntriesOp::create(
                              builder, rows)));
  Value buffer = allocate(type.getElementType(), {});
  auto loop = sparse_tensor::ForeachOp::create(
      builder, rows, ValueRange(),
      [](OpBuilder &body, Location location, ValueRange, Value, ValueRange) {
        sparse_tensor::YieldOp::create(body, location);
      });
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  ValueRange entry = loop.getBody()->getArguments();
  for (Value index : entry.drop_back())
    callFunction(kGiveWord, toInteger(index));
  memref::StoreOp::create(builder, entry.back(), buffer, ValueRange());
  transfer(kGiveBytes, buffer, {});
}

void WrapperBuilder::give(Value value) {
  Values sizes = giveSizes(value);
  if (hasEncoding(value.getType()))
    return giveEntries(value);
  Value buffer = allocate(value.getType(), sizes);
  if (isa<TensorType>(value.getType()))
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), value, buffer, /*restrict=*/false, /*writable=*/true);
  else
    memref::StoreOp::create(builder, value, buffer, ValueRange());
  transfer(kGiveBytes, buffer, sizes);
}

void WrapperBuilder::wrap(func::FuncOp function, StringRef name) {
  moveTo(function);
  auto wrapper =
      func::FuncOp::create(builder, name, builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(wrapper.addEntryBlock());
  Values arguments;
  for (Type type : function.getArgumentTypes())
    arguments.push_back(take(type));
  for (Value result :
       func::CallOp::create(builder, function, arguments).getResults())
    give(result);
  func::ReturnOp::create(builder);
}

json::Array sparseditto::addWrappers(ModuleOp module) {
  module.getContext()
      ->loadDialect<arith::ArithDialect, bufferization::BufferizationDialect,
                    LLVM::LLVMDialect, memref::MemRefDialect,
                    sparse_tensor::SparseTensorDialect,
                    tensor::TensorDialect>();
  json::Array functions;
  WrapperBuilder builder(module);
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    if (!function.isPublic() || function.isExternal())
      continue;
    json::Object own{{"name", json::isUTF8(function.getName())
                                  ? function.getName().str()
                                  : json::fixUTF8(function.getName())}};
    Result<json::Array> arguments = describeTypes(function.getArgumentTypes());
    Result<json::Array> results = describeTypes(function.getResultTypes());
    if (arguments && results) {
      own["arguments"] = std::move(*arguments);
      own["results"] = std::move(*results);
      builder.wrap(function, wrapperName(functions.size()));
    } else {
      own["refusal"] = (arguments ? results : arguments).message();
    }
    functions.push_back(std::move(own));
  }
  return functions;
}
