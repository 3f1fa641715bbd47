//===- References.cpp - What a source may use, in words -------------------===//

#include "sparseditto/Codegen/Written.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace sparseditto;
using llvm::StringRef;

/// By its path from the folder `include`.
static StringRef embeddedHeader(std::string_view path) {
  static const std::map<std::string_view, StringRef> files = {
#include "WrittenHeaders.inc"
  };
  return files.at(path);
}

StringRef sparseditto::deviceHeader() {
  return embeddedHeader("sparseditto.cuh");
}

std::string sparseditto::describeDeviceHeader() {
  std::string text;
  for (StringRef rest = deviceHeader();
       !(rest = rest.substr(rest.find("\n/// "))).empty();) {
    while (rest.consume_front("\n///")) {
      text +=
          "//" + rest.take_until([](char c) { return c == '\n'; }).str() + "\n";
      rest = rest.substr(rest.find('\n'));
    }
    size_t end =
        rest.starts_with("\nenum") ? rest.find("};") + 1
        : rest.starts_with("\n#define")
            ? rest.find(" _Pragma")
            : std::min({rest.find(";"), rest.find(" {\n"),
                        rest.take_front(rest.find(") { ")).size() + 1});
    StringRef declaration = rest.take_front(end).ltrim();
    text += llvm::join(llvm::split(declaration, "SD_DEVICE "), "") +
            (declaration.starts_with('#') ? "\n" : ";\n");
  }
  return text;
}

Constants sparseditto::usualParameters(const PackerInfo &packer,
                                       ElementType type) {
  Constants usual;
  for (const PackerParameter &own : packer.parameters)
    if (own.usual)
      usual.emplace(own.name,
                    own.usual == kValueSize ? sizeOf(type) : *own.usual);
  return usual;
}

/// Its comments and declarations, without its frame.
static std::string describeFormat(std::string_view file) {
  std::string text;
  for (StringRef line :
       llvm::split(embeddedHeader(concat("sparseditto/Runtime/", file)), '\n'))
    if (!line.empty() && !line.starts_with('#') && !line.starts_with("//===") &&
        !line.contains("namespace "))
      text += line.str() + "\n";
  return text;
}

std::string sparseditto::describePacker(const PackerInfo &packer) {
  std::string text = concat("## `", packer.name, "`\n\n", packer.summary, "\n");
  if (!packer.parameters.empty())
    text += "\nParameters:\n\n";
  for (const auto &[name, meaning, usual] : packer.parameters)
    text += concat("- `", name,
                   !usual                ? ""
                   : usual == kValueSize ? "=sizeof(real)"
                                         : concat("=", *usual),
                   "`: ", meaning, "\n");
  if (!packer.results.empty())
    text += "\nResults:\n\n";
  for (const auto &[name, meaning] : packer.results)
    text += concat("- `", name, "`: ", meaning, "\n");
  return text;
}

std::string
sparseditto::describeFormats(llvm::ArrayRef<const PackerInfo *> packers) {
  std::set<std::string_view> files;
  for (const PackerInfo *packer : packers)
    files.insert(packer->formats.begin(), packer->formats.end());
  std::string text;
  for (std::string_view file : files)
    text += describeFormat(file);
  return text.empty() ? "" : "```cpp\n" + text + "```\n";
}
