//===- SourceFamily.cpp - The settings that a source declares -------------===//

#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Runtime/Expression.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <set>

using namespace sparseditto;
using llvm::StringRef;

static constexpr size_t kMostSettings = 16, kMostValues = 64;

std::string sparseditto::substitute(StringRef expression,
                                    const Constants &constants) {
  auto isOfName = [](char c) {
    return llvm::isAlnum(c) || c == '_' || c == '.';
  };
  std::string text;
  while (!expression.empty()) {
    StringRef word = expression.take_front(
        std::max<size_t>(1, expression.take_while(isOfName).size()));
    auto found = constants.find(word.str());
    text += found == constants.end() ? word.str() : concat(found->second);
    expression = expression.drop_front(word.size());
  }
  return text;
}

Result<int64_t> sparseditto::evaluateConstant(StringRef expression) {
  SD_ASSIGN(Expression parsed,
            Expression::parse(expression, [](auto) { return nullptr; }));
  return parsed.evaluate();
}

std::string sparseditto::printConstants(const Constants &constants) {
  std::vector<std::string> each;
  for (const auto &[name, value] : constants)
    each.push_back(concat(name, " = ", value));
  return llvm::join(each, ", ");
}

Result<StringRef> sparseditto::findScript(StringRef source) {
  static const llvm::Regex opening("/\\* *plan[ \t\r]*\n");
  llvm::SmallVector<StringRef> match;
  if (!opening.match(source, &match))
    return fail(
        "the source has no comment that starts with the line '/* plan'");
  return source.substr(match[0].end() - source.begin()).split("*/").first;
}

Status SourceFamily::addSetting(StringRef line, size_t start) {
  static const llvm::Regex form(
      "^([A-Z][A-Z_0-9]*)[ \t]*=[ \t]*([0-9]+)([ \t]+in[ \t]+(.*))?$");
  llvm::SmallVector<StringRef> match;
  uint32_t value;
  if (!form.match(line, &match) || match[2].getAsInteger(10, value) ||
      value > INT32_MAX)
    return fail("expected a name in capitals, its value and its choices, such "
                "as BLOCK = 256 in 128, 256, 512 or UNROLL = 4 in 1..8");
  std::set<int64_t> values = {value};
  llvm::SmallVector<StringRef> choices;
  llvm::SplitString(match[4], choices, " \t,{}[]");
  for (StringRef choice : choices) {
    auto [least, most] = choice.split("..");
    uint32_t first, last;
    if (least.getAsInteger(10, first) ||
        (choice.contains("..") ? most : least).getAsInteger(10, last) ||
        last < first || last > INT32_MAX)
      return fail("'", choice.str(), "' is neither a number nor a range");
    for (int64_t own = first; own <= last && values.size() <= kMostValues;
         ++own)
      values.insert(own);
  }
  if (values.size() > kMostValues || settings.size() == kMostSettings)
    return fail("there may be ", kMostSettings, " settings, with ", kMostValues,
                " values each");
  if (match[1] == "WIDTH" || !own.emplace(match[1], value).second)
    return fail("the name '", match[1].str(), "' is taken");
  settings.push_back({match[1].str(),
                      {values.begin(), values.end()},
                      start + (match[2].begin() - line.begin()),
                      match[2].size()});
  return ok();
}

Result<SourceFamily> SourceFamily::of(StringRef source) {
  SD_ASSIGN(StringRef script, findScript(source));
  SourceFamily self;
  self.source = source;
  bool hasSettings = false;
  for (StringRef whole : llvm::split(script, '\n')) {
    StringRef line = whole.split("//").first.trim(" \t\r;");
    if (line == "any pattern") {
      self.isTemplate = true;
    } else if (line == "settings:") {
      hasSettings = true;
    } else if (!line.empty() && (!hasSettings || line.ends_with(':'))) {
      self.stepsStart = whole.begin() - script.begin();
      SD_TRY(self.member(self.own));
      return self;
    } else if (line.consume_front("require")) {
      self.requirements.push_back(line.trim().str());
    } else if (!line.empty()) {
      if (Status added = self.addSetting(line, line.begin() - source.begin());
          !added)
        return fail("in the plan, at '", line.str(), "': ", added.message());
    }
  }
  self.stepsStart = script.size();
  return self;
}

Result<std::string> SourceFamily::member(const Constants &chosen) const {
  for (const std::string &requirement : requirements)
    if (Result<int64_t> holds =
            evaluateConstant(substitute(requirement, chosen));
        !holds || !*holds)
      return fail("in the plan, at 'require", requirement, "': ",
                  holds ? "it does not hold for " + printConstants(chosen)
                        : holds.message() + " (it may name only settings)");
  std::string text = source;
  for (const Setting &setting : llvm::reverse(settings))
    text.replace(setting.start, setting.size, concat(chosen.at(setting.name)));
  return text;
}
