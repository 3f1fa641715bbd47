//===- Settings.h - Designs and their settings ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_SETTINGS_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_SETTINGS_H

#include "sparseditto/Dialect/SparseDitto/Enums.h"
#include "sparseditto/Support/Result.h"

#include "mlir/IR/OpImplementation.h"

#include <map>
#include <span>
#include <vector>

namespace sparseditto {

constexpr int kWarpSize = 32;
constexpr int kMostParts = 8;

/// The settings of one part of a design, which a search can vary freely.
struct Settings {
  /// The text must outlive it, as a format's own name does.
  std::string_view layout = "csr";
#define SETTING(type, member, fallback, ...) type member = fallback;
#include "sparseditto/Dialect/SparseDitto/Settings.def"
  /// Those that formats declare, where they differ from their defaults.
  std::map<std::string_view, int> declared;

  /// The slots in a warp.
  int slots() const { return kWarpSize / lanes; }
  int warps() const { return block / kWarpSize; }
  /// The teams in a block.
  int teams() const { return block / (team * lanes); }
  /// The width of a column tile.
  int tile() const { return lanes * vector; }
  /// Whether it is a bin that sorts in a network of shuffles.
  bool isNetwork() const {
    return accumulator == Accumulator::Sort && combine == Combine::Ordered;
  }
  /// Whether it is a bin whose warps work on several rows in step.
  bool isNarrow() const {
    return accumulator == Accumulator::Merge ||
           accumulator == Accumulator::Masks || isNetwork();
  }
  /// Whether it is a bin that reads B's rows as masks of 32 columns.
  bool readsMasks() const {
    return accumulator == Accumulator::Masks || blockCols == 32;
  }
  auto operator<=>(const Settings &) const = default;
};

llvm::hash_code hash_value(const Settings &settings); // NOLINT: LLVM's name

/// One way to compute a product: its parts, from the shortest rows to the
/// longest.
using Design = std::vector<Settings>;

/// Where a setting stands in the text of a config.
enum class Group : uint8_t { Repr, Schedule, Hardware, Config };

/// What a setting may be. Its names stand for the numbers from 0 on.
struct Domain {
  static Domain range(int least, int most, int step = 1) {
    return {least, most, step};
  }
  static Domain powersOfTwo(int least, int most) { return {least, most, 0}; }
  static Domain oneOf(std::vector<std::string_view> names) {
    return {0, int(names.size()) - 1, 1, std::move(names)};
  }
  static Domain flag() { return oneOf({"false", "true"}); }
  template <typename Enum>
  static Domain casesOf() {
    std::vector<std::string_view> names;
    while (!stringifyEnum(Enum(names.size())).empty())
      names.push_back(stringifyEnum(Enum(names.size())));
    return oneOf(std::move(names));
  }

  bool isFlag() const { return !names.empty() && names[0] == "false"; }
  bool contains(int value) const;
  /// Refuses any other value, as that of the setting `name`.
  Status check(std::string_view name, int value) const;

  int least, most;
  /// They are its multiples, or powers of two if it is 0.
  int step;
  std::vector<std::string_view> names;
};

/// The declaration of a setting. Its text, its place in a language model's
/// schema, its search moves and its input to the learned models follow from it.
struct Setting {
  int get(const Settings &settings) const;
  void set(Settings &settings, int value) const;
  /// Takes a name or a whole number. It does not check the number.
  Status set(Settings &settings, llvm::StringRef text) const;
  std::string print(int value) const;
  /// The values that are one step from `value`.
  std::vector<int> stepsFrom(int value) const;
  /// Every config names these.
  bool isRequired() const {
    return name == "layout" || name == "split" || name == "block";
  }

  std::string_view name;
  Group group;
  Domain domain;
  int fallback;
  std::string_view meaning;
  /// Null unless it is a member of Settings.
  int (*read)(const Settings &) = nullptr;
  void (*write)(Settings &, int) = nullptr;
};

/// Those of all registered formats, in the order of a config's text.
std::span<const Setting> settingTable();
/// Null if there is none of that name.
const Setting *findSetting(std::string_view name);

/// For registerFormat.
void addLayoutName(std::string_view name);
void addSetting(const Setting &setting);

/// Whether equal inputs give equal bits in every run.
bool isDeterministic(const Design &design);

/// The settings in which two designs differ. A part that only one has counts as
/// several.
int countDifferences(std::span<const Settings> a, std::span<const Settings> b);

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_SETTINGS_H
