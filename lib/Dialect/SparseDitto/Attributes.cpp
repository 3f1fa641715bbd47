//===- Attributes.cpp - Designs and records of tuning ---------------------===//

#include "sparseditto/Dialect/SparseDitto/Attributes.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <charconv>
#include <cmath>

using namespace mlir;
using namespace sparseditto;

/// Unlike MLIR's own floats, these need no decimal point and no type.
static FailureOr<FloatAttr> parseNumber(AsmParser &parser) {
  bool negative = succeeded(parser.parseOptionalMinus());
  double value = 0;
  APInt whole;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(whole);
      parsed.has_value()) {
    if (failed(*parsed))
      return failure();
    value = whole.roundToDouble();
  } else if (parser.parseFloat(value)) {
    return failure();
  }
  return parser.getBuilder().getF64FloatAttr(negative ? -value : value);
}

static void printNumber(AsmPrinter &printer, FloatAttr number) {
  // Room for any double without an exponent, which MLIR's lexer would split.
  std::array<char, 400> text;
  char *end = std::to_chars(text.begin(), text.end(), number.getValueAsDouble(),
                            std::chars_format::fixed)
                  .ptr;
  printer << StringRef(text.data(), end - text.data());
}

#define GET_ATTRDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Attributes.cpp.inc"

namespace {
/// The features are long, and would otherwise be printed at every use.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &name) const override {
    if (!isa<EncodingAttr>(attribute))
      return AliasResult::NoAlias;
    name << "analyzed";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void SparseDittoDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "sparseditto/Dialect/SparseDitto/Attributes.cpp.inc"
      >();
  addInterfaces<Aliases>();
}

using Diagnose = function_ref<InFlightDiagnostic()>;

FeaturesAttr FeaturesAttr::get(MLIRContext *context, const Features &features) {
  Builder builder(context);
  NamedAttrList values;
  for (const FeatureInfo &feature : featureTable())
    values.append(feature.name,
                  builder.getF64FloatAttr(features.*feature.member));
  return get(context, values.getDictionary(context));
}

Features FeaturesAttr::getFeatures() const {
  Features features;
  for (const FeatureInfo &feature : featureTable())
    if (auto value = getValues().getAs<FloatAttr>(feature.name))
      features.*feature.member = value.getValueAsDouble();
  return features;
}

LogicalResult FeaturesAttr::verify(Diagnose emitError, DictionaryAttr values) {
  SmallVector<StringRef> names;
  for (const FeatureInfo &feature : featureTable())
    names.push_back(feature.name);
  for (NamedAttribute value : values) {
    if (!llvm::is_contained(names, value.getName().strref()))
      return emitError() << "unknown feature " << value.getName()
                         << "; expected one of " << llvm::join(names, ", ");
    auto number = dyn_cast<FloatAttr>(value.getValue());
    if (!number || !number.getValue().isFinite())
      return emitError() << "feature " << value.getName()
                         << " must be a finite number";
  }
  return success();
}

Attribute FeaturesAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  NamedAttrList values;
  auto parseFeature = [&]() -> ParseResult {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    FailureOr<FloatAttr> value = parseNumber(parser);
    if (failed(value))
      return failure();
    if (values.set(name, *value))
      return parser.emitError(start) << "feature '" << name << "' is repeated";
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseFeature))
    return {};
  MLIRContext *context = parser.getContext();
  return parser.getChecked<FeaturesAttr>(start, context,
                                         values.getDictionary(context));
}

void FeaturesAttr::print(AsmPrinter &printer) const {
  llvm::ListSeparator comma;
  printer << '<';
  for (const FeatureInfo &feature : featureTable())
    if (auto value = getValues().getAs<FloatAttr>(feature.name)) {
      printer << StringRef(comma) << feature.name << " = ";
      printNumber(printer, value);
    }
  printer << '>';
}

LogicalResult EncodingAttr::verify(Diagnose emitError, Attribute storage,
                                   FeaturesAttr) {
  if (!isSparseEncoding(storage))
    return emitError() << "expected a #sparse_tensor.encoding, not " << storage;
  return success();
}

TuningAttr TuningAttr::get(MLIRContext *context, Basis basis,
                           const DeviceInfo &target, std::optional<double> us,
                           std::optional<double> cusparseUs) {
  auto toNanosecond = [&](std::optional<double> time) {
    if (!time || !std::isfinite(*time))
      return FloatAttr();
    return Builder(context).getF64FloatAttr(std::round(*time * 1000) / 1000);
  };
  return get(context, kVersion, basis, target.name, target.sm,
             target.multiprocessors, target.sharedBytesPerBlock, target.l2Bytes,
             toNanosecond(us), toNanosecond(cusparseUs), {}, {});
}

TuningAttr TuningAttr::withSource(StringRef source, StringRef pattern) const {
  MLIRContext *context = getContext();
  return get(context, getVersion(), getBasis(), getDevice(), getSm(),
             getMultiprocessors(), getSharedBytes(), getL2Bytes(), getUs(),
             getCusparseUs(), StringAttr::get(context, pattern),
             StringAttr::get(context, source));
}

DeviceInfo TuningAttr::getTarget() const {
  return {.name = getDevice().str(),
          .emulated = getDevice() == DeviceInfo().name,
          .sm = getSm(),
          .multiprocessors = getMultiprocessors(),
          .sharedBytesPerBlock = getSharedBytes(),
          .l2Bytes = getL2Bytes()};
}

LogicalResult TuningAttr::verify(Diagnose emitError, int version, Basis,
                                 StringRef, int sm, int multiprocessors,
                                 int64_t sharedBytes, int64_t l2Bytes,
                                 FloatAttr, FloatAttr, StringAttr pattern,
                                 StringAttr source) {
  if (version != kVersion)
    return emitError() << "this op was tuned in format version " << version
                       << ", but only version " << kVersion << " can be read";
  if (sm <= 0 || multiprocessors <= 0 || sharedBytes <= 0 || l2Bytes <= 0)
    return emitError()
           << "sm, multiprocessors, shared_bytes and l2_bytes must be positive";
  if (bool(source) != (pattern && !pattern.empty()))
    return emitError() << "a source and its pattern must be given together";
  return success();
}
