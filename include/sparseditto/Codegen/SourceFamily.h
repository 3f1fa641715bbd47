//===- SourceFamily.h - The settings that a source declares -----*- C++ -*-===//

#ifndef SPARSEDITTO_CODEGEN_SOURCEFAMILY_H
#define SPARSEDITTO_CODEGEN_SOURCEFAMILY_H

#include "sparseditto/Codegen/Written.h"

namespace sparseditto {

/// The lines of a plan before its steps. Each member of the family is the same
/// source, with other numbers after its settings' equals signs.
class SourceFamily {
public:
  struct Setting {
    std::string name;
    /// In rising order.
    std::vector<int64_t> values;
    /// Where the source has its value.
    size_t start, size;
  };

  static Result<SourceFamily> of(llvm::StringRef source);

  /// Fails if `chosen` breaks one of the source's requirements.
  Result<std::string> member(const Constants &chosen) const;

  std::vector<Setting> settings;
  /// The values that this source has.
  Constants own;
  /// Whether it says that it is written for any pattern.
  bool isTemplate = false;
  /// Where its steps start.
  size_t stepsStart = 0;

private:
  Status addSetting(llvm::StringRef line, size_t start);

  std::string source;
  std::vector<std::string> requirements;
};

/// Such as "BLOCK = 256, UNROLL = 4".
std::string printConstants(const Constants &constants);

/// An expression with numbers in place of those names.
std::string substitute(llvm::StringRef expression, const Constants &constants);
/// Of an expression that has no names.
Result<int64_t> evaluateConstant(llvm::StringRef expression);

} // namespace sparseditto

#endif // SPARSEDITTO_CODEGEN_SOURCEFAMILY_H
