//===- Types.cpp - The packed matrix --------------------------------------===//

#include "sparseditto/Dialect/SparseDitto/Types.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace sparseditto;

#define GET_TYPEDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Types.cpp.inc"

void SparseDittoDialect::registerTypes() { addTypes<PackedType>(); }

llvm::hash_code sparseditto::hash_value(const DenseForm &form) {
  return llvm::hash_combine(form.operandType(ElementType::F32), form.halfResult,
                            form.epilogue, form.algebra.text);
}

Type sparseditto::floatTypeOf(MLIRContext *context, ElementType type) {
  // In the order of ElementType.
  Type types[] = {Float32Type::get(context), Float64Type::get(context),
                  Float16Type::get(context), BFloat16Type::get(context)};
  return types[int(type)];
}

std::optional<ElementType> sparseditto::elementTypeOf(Type type) {
  for (ElementType known : {ElementType::F32, ElementType::F64,
                            ElementType::F16, ElementType::BF16})
    if (type == floatTypeOf(type.getContext(), known))
      return known;
  return std::nullopt;
}

Type sparseditto::sumTypeOf(Type element) {
  return element.isF64() ? element : Float32Type::get(element.getContext());
}

LogicalResult PackedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t, int64_t, Type elementType, int64_t,
                                 DenseForm form) {
  if (!form.algebra.isPlain())
    return form.half || form.epilogue
               ? emitError() << "a semiring goes with no 16-bit operand and "
                                "no epilogue"
               : success();
  if (!elementTypeOf(elementType))
    return emitError() << "a packed matrix holds f16, bf16, f32 or f64, not "
                       << elementType;
  if (form.half && elementType.isF64())
    return emitError() << "a matrix of f64 needs x of f64";
  return success();
}

static ParseResult parseWidth(AsmParser &parser, int64_t &width) {
  SMLoc start = parser.getCurrentLocation();
  width = ShapedType::kDynamic;
  if (succeeded(parser.parseOptionalQuestion()))
    return success();
  if (parser.parseInteger(width))
    return failure();
  if (width < 0)
    return parser.emitError(start, "the width must not be negative");
  return success();
}

static ParseResult parseAlgebra(AsmParser &parser, Type element,
                                Algebra &algebra) {
  SMLoc start = parser.getCurrentLocation();
  std::string text;
  if (parser.parseString(&text))
    return failure();
  std::optional<NumberType> type = NumberType::of(element);
  Result<Semiring> ring = type ? Semiring::parse(text, *type)
                               : fail("a semiring takes f32, f64, i32 or i1");
  if (!ring)
    return parser.emitError(start, ring.message());
  algebra = ring->algebra();
  return success();
}

/// Parses the clause after a comma.
static ParseResult parseClause(AsmParser &parser, Type element, int64_t &width,
                               DenseForm &form) {
  SMLoc start = parser.getCurrentLocation();
  StringRef key, value;
  if (parser.parseKeyword(&key))
    return failure();
  if (key == "epilogue") {
    form.epilogue = true;
    return success();
  }
  if (parser.parseEqual())
    return failure();
  if (key == "width")
    return parseWidth(parser, width);
  if (key == "semiring")
    return parseAlgebra(parser, element, form.algebra);
  if (parser.parseKeyword(&value))
    return failure();
  if (key == "x" && (value == "f16" || value == "bf16"))
    form.half = value == "f16" ? ElementType::F16 : ElementType::BF16;
  else if (key == "y" && form.half && value == nameOf(*form.half))
    form.halfResult = true;
  else
    return parser.emitError(start)
           << key << " = " << value << " is not supported; expected width, "
           << "x = f16 or bf16, then y = the same, or epilogue";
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
  DenseForm form;
  while (succeeded(parser.parseOptionalComma()))
    if (parseClause(parser, elementType, width, form))
      return {};
  if (parser.parseGreater())
    return {};
  return parser.getChecked<PackedType>(start, parser.getContext(), shape[0],
                                       shape[1], elementType, width, form);
}

void PackedType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList({getRows(), getCols()});
  printer << 'x' << getElementType();
  if (getWidth() != kVector) {
    printer << ", width = ";
    printer.printDimensionList(getWidth());
  }
  DenseForm form = getForm();
  if (form.half)
    printer << ", x = " << nameOf(*form.half);
  if (form.half && form.halfResult)
    printer << ", y = " << nameOf(*form.half);
  if (form.epilogue)
    printer << ", epilogue";
  if (!form.algebra.isPlain()) {
    printer << ", semiring = ";
    printer.printString(form.algebra.text);
  }
  printer << '>';
}
