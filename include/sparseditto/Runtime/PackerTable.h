//===- PackerTable.h - What each packer takes and gives ---------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_PACKERTABLE_H
#define SPARSEDITTO_RUNTIME_PACKERTABLE_H

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sparseditto {

struct PackerParameter {
  std::string_view name, meaning;
  /// What a written plan passes if it says nothing: one thread for a row, and
  /// no frills. kValueSize stands for the bytes of the matrix's type.
  std::optional<int64_t> usual;
};
constexpr int64_t kValueSize = -1;

struct PackerResult {
  std::string_view name, meaning;
};

struct PackerInfo {
  const PackerParameter *findParameter(std::string_view wanted) const;
  bool gives(std::string_view result) const;

  std::string_view name, summary;
  std::vector<PackerParameter> parameters;
  std::vector<PackerResult> results;
  /// The headers in this folder that describe its arrays.
  std::vector<std::string_view> formats;
};

/// A packer takes no parameter and gives no result that is not listed here.
std::span<const PackerInfo> packerTable();
/// Null if there is none of that name.
const PackerInfo *findPacker(std::string_view name);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_PACKERTABLE_H
