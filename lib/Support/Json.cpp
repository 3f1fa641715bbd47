//===- Json.cpp - JSON from and for other programs ------------------------===//

#include "sparseditto/Support/Json.h"

#include "llvm/ADT/StringExtras.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

using namespace sparseditto;
using llvm::StringRef;
namespace json = llvm::json;

/// LLVM copies, prints and destroys its values by recursion.
static constexpr size_t kDeepest = 64;

namespace {

/// Makes LLVM's values of RapidJSON's events.
// NOLINTBEGIN(readability-identifier-naming)
struct Builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
  bool Null() { return add(nullptr); }
  bool Bool(bool truth) { return add(truth); }
  /// RapidJSON's own conversion may be some units of the last place off.
  bool RawNumber(const char *start, size_t size, bool) {
    StringRef text(start, size);
    if (int64_t whole; llvm::to_integer(text, whole, 10))
      return add(whole);
    if (uint64_t large; llvm::to_integer(text, large, 10))
      return add(large);
    double real;
    return llvm::to_float(text, real) && add(real);
  }
  bool String(const char *start, size_t size, bool) {
    // An escape may stand for half of a surrogate pair.
    return add(validUtf8({start, size}));
  }
  bool StartObject() { return ++depth <= kDeepest; }
  bool StartArray() { return ++depth <= kDeepest; }
  bool EndObject(size_t members) {
    json::Object object;
    for (size_t at = values.size() - 2 * members; at < values.size(); at += 2)
      object[values[at].getAsString()->str()] = std::move(values[at + 1]);
    return close(2 * members, std::move(object));
  }
  bool EndArray(size_t items) {
    json::Array array;
    array.reserve(items);
    for (json::Value &item : llvm::MutableArrayRef(values).take_back(items))
      array.push_back(std::move(item));
    return close(items, std::move(array));
  }

  bool add(json::Value value) {
    values.push_back(std::move(value));
    return true;
  }
  bool close(size_t parts, json::Value whole) {
    --depth;
    values.pop_back_n(parts);
    return add(std::move(whole));
  }

  /// The keys and values that no closed object or array has taken yet.
  llvm::SmallVector<json::Value, 0> values;
  size_t depth = 0;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

Result<json::Value> sparseditto::parseJson(StringRef text) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  Builder builder;
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::ParseResult result =
      rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (builder.depth > kDeepest)
    return fail("it is nested over ", kDeepest, " deep");
  // RapidJSON takes a NUL for the end.
  if (result && stream.Tell() != text.size())
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  if (!result)
    return fail(
        "at byte ", result.Offset(), ": ",
        StringRef(rapidjson::GetParseError_En(result.Code())).rtrim('.').str());
  return std::move(builder.values.back());
}

using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer>;

static void writeValue(JsonWriter &writer, const json::Value &value) {
  if (const json::Object *object = value.getAsObject()) {
    writer.StartObject();
    for (const auto *member : json::sortedElements(*object)) {
      StringRef key = member->first;
      writer.Key(key.empty() ? "" : key.data(), key.size());
      writeValue(writer, member->second);
    }
    writer.EndObject();
  } else if (const json::Array *array = value.getAsArray()) {
    writer.StartArray();
    for (const json::Value &item : *array)
      writeValue(writer, item);
    writer.EndArray();
  } else if (std::optional<StringRef> text = value.getAsString()) {
    writer.String(text->empty() ? "" : text->data(), text->size());
  } else if (std::optional<bool> truth = value.getAsBoolean()) {
    writer.Bool(*truth);
  } else if (std::optional<int64_t> whole = value.getAsInteger()) {
    writer.Int64(*whole);
  } else if (std::optional<double> real = value.getAsNumber();
             real && std::isfinite(*real)) {
    writer.Double(*real);
  } else {
    writer.Null();
  }
}

std::string sparseditto::printJson(const json::Value &value) {
  rapidjson::StringBuffer buffer;
  JsonWriter writer(buffer);
  writeValue(writer, value);
  return {buffer.GetString(), buffer.GetSize()};
}
