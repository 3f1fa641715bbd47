//===- Storage.cpp - The sparse tensors that can be packed ----------------===//

#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Dialect/SparseDitto/Attributes.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"
#include "sparseditto/Dialect/SparseDitto/Types.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"

using namespace mlir;
using namespace sparseditto;
namespace sparse = mlir::sparse_tensor;

bool sparseditto::isSparseEncoding(Attribute encoding) {
  return isa_and_present<sparse::SparseTensorEncodingAttr>(encoding);
}

RankedTensorType sparseditto::withoutFeatures(RankedTensorType type) {
  auto wrapper = dyn_cast_if_present<EncodingAttr>(type.getEncoding());
  return wrapper ? type.cloneWithEncoding(wrapper.getStorage()) : type;
}

static Result<LevelKind> kindOf(sparse::LevelType type) {
  if (sparse::isDenseLT(type))
    return LevelKind::Dense;
  if (sparse::isCompressedLT(type))
    return LevelKind::Compressed;
  if (sparse::isSingletonLT(type))
    return LevelKind::Singleton;
  if (sparse::isBatchLT(type))
    return LevelKind::Batch;
  if (sparse::isNOutOfMLT(type))
    return LevelKind::Structured;
  return fail("the matrix has a ", sparse::toMLIRString(type), " level");
}

/// Takes `d`, `d floordiv size` and `d mod size`.
static Result<LevelFormat> describeLevel(sparse::LevelType type,
                                         AffineExpr coordinate, int64_t rank) {
  LevelFormat level;
  SD_ASSIGN(level.kind, kindOf(type));
  if (level.kind == LevelKind::Structured)
    level.perParent = int64_t(type.getN());
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(coordinate)) {
    auto size = dyn_cast<AffineConstantExpr>(binary.getRHS());
    if (size && binary.getKind() == AffineExprKind::FloorDiv)
      level.scale = size.getValue();
    if (size && (binary.getKind() == AffineExprKind::FloorDiv ||
                 binary.getKind() == AffineExprKind::Mod))
      coordinate = binary.getLHS();
  }
  auto dimension = dyn_cast<AffineDimExpr>(coordinate);
  if (!dimension)
    return fail("the matrix's levels are neither its dimensions nor blocks");
  level.dimension =
      std::array{Dimension::Column, Dimension::Row,
                 Dimension::Batch}[rank - 1 - dimension.getPosition()];
  bool countsBatches = level.dimension == Dimension::Batch;
  if (level.kind == LevelKind::Batch && !countsBatches)
    return fail("the matrix has a batch level for its rows or columns");
  if (countsBatches && level.scale != 1)
    return fail("the matrix's batches are in blocks");
  return level;
}

Result<std::vector<LevelFormat>>
sparseditto::describeStorage(RankedTensorType type, bool takesIntegers) {
  auto encoding = sparse::getSparseTensorEncoding(withoutFeatures(type));
  if (!encoding)
    return fail("the matrix has no sparse encoding");
  if (type.getRank() != 2 && type.getRank() != 3)
    return fail("the sparse tensor has rank ", type.getRank(), ", not 2 or 3");
  if (!elementTypeOf(type.getElementType()) &&
      !(takesIntegers && NumberType::of(type.getElementType())))
    return fail("the matrix's elements are not f16, bf16, f32",
                takesIntegers ? ", f64, i32 or i1" : " or f64");
  if (encoding.isSlice())
    return fail("the matrix is a slice");
  std::vector<LevelFormat> levels;
  for (auto [levelType, coordinate] : llvm::zip_equal(
           encoding.getLvlTypes(), encoding.getDimToLvl().getResults())) {
    SD_ASSIGN(levels.emplace_back(),
              describeLevel(levelType, coordinate, type.getRank()));
  }
  if (levels.front().kind == LevelKind::Batch &&
      encoding.getAoSCOOStart() < levels.size())
    return fail("the matrix has a batch level and interleaved coordinates");
  return levels;
}

Status sparseditto::checkResultType(RankedTensorType type) {
  SD_ASSIGN(std::vector<LevelFormat> formats, describeStorage(type));
  if (type.getRank() != 2)
    return fail("the matrix is a batch");
  auto encoding = sparse::getSparseTensorEncoding(withoutFeatures(type));
  if (encoding.getExplicitVal())
    return fail("the matrix's encoding fixes its values");
  if (formats.back().kind == LevelKind::Structured)
    return fail("the matrix has a structured level");
  for (auto [depth, format] : llvm::enumerate(formats))
    if (format.kind == LevelKind::Singleton && encoding.isUniqueLvl(depth - 1))
      return fail("the matrix has a singleton level below a unique one");
  return ok();
}

bool sparseditto::isOnDevice(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto number = dyn_cast_if_present<IntegerAttr>(space))
    return number.getValue() == 1;
  auto name = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  return name && name.getValue() == gpu::AddressSpace::Global;
}
