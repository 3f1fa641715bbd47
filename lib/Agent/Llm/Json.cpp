//===- Json.cpp - JSON from, and for, other programs ----------------------===//

#include "Json.h"

#include "llvm/ADT/StringExtras.h"

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

Result<json::Object> llm::parseObject(StringRef text) {
  Result<json::Value> value = parseJson(text);
  if (!value)
    return fail("bad JSON: ", value.message());
  if (!value->getAsObject())
    return fail("bad JSON: expected an object");
  return std::move(*value->getAsObject());
}

StringRef llm::textOf(const json::Object *object, StringRef key) {
  return object ? object->getString(key).value_or("") : "";
}

std::string llm::shorten(StringRef text, size_t most) {
  std::string kept = validUtf8(text.take_front(most));
  for (char &c : kept)
    if (c != '\n' && (uint8_t(c) < ' ' || c == '\x7f'))
      c = ' ';
  return text.size() > most ? kept + "..." : kept;
}

Status llm::checkVersion(const json::Object &object, int version) {
  if (int64_t own = object.getInteger("version").value_or(0); own != version)
    return fail("it has version ", own, ", and this SparseDitto reads version ",
                version);
  return ok();
}

Result<std::vector<json::Object>>
llm::parseJsonLines(const std::string &path, StringRef contents,
                    llvm::ArrayRef<StringRef> formats, int version) {
  std::vector<json::Object> objects;
  int number = 0;
  for (StringRef line : llvm::split(contents, '\n')) {
    std::string place = concat("'", path, "', line ", ++number, ": ");
    if (line.trim().empty())
      continue;
    Result<json::Object> object = parseObject(line);
    if (!object)
      return fail(place, object.message());
    if (!llvm::is_contained(formats, textOf(&*object, "format")))
      return fail(place, "expected the format '", formats[0].str(), "'");
    if (Status known = checkVersion(*object, version); !known)
      return fail(place, known.message());
    objects.push_back(std::move(*object));
  }
  return objects;
}
