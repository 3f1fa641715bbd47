//===- Attributes.h - What tuning leaves in the IR --------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H

#include "sparseditto/Dialect/SparseDitto/Config.h"
#include "sparseditto/Matrix/Features.h"
#include "sparseditto/Runtime/Device.h"

#include "sparseditto/Dialect/SparseDitto/AttributeEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "sparseditto/Dialect/SparseDitto/Attributes.h.inc"

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_ATTRIBUTES_H
