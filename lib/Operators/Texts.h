//===- Texts.h - Files that the build puts in the binary --------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_TEXTS_H
#define SPARSEDITTO_LIB_OPERATORS_TEXTS_H

#include <string_view>

namespace sparseditto {

/// A `.md` or `.cu` file of an operator, by its path from this folder.
std::string_view operatorText(std::string_view path);

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_OPERATORS_TEXTS_H
