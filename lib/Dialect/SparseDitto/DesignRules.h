//===- DesignRules.h - Which tuples are legal -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_DESIGNRULES_H
#define SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_DESIGNRULES_H

#include "sparseditto/Dialect/SparseDitto/Config.h"

namespace sparseditto {

// Each checks the fields of one attribute, on their own.
Status verifyRepr(const Tuple &tuple);
Status verifySchedule(const Tuple &tuple);
Status verifyHardware(const Tuple &tuple);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_DIALECT_SPARSEDITTO_DESIGNRULES_H
