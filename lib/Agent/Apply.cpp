//===- Apply.cpp - What operators share in sd-run apply -------------------===//

#include "sparseditto/Agent/Apply.h"

using namespace sparseditto;

/// What to do about a value that is outside the range of `type`.
static const char *widerThan(ElementType type) {
  return type == ElementType::F16 ? "; tune with --dtype f32 or --dtype f64"
                                  : "; tune with --dtype f64";
}

Status sparseditto::explainRange(const Status &range, ElementType type) {
  if (range)
    return ok();
  return fail(range.message(), ", as values are outside the range of ",
              nameOf(type), widerThan(type));
}

Result<std::string> sparseditto::convertFrom(const std::string &file,
                                             std::span<const double> values,
                                             ElementType type) {
  Result<std::string> bytes = convertValues(values, type);
  if (!bytes)
    return fail("'", file, "': ", bytes.message(), widerThan(type));
  return bytes;
}
