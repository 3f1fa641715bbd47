//===- Settings.cpp - Designs and their settings --------------------------===//

#include "sparseditto/Dialect/SparseDitto/Settings.h"

using namespace sparseditto;

bool Domain::contains(int value) const {
  return value >= least && value <= most &&
         (step ? value % step == 0 : llvm::isPowerOf2_32(value));
}

Status Domain::check(std::string_view name, int value) const {
  if (contains(value))
    return ok();
  return fail(name, " = ", value, " is not supported; expected ",
              step == 1 ? ""
              : step    ? concat("a multiple of ", step, " from ")
                        : "a power of two from ",
              least, " to ", most);
}

int Setting::get(const Settings &settings) const {
  if (read)
    return read(settings);
  auto found = settings.declared.find(name);
  return found == settings.declared.end() ? fallback : found->second;
}

void Setting::set(Settings &settings, int value) const {
  if (write)
    write(settings, value);
  else if (value == fallback)
    settings.declared.erase(name);
  else
    settings.declared[name] = value;
}

Status Setting::set(Settings &settings, llvm::StringRef text) const {
  const std::vector<std::string_view> &names = domain.names;
  int value = int(llvm::find(names, std::string_view(text)) - names.begin());
  // MLIR takes a number for a flag too.
  bool takesNumber = names.empty() || (domain.isFlag() && text.size() == 1);
  if ((takesNumber && text.getAsInteger(10, value)) ||
      (!names.empty() && !domain.contains(value)))
    return fail(name, " = ", text.take_front(40).str(),
                " is not supported; expected ",
                names.empty() ? concat(domain.least, " to ", domain.most)
                              : "one of " + llvm::join(names, ", "));
  set(settings, value);
  return ok();
}

std::string Setting::print(int value) const {
  return domain.names.empty() ? concat(value) : concat(domain.names[value]);
}

std::vector<int> Setting::stepsFrom(int value) const {
  std::vector<int> steps = {value ? int(2 * unsigned(value)) : domain.step,
                            value / 2};
  if (!domain.names.empty())
    llvm::append_range(steps = {}, llvm::seq(domain.most + 1));
  std::erase_if(
      steps, [&](int step) { return step == value || !domain.contains(step); });
  return steps;
}

static std::vector<Setting> &allSettings();

/// The layouts are numbered as they were registered.
static int readLayout(const Settings &settings) {
  const std::vector<std::string_view> &names = allSettings()[0].domain.names;
  return int(llvm::find(names, settings.layout) - names.begin());
}

static void writeLayout(Settings &settings, int number) {
  settings.layout = allSettings()[0].domain.names[number];
}

static std::vector<Setting> &allSettings() {
  static std::vector<Setting> table = [] {
    std::vector<Setting> shared = {
        {"layout", Group::Repr, Domain::oneOf({}), 0, "value layout",
         readLayout, writeLayout},
#define SETTING(type, member, fallback, name, group, domain, meaning)          \
  {name,                                                                       \
   Group::group,                                                               \
   Domain::domain,                                                             \
   int(fallback),                                                              \
   meaning,                                                                    \
   [](const Settings &s) { return int(s.member); },                            \
   [](Settings &s, int value) { s.member = type(value); }},
#include "sparseditto/Dialect/SparseDitto/Settings.def"
    };
    std::ranges::stable_sort(shared, {}, &Setting::group);
    return shared;
  }();
  return table;
}

std::span<const Setting> sparseditto::settingTable() { return allSettings(); }

const Setting *sparseditto::findSetting(std::string_view name) {
  auto found = std::ranges::find(allSettings(), name, &Setting::name);
  return found == allSettings().end() ? nullptr : &*found;
}

void sparseditto::addLayoutName(std::string_view name) {
  Domain &layouts = allSettings()[0].domain;
  if (!llvm::is_contained(layouts.names, name))
    layouts.names.push_back(name);
  layouts = Domain::oneOf(layouts.names);
}

void sparseditto::addSetting(const Setting &setting) {
  if (findSetting(setting.name))
    llvm::report_fatal_error("two settings are called " +
                             llvm::StringRef(setting.name));
  allSettings().insert(std::ranges::upper_bound(allSettings(), setting.group,
                                                {}, &Setting::group),
                       setting);
}

llvm::hash_code sparseditto::hash_value(const Settings &settings) {
  llvm::hash_code hash = 0;
  for (const Setting &setting : settingTable())
    hash = llvm::hash_combine(hash, setting.get(settings));
  return hash;
}

bool sparseditto::isDeterministic(const Design &design) {
  return llvm::all_of(design, [](const Settings &part) {
    return part.combine == Combine::Ordered;
  });
}

/// What it counts to add, drop or replace a part.
static constexpr int kWholePart = 3;

int sparseditto::countDifferences(std::span<const Settings> a,
                                  std::span<const Settings> b) {
  if (a.empty() || b.empty())
    return kWholePart * int(a.size() + b.size());
  // A search spends much of its own time here, so members are read directly.
  int own = a[0].layout != b[0].layout;
#define SETTING(type, member, ...) own += a[0].member != b[0].member;
#include "sparseditto/Dialect/SparseDitto/Settings.def"
  if (a[0].declared != b[0].declared)
    for (const Setting &setting : settingTable())
      own += !setting.read && setting.get(a[0]) != setting.get(b[0]);
  int count = own + countDifferences(a.subspan(1), b.subspan(1));
  if (a.size() < b.size())
    std::swap(a, b);
  if (own && a.size() > b.size())
    count = std::min(count, kWholePart + countDifferences(a.subspan(1), b));
  return count;
}
