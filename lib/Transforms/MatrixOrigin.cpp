//===- MatrixOrigin.cpp - Where a program's matrix comes from -------------===//

#include "MatrixOrigin.h"
#include "sparseditto/Dialect/SparseDitto/Ops.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Matrix/Tensor.h"
#include "sparseditto/Runtime/Compiled/StoredMatrix.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensorType.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "llvm/Support/SaveAndRestore.h"

#include <list>

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;

/// A sample takes memory for each row and column.
static Status checkDensity(ArrayRef<int64_t> shape, int64_t entries) {
  int64_t batches = shape.size() == 3 ? shape[0] : 1;
  int64_t extent = std::ranges::max(shape.take_back(2));
  if (extent > kMaxExtent / std::max<int64_t>(batches, 1) ||
      isHypersparse(batches * extent, entries))
    return fail("its shape is too large for its entries");
  return ok();
}

static Result<CsrMatrix> readLiteral(ElementsAttr literal) {
  ShapedType type = literal.getShapedType();
  if (type.getRank() < 2 || type.getRank() > 3 ||
      !type.getElementType().isIntOrFloat())
    return fail("it is not a matrix of numbers");
  ArrayRef<int64_t> shape = type.getShape();
  int64_t batches = shape.size() == 3 ? shape[0] : 1;
  int64_t height = shape.take_back(2)[0], width = shape.back();
  int64_t rows = batches * height, cols = batches * width;
  std::vector<Triplet> entries;
  auto add = [&](int64_t flat) {
    int64_t row = flat / width, col = row / height * width + flat % width;
    entries.push_back({int32_t(row), int32_t(col), 1});
  };
  if (auto listed = dyn_cast<SparseElementsAttr>(literal)) {
    SD_TRY(checkDensity(shape, listed.getValues().getNumElements()));
    auto indices = llvm::to_vector(listed.getIndices().getValues<uint64_t>());
    for (size_t i = 0; i + shape.size() <= indices.size(); i += shape.size())
      add(ElementsAttr::getFlattenedIndex(
          type, ArrayRef(indices).slice(i, shape.size())));
    return fromTriplets(rows, cols, entries);
  }
  // A splat takes no room in the IR, however large its shape.
  auto dense = dyn_cast<DenseElementsAttr>(literal);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(literal);
      resource && type.getElementTypeBitWidth() >= 8 &&
      std::ssize(resource.getData()) ==
          type.getNumElements() * type.getElementTypeBitWidth() / 8)
    dense = DenseElementsAttr::getFromRawBuffer(type, resource.getData());
  if (!dense || (dense.isSplat() && type.getNumElements() > 1 << 24))
    return fail("its elements cannot be listed");
  auto addEach = [&](auto values) {
    for (auto [flat, value] : llvm::enumerate(values))
      if (!value.isZero())
        add(flat);
  };
  if (isa<FloatType>(type.getElementType()))
    addEach(dense.getValues<APFloat>());
  else
    addEach(dense.getValues<APInt>());
  return fromTriplets(rows, cols, entries);
}

static Result<CsrMatrix> readAssembled(sparse::AssembleOp op) {
  SD_ASSIGN(std::vector<LevelFormat> formats,
            describeStorage(op.getType(), /*takesIntegers=*/true));
  sparse::SparseTensorType type(op.getType());
  auto values = cast<ShapedType>(op.getValues().getType());
  if (!op.getType().hasStaticShape() || !values.hasStaticShape())
    return fail("its shape is dynamic");
  SD_TRY(checkDensity(type.getDimShape(), values.getNumElements()));

  std::list<std::vector<uint64_t>> arrays;
  for (Value operand : op.getLevels()) {
    DenseIntElementsAttr literal;
    if (!matchPattern(operand, m_Constant(&literal)))
      return fail("its levels are not constants");
    std::vector<uint64_t> &array = arrays.emplace_back();
    for (const APInt &element : literal)
      array.push_back(element.getZExtValue());
  }

  ArrayRef<int64_t> shape = type.getDimShape();
  int64_t parts =
      formats[0].kind == LevelKind::Batch ? std::max<int64_t>(shape[0], 1) : 1;
  auto onePart = [&](const std::vector<uint64_t> &array) {
    return IndexArray{array.data(), int64_t(array.size()) / parts};
  };
  StoredMatrix stored = {shape.take_back(2)[0], shape.back(),
                         values.getNumElements() / parts};
  // The levels from this one on interleave their coordinates in the last array.
  int64_t interleaved = type.getAoSCOOStart();
  auto array = arrays.begin();
  for (auto [depth, format] : llvm::enumerate(formats)) {
    StoredLevel level = {format, type.getLvlShape()[depth]};
    if (format.hasPositions() && array != arrays.end())
      level.positions = onePart(*array++);
    if (int64_t offset = depth - interleaved; offset >= 0) {
      int64_t stride = formats.size() - interleaved;
      level.coordinates = {arrays.back().data() + offset,
                           int64_t(arrays.back().size()) / stride, stride};
    } else if (format.hasCoordinates() && array != arrays.end()) {
      level.coordinates = onePart(*array++);
    }
    stored.levels.push_back(level);
  }
  SD_ASSIGN(StoredPattern read, readPattern(stored, /*transposed=*/false));
  std::vector<double> ones(read.pattern.entries(), 1);
  return CsrMatrix{std::move(read.pattern), std::move(ones)};
}

/// The text of a file name from `getTensorFilename` or from a global string.
static std::string readFileName(Operation *source) {
  if (auto call = dyn_cast<func::CallOp>(source)) {
    APInt number;
    if (call.getCallee() != "getTensorFilename" || call.getNumOperands() != 1 ||
        !matchPattern(call.getOperand(0), m_ConstantInt(&number)))
      return "";
    const char *name =
        std::getenv(concat("TENSOR", number.getSExtValue()).c_str());
    return name ? name : "";
  }
  // By name, since the LLVM dialect's header would triple the compile time.
  if (source->getName().getStringRef() != "llvm.mlir.addressof")
    return "";
  Operation *global = SymbolTable::lookupNearestSymbolFrom(
      source, source->getAttrOfType<FlatSymbolRefAttr>("global_name"));
  auto text = global ? global->getAttrOfType<StringAttr>("value") : nullptr;
  return text ? text.getValue().split('\0').first.str() : "";
}

namespace {
class Tracer {
public:
  void trace(Value value) {
    if (origin.constant || !origin.file.empty() || origin.product ||
        !visited.insert(value).second)
      return;
    if (auto argument = dyn_cast<BlockArgument>(value))
      traceArgument(argument);
    else
      traceResult(cast<OpResult>(value));
  }

  MatrixOrigin origin;

private:
  void traceArgument(BlockArgument argument) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<LoopLikeOpInterface>(owner))
      if (OpOperand *initial = loop.getTiedLoopInit(argument))
        return trace(initial->get());
    auto function = dyn_cast<func::FuncOp>(owner);
    if (!function || !argument.getOwner()->isEntryBlock())
      return;
    unsigned number = argument.getArgNumber();
    if (!origin.hint)
      origin.hint = function.getArgAttrOfType<StringAttr>(
          number, SparseDittoDialect::kSampleAttrName);
    function->getParentOp()->walk([&](func::CallOp call) {
      if (call.getCallee() == function.getName() &&
          number < call.getNumOperands())
        trace(call.getOperand(number));
    });
  }

  void traceResult(OpResult result) {
    Operation *op = result.getOwner();
    if (ElementsAttr literal; matchPattern(op, m_Constant(&literal)))
      return take(readLiteral(literal));
    if (auto assemble = dyn_cast<sparse::AssembleOp>(op))
      return take(readAssembled(assemble));
    if (isa<SpGEMMOp>(op)) {
      origin.product = op;
      return;
    }
    if (isa<AnnotateOp, sparse::ConvertOp, sparse::ReorderCOOOp,
            CastOpInterface>(op) &&
        op->getNumOperands() == 1)
      return trace(op->getOperand(0));
    if (op->hasAttr(kSamePatternAttrName))
      return trace(op->getOperand(0));
    if (isa<sparse::NewOp>(op)) {
      // The trace goes on, for the file's name.
      llvm::SaveAndRestore guard(reader, op);
      return trace(op->getOperand(0));
    }
    if (std::string name = reader ? readFileName(op) : ""; !name.empty()) {
      origin.file = name;
      return;
    }
    if (auto call = dyn_cast<func::CallOp>(op))
      if (auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
              call, call.getCalleeAttr()))
        for (auto exit : callee.getOps<func::ReturnOp>())
          trace(exit.getOperand(result.getResultNumber()));
  }

  void take(Result<CsrMatrix> matrix) {
    if (matrix)
      origin.constant = std::make_shared<CsrMatrix>(std::move(*matrix));
  }

  DenseSet<Value> visited;
  Operation *reader = nullptr;
};
} // namespace

MatrixOrigin sparseditto::traceMatrix(Value matrix) {
  Tracer tracer;
  tracer.trace(matrix);
  return std::move(tracer.origin);
}
