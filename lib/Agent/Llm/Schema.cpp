//===- Schema.cpp - The tuple, as a planner sees it -----------------------===//

#include "Schema.h"
#include "Embedded.h"
#include "Json.h"

#include "sparseditto/Dialect/SparseDitto/Config.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Regex.h"

#include <map>
#include <set>

using namespace sparseditto;
using namespace sparseditto::llm;
using llvm::StringRef;

namespace {

struct Field {
  std::string name, meaning;
  /// Empty if the field is required.
  std::string fallback;
  bool isFlag = false;
  /// The cases of an enum or a flag. A number has none.
  std::vector<std::string> names;
};

/// One attribute of the tuple.
struct Group {
  std::string mnemonic, description;
  std::vector<Field> fields;
};

class Records {
public:
  Records() : all(std::move(*parseObject(embeddedFile("Config.json")))) {}

  /// Adds the attribute after those that it holds.
  void addGroups(StringRef name, std::vector<Group> &groups) const;

private:
  const json::Object *find(const json::Value &reference) const {
    return all.getObject(textOf(reference.getAsObject(), "def"));
  }
  Field fieldOf(StringRef name, const json::Object *parameter) const;

  json::Object all;
};

} // namespace

Field Records::fieldOf(StringRef name, const json::Object *parameter) const {
  Field field{name.str(), textOf(parameter, "summary").str(),
              textOf(parameter, "defaultValue").str()};
  StringRef type = textOf(parameter, "cppType");
  if ((field.isFlag = type == "bool"))
    field.names = {"false", "true"};
  const json::Object *choice = all.getObject(type.rsplit("::").second);
  if (!choice)
    return field;
  field.meaning = textOf(choice, "summary");
  for (const json::Value &reference : *choice->getArray("enumerants")) {
    const json::Object *own = find(reference);
    field.names.emplace_back(textOf(own, "str"));
    if (StringRef(field.fallback).rsplit("::").second == textOf(own, "symbol"))
      field.fallback = field.names.back();
  }
  return field;
}

void Records::addGroups(StringRef name, std::vector<Group> &groups) const {
  const json::Object *attribute = all.getObject(name);
  Group group{textOf(attribute, "mnemonic").str(),
              textOf(attribute, "summary").str() + "\n"};
  for (StringRef line : llvm::split(textOf(attribute, "description"), '\n'))
    group.description += line.trim().str() + "\n";
  for (const json::Value &argument :
       *attribute->getObject("parameters")->getArray("args")) {
    const json::Array &pair = *argument.getAsArray();
    if (std::optional<StringRef> inner = pair[0].getAsString())
      addGroups(*inner, groups);
    else if (textOf(find(pair[0]), "cppType") != name)
      group.fields.push_back(fieldOf(*pair[1].getAsString(), find(pair[0])));
  }
  groups.push_back(std::move(group));
}

/// The last is the config itself, whose fields are outside the others.
static const std::vector<Group> &groups() {
  static const std::vector<Group> list = [] {
    std::vector<Group> found;
    Records().addGroups("ConfigAttr", found);
    return found;
  }();
  return list;
}

std::string llm::describeFields() {
  std::string text;
  for (const Group &group : groups()) {
    text += concat("## ", group.mnemonic, "\n\n", group.description);
    for (const Field &field : group.fields) {
      text += concat("- `", field.name, "`: ", field.meaning);
      if (!field.names.empty() && !field.isFlag)
        text += concat(" (", llvm::join(field.names, ", "), ")");
      text +=
          field.fallback.empty() ? "\n" : "; default " + field.fallback + "\n";
    }
    text += "\n";
  }
  return StringRef(text).rtrim().str();
}

using Settings = std::map<std::string, std::string>;

/// As "a = 1, b = 2", in the group's order.
static std::string printFields(const Group &group, const Settings &settings) {
  std::vector<std::string> items;
  for (const Field &field : group.fields)
    if (auto value = settings.find(field.name); value != settings.end())
      items.push_back(field.name + " = " + value->second);
  return llvm::join(items, ", ");
}

/// The round numbers that a group's verifier takes for `field`, if need be
/// beside some case of an enum. Not all APIs have ranges in their schemas.
static json::Array legalNumbers(mlir::MLIRContext &context, const Group &group,
                                const Field &field) {
  std::set<int> round;
  for (int i = 0; i < 8; ++i)
    round.insert(i);
  for (int power = 4; power <= 1 << 20; power *= 2)
    round.insert({2 * power, 3 * power});
  Settings least;
  for (const Field &other : group.fields)
    if (other.fallback.empty())
      least[other.name] =
          other.names.empty() ? concat(kWarpSize) : other.names[0];
  std::vector<Settings> surroundings = {least};
  for (const Field &other : group.fields)
    if (!other.isFlag && !other.names.empty())
      surroundings.emplace_back(least)[other.name] = other.names.back();

  json::Array legal;
  for (int number : round)
    if (&group == &groups().back() ||
        llvm::any_of(surroundings, [&](Settings settings) {
          settings[field.name] = concat(number);
          return bool(
              mlir::parseAttribute(concat("#sparseditto.", group.mnemonic, "<",
                                          printFields(group, settings), ">"),
                                   &context));
        }))
      legal.push_back(number);
  return legal;
}

static json::Value oneOf(const char *type, json::Array values) {
  return json::Object{{"type", type}, {"enum", std::move(values)}};
}

static json::Value below(int limit) {
  return oneOf("integer", json::Array(llvm::seq(limit)));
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
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<SparseDittoDialect>();
  mlir::ScopedDiagnosticHandler quiet(&context, [](mlir::Diagnostic &) {});
  json::Array changes;
  for (const Group &group : groups())
    for (const Field &field : group.fields)
      changes.push_back(closedObject(json::Object{
          {"field", oneOf("string", json::Array{field.name})},
          // An enum in each would bring the schema near the APIs' limits.
          {"part", json::Object{{"type", "integer"}}},
          {"value", field.isFlag ? json::Object{{"type", "boolean"}}
                    : field.names.empty()
                        ? oneOf("integer", legalNumbers(context, group, field))
                        : oneOf("string", json::Array(field.names))}}));
  return json::Object{{"anyOf", std::move(changes)}};
}

std::string llm::plannerSchema(int bases, int count, int changes) {
  static const json::Value change = changeSchema();
  json::Value design = closedObject(json::Object{
      {"base", below(bases)}, {"changes", listOf(change, changes)}});
  return print(closedObject(
      json::Object{{"designs", listOf(std::move(design), count)}}));
}

/// No two fields of a part have the same name.
static std::vector<Settings> readParts(StringRef config) {
  static const llvm::Regex setting("([a-z_]+) = ([a-z0-9]+)");
  std::vector<Settings> parts;
  for (StringRef text : llvm::split(config, "rest = ")) {
    Settings &part = parts.emplace_back();
    for (llvm::SmallVector<StringRef> match; setting.match(text, &match);
         text = text.drop_front(match[0].end() - text.begin()))
      part[match[1].str()] = match[2];
  }
  return parts;
}

Result<std::string> llm::applyChanges(const std::string &base,
                                      const std::vector<Change> &changes) {
  std::vector<Settings> parts = readParts(base);
  for (const Change &change : changes) {
    if (llvm::none_of(groups(), [&](const Group &group) {
          return std::ranges::count(group.fields, change.field, &Field::name);
        }))
      return fail("there is no field '", shorten(change.field, 40), "'");
    int64_t most = std::min<int64_t>(std::ssize(parts), kMostBins - 1);
    if (change.part < 0 || change.part > most)
      return fail("part = ", change.part, " is not supported; expected 0 to ",
                  most);
    if (change.part == std::ssize(parts))
      parts.push_back(parts.back());
    parts[change.part][change.field] = change.value;
  }
  std::vector<std::string> texts;
  for (const Settings &part : parts) {
    std::vector<std::string> items;
    for (const Group &group : llvm::drop_end(groups()))
      items.push_back(
          concat(group.mnemonic, " = <", printFields(group, part), ">"));
    if (std::string own = printFields(groups().back(), part); !own.empty())
      items.push_back(own);
    texts.push_back(llvm::join(items, ", "));
  }
  return concat("#sparseditto.config<", llvm::join(texts, ", rest = <"),
                std::string(parts.size(), '>'));
}
