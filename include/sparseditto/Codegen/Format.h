//===- Format.h - A layout and its design space -----------------*- C++ -*-===//
//
// A format holds a layout's settings, rules, proposals, neighbours and kernel.
// Its packer, in the runtime, is the only other piece.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_CODEGEN_FORMAT_H
#define SPARSEDITTO_CODEGEN_FORMAT_H

#include "sparseditto/Codegen/Workload.h"
#include "sparseditto/Dialect/SparseDitto/FormatRules.h"

namespace sparseditto {

using Designs = std::vector<Design>;

/// A family of designs, which the energy model ranks as one. Several formats
/// may add to the same.
struct Strategy {
  std::string_view name;
  /// Adds its sensible designs. Illegal ones are dropped later. It is empty for
  /// a strategy that never won, and that only stored designs belong to.
  std::function<void(const Workload &, Designs &)> propose;
  /// Whether it has a chance to win. It is then tried whatever its rank.
  std::function<bool(const Workload &)> isPromising = [](const Workload &) {
    return true;
  };
};

/// Collects the designs that are one step from `origin`. They may be illegal.
class Moves {
public:
  /// In place of the number of a part. Values are then read from the first.
  static constexpr size_t kEveryPart = SIZE_MAX;

  Moves(const Workload &w, const Design &origin,
        std::function<Design(Design)> repair)
      : w(w), origin(origin), repair(std::move(repair)) {}

  void offer(Design design) { found.push_back(repair(std::move(design))); }
  void vary(llvm::function_ref<void(Settings &)> change, size_t part = 0);
  void replace(size_t part, const Settings &settings) {
    vary([&](Settings &s) { s = settings; }, part);
  }
  template <typename T>
  void set(T Settings::*member, T value, size_t part = 0) {
    vary([&](Settings &s) { s.*member = value; }, part);
  }
  void doubleAndHalve(int Settings::*member, size_t part = 0);
  /// Moves a factor of two between two settings, either way.
  void trade(int Settings::*a, int Settings::*b, size_t part = 0);
  /// The steps that the setting's declaration gives.
  void step(const Setting &setting, size_t part = 0);

  const Workload &w;
  const Design &origin;
  Designs found;

private:
  std::function<Design(Design)> repair;
};

/// A design belongs to the format of its first part. The operators that take a
/// format say how they get its kernels.
class Format : public FormatRules {
public:
  using FormatRules::FormatRules;

  virtual std::vector<Strategy> strategies() const = 0;
  /// The strategy that a design belongs to, whoever proposed it.
  virtual std::string_view strategyOf(const Design &) const { return layout; }
  /// Fills in what its strategies leave open in a proposal.
  virtual void complete(const Workload &, Design &) const {}
  /// False for a legal design that is plainly unfit for the workload.
  virtual bool suits(const Workload &, const Design &) const { return true; }
  /// Whether its formula for the time is good enough without learned weights.
  virtual bool hasOwnFormula() const { return false; }

  /// The moves of `move`, and the steps of the settings that it has declared.
  Designs neighbours(const Workload &w, const Design &design) const;

protected:
  /// By default, the steps of `block` and of all settings that it takes.
  virtual void move(Moves &moves) const;
  /// Restores what must follow from other settings, after a move.
  virtual Design repair(const Workload &, const Design &origin,
                        Design moved) const {
    return moved;
  }
};

/// Null if the format of `part` is no `Kind`.
template <typename Kind = Format>
const Kind *formatOf(const Settings &part) {
  return dynamic_cast<const Kind *>(findFormat(part));
}

} // namespace sparseditto

/// Defines a format for a line `SD_REGISTER_FORMAT(name)`, as in
/// lib/Operators/Registry.cpp.
#define SD_DEFINE_FORMAT(name, ...)                                            \
  namespace sparseditto::formats {                                             \
  const Format &name() {                                                       \
    static const __VA_ARGS__ format;                                           \
    return format;                                                             \
  }                                                                            \
  }

/// In a function of the namespace sparseditto::formats.
#define SD_REGISTER_FORMAT(name)                                               \
  const Format &name();                                                        \
  registerFormat(name())

#endif // SPARSEDITTO_CODEGEN_FORMAT_H
