//===- Fields.h - A design's fields as numbers ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_AGENT_FIELDS_H
#define SPARSEDITTO_LIB_AGENT_FIELDS_H

#include "sparseditto/Dialect/SparseDitto/Config.h"

#include <span>

namespace sparseditto {

struct FieldInfo {
  /// As in the config's text.
  const char *name;
  int (*read)(const Tuple &);
};

std::span<const FieldInfo> fieldTable();

/// The fields in which two designs differ. A part that only one has, or that
/// has another accumulator, counts as several.
int countDifferences(const Design &a, const Design &b);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_AGENT_FIELDS_H
