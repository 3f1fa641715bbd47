//===- FormatRules.h - Which designs are legal ------------------*- C++ -*-===//

#ifndef SPARSEDITTO_DIALECT_SPARSEDITTO_FORMATRULES_H
#define SPARSEDITTO_DIALECT_SPARSEDITTO_FORMATRULES_H

#include "sparseditto/Dialect/SparseDitto/Settings.h"

#include <deque>

namespace sparseditto {

using SettingNames = std::vector<std::string_view>;

/// What the dialect knows of a format; Codegen/Format.h has the rest.
class FormatRules {
public:
  /// `taken` names the shared settings that it takes, beside `upto` and the
  /// required ones. Without `split` it checks that itself.
  FormatRules(std::string_view layout, std::optional<Split> split,
              SettingNames taken, std::string_view description)
      : layout(layout), description(description), split(split),
        taken(std::move(taken)) {}
  virtual ~FormatRules() = default;

  /// Whether a part is of this format. The last one to be registered is asked
  /// first.
  virtual bool holds(const Settings &s) const { return s.layout == layout; }
  /// How errors name the format of a part.
  virtual std::string subject(const Settings &s) const {
    return concat("layout = ", layout);
  }
  /// Its own rules, for a part whose settings are all taken and in range.
  virtual Status verifyPart(const Settings &s) const { return ok(); }
  /// For a design that starts with this format. By default it has one part.
  virtual Status verifyParts(const Design &design) const;

  /// Refuses the first setting that is set and not among `names`.
  Status takesOnly(const Settings &s, const SettingNames &names) const;

  const std::string_view layout;
  /// For people and language models.
  const std::string_view description;
  const std::optional<Split> split;
  SettingNames taken;
  std::deque<Setting> declared;

protected:
  /// Gives the format a setting of its own. Stored weights and configs refer to
  /// its name, which no other setting may have.
  const Setting &declare(Setting setting) {
    taken.push_back(setting.name);
    return declared.emplace_back(std::move(setting));
  }
};

/// Only before any design is used. The format must stay alive.
void registerFormat(const FormatRules &format);
std::span<const FormatRules *const> registeredFormats();

/// The format of a part, or null if none holds it.
const FormatRules *findFormat(const Settings &part);

/// The rules that a config's verifier applies.
Status verifyDesign(const Design &design);

inline Status require(bool holds, const char *rule) {
  return holds ? ok() : fail(rule);
}
inline Status inRange(const char *name, int value, int least, int most) {
  return Domain::range(least, most).check(name, value);
}
inline Status powerOfTwo(const char *name, int value, int least, int most) {
  return Domain::powersOfTwo(least, most).check(name, value);
}

} // namespace sparseditto

#endif // SPARSEDITTO_DIALECT_SPARSEDITTO_FORMATRULES_H
