//===- FormatRules.cpp - Which designs are legal --------------------------===//

#include "sparseditto/Dialect/SparseDitto/FormatRules.h"

using namespace sparseditto;

static std::vector<const FormatRules *> &allFormats() {
  static std::vector<const FormatRules *> formats;
  return formats;
}

void sparseditto::registerFormat(const FormatRules &format) {
  addLayoutName(format.layout);
  llvm::for_each(format.declared, addSetting);
  for (llvm::StringRef name : format.taken)
    if (!findSetting(name))
      llvm::report_fatal_error("a format takes the unknown setting " + name);
  allFormats().push_back(&format);
}

std::span<const FormatRules *const> sparseditto::registeredFormats() {
  return allFormats();
}

const FormatRules *sparseditto::findFormat(const Settings &part) {
  for (const FormatRules *format : llvm::reverse(allFormats()))
    if (format->holds(part))
      return format;
  return nullptr;
}

Status FormatRules::takesOnly(const Settings &s,
                              const SettingNames &names) const {
  for (const Setting &setting : settingTable())
    if (setting.get(s) != setting.fallback && !setting.isRequired() &&
        setting.group != Group::Config &&
        !llvm::is_contained(names, setting.name))
      return fail(subject(s), " takes no ", setting.name);
  return ok();
}

Status FormatRules::verifyParts(const Design &design) const {
  if (design.size() > 1)
    return fail("a composite takes no ", subject(design.front()));
  return require(!design.front().upto, "upto needs a rest for the longer rows");
}

Status sparseditto::verifyDesign(const Design &design) {
  SD_TRY(require(!design.empty(), "a design needs at least one part"));
  for (const Settings &s : design) {
    const FormatRules *format = findFormat(s);
    if (!format)
      return fail("unknown layout '", s.layout, "'");
    for (const Setting &setting : settingTable())
      SD_TRY(setting.domain.check(setting.name, setting.get(s)));
    SD_TRY(require(!s.keep || s.cache == CachePolicy::Stream,
                   "keep needs cache = stream"));
    SD_TRY(require(s.occupancy * s.block <= 2048,
                   "occupancy * block must be at most 2048 threads"));
    if (format->split && s.split != format->split)
      return fail(format->subject(s),
                  " needs split = ", stringifySplit(*format->split).str());
    SD_TRY(format->takesOnly(s, format->taken));
    SD_TRY(format->verifyPart(s));
  }
  return findFormat(design.front())->verifyParts(design);
}
