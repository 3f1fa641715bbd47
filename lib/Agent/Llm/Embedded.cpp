//===- Embedded.cpp - Files that the build puts in the binary -------------===//

#include "Embedded.h"

#include <map>

std::string_view sparseditto::llm::embeddedFile(std::string_view name) {
  static const std::map<std::string_view, std::string_view> files = {
#include "Prompts.inc"
#include "Records.inc"
  };
  return files.at(name);
}
