//===- Contract.cpp - A contraction's maps and body -----------------------===//

#include "sparseditto/Dialect/SparseDitto/Ops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace sparseditto;

Result<std::array<bool, 3>> ContractOp::orient(ArrayRef<AffineMap> maps) {
  Failure mismatch = fail("its indexing maps are not those of a product");
  if (maps.size() != 3)
    return mismatch;
  AffineMap a = maps[0], x = maps[1], y = maps[2];
  unsigned rank = y.getNumResults();
  for (AffineMap map : maps)
    if (!map.isProjectedPermutation() || map.getNumDims() != rank + 1)
      return mismatch;
  if (a.getNumResults() != 2 || x.getNumResults() != rank || rank < 1 ||
      rank > 2)
    return mismatch;
  bool transposed = !y.isFunctionOfDim(a.getDimPosition(0));
  unsigned i = a.getDimPosition(transposed), k = a.getDimPosition(!transposed);
  if (y.isFunctionOfDim(k) || x.isFunctionOfDim(i))
    return mismatch;
  return std::array{transposed, x.getDimPosition(0) != k,
                    y.getDimPosition(0) != i};
}

static SmallVector<AffineMap> mapsOf(ContractOp op) {
  return llvm::to_vector(op.getIndexingMaps().getAsValueRange<AffineMapAttr>());
}

bool ContractOp::isTransposed(int operand) {
  return (*orient(mapsOf(*this)))[operand];
}

void ContractOp::setTransposed(bool value) {
  SmallVector<AffineMap> maps = mapsOf(*this);
  if (value != getTransposed())
    maps[0] = maps[0].getSubMap({1, 0});
  setIndexingMapsAttr(Builder(*this).getAffineMapArrayAttr(maps));
}

static Result<std::optional<double>> numberOf(TypedAttr attribute, Type type) {
  if (!attribute)
    return std::optional<double>();
  if (auto real = dyn_cast<FloatAttr>(attribute);
      real && real.getType() == type)
    return std::optional(real.getValueAsDouble());
  auto whole = dyn_cast<IntegerAttr>(attribute);
  if (!whole || whole.getType() != type)
    return fail("'neutral' and 'absent' must have the type of y's elements");
  return std::optional(
      NumberType::of(type)->fit(double(whole.getValue().getSExtValue())));
}

Result<Semiring> ContractOp::getSemiring() {
  Block &body = getRegion().front();
  Type element = getElementTypeOrSelf(getY()), entry;
  // A packed matrix has converted its entries already.
  if (isa<PackedType>(getMatrix().getType()))
    entry = body.getNumArguments() ? body.getArgument(0).getType() : element;
  else
    entry = getElementTypeOrSelf(getMatrix());
  if (body.getArgumentTypes() != TypeRange{entry, element, element} ||
      !isa<YieldOp>(body.back()) ||
      body.back().getOperand(0).getType() != element)
    return fail("its body must take an element each of A, x and y, and yield "
                "one of y");
  for (Operation &op : body)
    if (!isMemoryEffectFree(&op))
      return fail("its body has ", op.getName().getStringRef().str());
  NumberType type = *NumberType::of(element);
  SD_ASSIGN(Formula update, readUpdate(body, type));
  SD_ASSIGN(std::optional<double> neutral, numberOf(getNeutralAttr(), element));
  SD_ASSIGN(std::optional<double> absent, numberOf(getAbsentAttr(), element));
  SD_ASSIGN(Semiring ring, Semiring::split(update, type, neutral));
  if (neutral && Formula::of(*neutral + 0.0) != Formula::of(ring.neutral))
    return fail("the neutral element of its reduction is ",
                Formula::of(ring.neutral).print());
  if (absent)
    SD_TRY(ring.setAbsent(*absent));
  return ring;
}

DenseForm ContractOp::getDenseForm() {
  return {.algebra = getSemiring()->algebra()};
}
