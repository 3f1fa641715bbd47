//===- HiddenUrls.cpp - Keeping URLs' secrets off a command line ----------===//
//
// Usage errors, crash reports, printed pipelines and `ps` all quote the command
// line, and a model's URL may hold a key.
//
//===----------------------------------------------------------------------===//

#include "Secrets.h"
#include "sparseditto/Agent/Llm/Model.h"

#include "llvm/ADT/StringExtras.h"

#include <list>

using namespace sparseditto;
using llvm::StringRef;

static std::vector<std::string> hidden;

static std::string standIn(size_t number) {
  return concat("*hidden", number + 1, "*");
}

/// In the order of their places.
static std::vector<StringRef> findSecrets(StringRef argument) {
  std::vector<StringRef> secrets;
  for (StringRef rest = argument; !(rest = rest.split("://").second).empty();) {
    // What may follow a URL in the options of a pass.
    StringRef url = rest.substr(0, rest.find_first_of(" \t\n\"'}"));
    rest = rest.drop_front(url.size());
    auto [address, query] = url.split('?');
    if (address.contains('@')) {
      secrets.push_back(address.rsplit('@').first);
      address = address.rsplit('@').second;
    }
    for (StringRef part : llvm::split(address.split('/').second, '/'))
      if (llm::mayBeToken(part))
        secrets.push_back(part);
    if (!query.empty())
      secrets.push_back(query);
  }
  return secrets;
}

void llm::hideUrlSecrets(std::span<char *> arguments) {
  static std::list<std::string> replacements;
  for (char *&argument : arguments) {
    std::string text;
    const char *rest = argument;
    for (StringRef secret : findSecrets(argument)) {
      text += std::string(rest, secret.begin()) + standIn(hidden.size());
      hidden.push_back(secret.str());
      std::fill_n(argument + (secret.begin() - argument), secret.size(), '*');
      rest = secret.end();
    }
    if (rest != argument)
      argument = replacements.emplace_back(text + rest).data();
  }
}

std::string llm::revealUrlSecrets(std::string url) {
  for (auto [number, secret] : llvm::enumerate(hidden))
    url = llvm::join(llvm::split(url, standIn(number)), secret);
  return url;
}
