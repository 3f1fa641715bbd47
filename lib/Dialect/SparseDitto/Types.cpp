//===- Types.cpp - The packed matrix --------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Types.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sparseditto;

#define GET_TYPEDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Types.cpp.inc"

void SparseDittoDialect::registerTypes() { addTypes<PackedType>(); }

LogicalResult PackedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t, int64_t, Type elementType, int64_t) {
  if (!elementType.isF32() && !elementType.isF64())
    return emitError() << "a packed matrix holds f32 or f64, not "
                       << elementType;
  return success();
}

Type PackedType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type elementType;
  if (parser.parseLess() || parser.parseDimensionList(shape) ||
      parser.parseType(elementType))
    return {};
  if (shape.size() != 2) {
    parser.emitError(start, "a packed matrix has two dimensions");
    return {};
  }
  int64_t width = kVector;
  if (succeeded(parser.parseOptionalComma())) {
    if (parser.parseKeyword("width") || parser.parseEqual())
      return {};
    if (succeeded(parser.parseOptionalQuestion())) {
      width = ShapedType::kDynamic;
    } else if (parser.parseInteger(width)) {
      return {};
    } else if (width < 0) {
      parser.emitError(start, "the width must not be negative");
      return {};
    }
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<PackedType>(start, parser.getContext(), shape[0],
                                       shape[1], elementType, width);
}

void PackedType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList({getRows(), getCols()});
  printer << 'x' << getElementType();
  if (getWidth() != kVector) {
    printer << ", width = ";
    printer.printDimensionList(getWidth());
  }
  printer << '>';
}
