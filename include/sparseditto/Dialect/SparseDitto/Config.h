//===- Config.h - A design as an attribute, and as text ---------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_H

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/FormatRules.h"

#include "mlir/IR/Attributes.h"

namespace sparseditto {

/// As `#sparseditto.config<...>`. The design need not be legal.
std::string printDesign(const Design &design);
Result<Design> parseDesign(llvm::StringRef text);

/// All formats and settings, as Markdown.
std::string describeSettings();

} // namespace sparseditto

#define GET_ATTRDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Config.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_CONFIG_H
