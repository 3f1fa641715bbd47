//===- Attributes.h - Designs and records of tuning -------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/FormatRules.h"
#include "sparseditto/Matrix/Features.h"
#include "sparseditto/Runtime/Device.h"

namespace sparseditto {

/// As `#sparseditto.config<...>`. The design need not be legal.
std::string printDesign(const Design &design);
Result<Design> parseDesign(llvm::StringRef text);

/// All formats and settings, as Markdown.
std::string describeSettings();

} // namespace sparseditto

#define GET_ATTRDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Attributes.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H
