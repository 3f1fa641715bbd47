//===- ByteSize.h - Amounts of memory as text -------------------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_BYTESIZE_H
#define SPARSEDITTO_SUPPORT_BYTESIZE_H

#include "sparseditto/Support/Result.h"

#include <cstdint>

namespace sparseditto {

/// Reads a positive number of bytes, such as 4096, 256MB or 1.5GiB. Letter case
/// is ignored, and only the units with an "i" are powers of two.
Result<int64_t> parseByteSize(std::string_view text);

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_BYTESIZE_H
