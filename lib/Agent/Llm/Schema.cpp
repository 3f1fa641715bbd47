//===- Schema.cpp - Designs, as a planner sees them -----------------------===//
//
// A planner changes known designs instead of writing whole ones. The APIs want
// every field of an object filled in, and few combinations of all are legal.
//
//===----------------------------------------------------------------------===//

#include "Json.h"
#include "sparseditto/Agent/Llm/Brief.h"

#include <set>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

/// Not all APIs have ranges in their schemas.
static json::Array roundNumbers(const Domain &domain) {
  std::set<int> round = {0, 1, 2, 3, 4, 5, 6, 7};
  for (int power = 4; power <= 1 << 20; power *= 2)
    round.insert({2 * power, 3 * power});
  std::erase_if(round, [&](int number) { return !domain.contains(number); });
  return json::Array(round);
}

static json::Value oneOf(const char *type, json::Array values) {
  return json::Object{{"type", type}, {"enum", std::move(values)}};
}

static json::Value listOf(json::Value item, int most) {
  return json::Object{{"type", "array"},
                      {"items", std::move(item)},
                      {"minItems", 1},
                      {"maxItems", most}};
}

static json::Value closedObject(json::Object properties) {
  std::vector<std::string> names;
  for (const auto &property : properties)
    names.push_back(property.first.str());
  llvm::sort(names);
  return json::Object{{"type", "object"},
                      {"properties", std::move(properties)},
                      {"required", json::Array(names)},
                      {"additionalProperties", false}};
}

static json::Value changeSchema() {
  json::Array changes;
  for (const Setting &setting : settingTable()) {
    const Domain &domain = setting.domain;
    changes.push_back(closedObject(json::Object{
        {"field", oneOf("string", json::Array{StringRef(setting.name)})},
        // An enum in each would bring the schema near the APIs' limits.
        {"part", json::Object{{"type", "integer"}}},
        {"value",
         domain.isFlag() ? json::Object{{"type", "boolean"}}
         : domain.names.empty()
             ? oneOf("integer", roundNumbers(domain))
             : oneOf("string", json::Array(llvm::to_vector_of<StringRef>(
                                   domain.names)))}}));
  }
  return json::Object{{"anyOf", std::move(changes)}};
}

std::string llm::plannerSchema(int bases, int count, int changes) {
  static const json::Value change = changeSchema();
  json::Value design = closedObject(
      json::Object{{"base", oneOf("integer", json::Array(llvm::seq(bases)))},
                   {"changes", listOf(change, changes)}});
  return printJson(closedObject(
      json::Object{{"designs", listOf(std::move(design), count)}}));
}

Result<std::string> llm::applyChanges(const std::string &base,
                                      const std::vector<Change> &changes) {
  SD_ASSIGN(Design parts, parseDesign(base));
  for (const Change &change : changes) {
    const Setting *setting = findSetting(change.field);
    if (!setting)
      return fail("there is no field '", shorten(change.field, 40), "'");
    int64_t most = std::min<int64_t>(std::ssize(parts), kMostParts - 1);
    if (change.part < 0 || change.part > most)
      return fail("part = ", change.part, " is not supported; expected 0 to ",
                  most);
    if (change.part == std::ssize(parts))
      parts.push_back(parts.back());
    SD_TRY(setting->set(parts[change.part], change.value));
  }
  return printDesign(parts);
}
