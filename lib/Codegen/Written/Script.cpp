//===- Script.cpp - The steps of a written plan ---------------------------===//

#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Runtime/Expression.h"

#include "llvm/Support/Regex.h"

#include <set>

using namespace sparseditto;
using llvm::StringRef;
using Words = llvm::SmallVector<StringRef>;

static constexpr size_t kMostStatements = 256;

namespace {

using Section = Contract::Section;

class ScriptParser {
public:
  ScriptParser(const Signature &signature, const Contract &contract,
               Constants settings)
      : signature(signature), contract(contract), sections(contract.sections),
        constants(std::move(settings)) {
    constants["WIDTH"] = signature.width;
    constants.merge(contract.constants(signature));
  }
  Status add(StringRef statement);
  Result<Program> finish();

private:
  Status enter(StringRef name);
  Status addLaunch(const Words &match);
  Status addPacker(StringRef prefix, const Words &arguments);
  Status addFunction(StringRef target, StringRef function, StringRef arguments);
  Result<std::string> expression(StringRef text) const;
  Result<int64_t> number(StringRef text) const;
  Result<std::string> argument(StringRef text);
  Result<std::string> buffer(StringRef name) const;
  Result<std::string> define(StringRef name);
  void append(Step step) {
    (program.*current->steps).push_back(std::move(step));
  }

  const Signature &signature;
  const Contract &contract;
  const std::vector<Section> &sections;
  Constants constants;
  const Section *current = nullptr;
  Program program;
  std::set<std::string, std::less<>> known, buffers;
  int temporaries = 0;
};

} // namespace

static bool isName(StringRef text) {
  static const llvm::Regex name(
      "^[A-Za-z_][A-Za-z_0-9]*(\\.[A-Za-z_][A-Za-z_0-9]*)?$");
  return name.match(text);
}

/// Splits at the commas outside parentheses.
static Words splitList(StringRef text) {
  Words items;
  size_t start = 0;
  for (size_t i = 0, depth = 0; i < text.size(); ++i) {
    depth += (text[i] == '(') - (text[i] == ')');
    if (text[i] == ',' && !depth)
      items.push_back(text.slice(std::exchange(start, i + 1), i).trim());
  }
  if (!text.trim().empty())
    items.push_back(text.substr(start).trim());
  return items;
}

Status ScriptParser::enter(StringRef name) {
  const Section *next = current ? current + 1 : sections.data();
  for (; next != sections.data() + sections.size(); ++next) {
    known.insert(next->names.begin(), next->names.end());
    if (next == &sections.back())
      for (StringRef more : contract.moreNames(signature))
        known.emplace(more);
    if (next->name == name) {
      current = next;
      return ok();
    }
  }
  return fail(
      "the sections of ", signature.op, " are, once each and in order: ",
      llvm::join(llvm::map_range(sections, [](auto &own) { return own.name; }),
                 ", "));
}

Result<std::string> ScriptParser::expression(StringRef written) const {
  std::string text = llvm::join(llvm::split(written, "sizeof(real)"),
                                concat(sizeOf(signature.type)));
  text = substitute(text, constants);
  static const int64_t unused = 0;
  std::string unknown;
  auto parsed = Expression::parse(text, [&](std::string_view name) {
    auto [prefix, result] = StringRef(name).split('.');
    bool isKnown =
        (known.contains(name) &&
         !std::ranges::count(program.packers, name, &PackerCall::prefix)) ||
        llvm::any_of(program.packers, [&](const PackerCall &call) {
          return call.prefix == prefix &&
                 findPacker(call.packer)->gives(result);
        });
    if (!isKnown)
      unknown = name;
    return isKnown ? &unused : nullptr;
  });
  for (const PackerCall &call : program.packers)
    if (unknown.starts_with(call.prefix + "."))
      return fail("'", unknown, "' has no value; ", call.packer, " gives ",
                  llvm::join(llvm::map_range(
                                 findPacker(call.packer)->results,
                                 [](auto &own) { return StringRef(own.name); }),
                             ", "));
  if (!unknown.empty())
    return fail("'", unknown, "' has no value here; the names are ",
                llvm::join(known, ", "));
  SD_TRY(std::move(parsed));
  return text;
}

Result<int64_t> ScriptParser::number(StringRef text) const {
  SD_ASSIGN(std::string own, expression(text));
  return evaluateConstant(own);
}

/// A launch takes only names, so an expression gets one.
Result<std::string> ScriptParser::argument(StringRef text) {
  SD_ASSIGN(std::string value, expression(text));
  if (isName(value))
    return value;
  std::string name = concat("sd.argument", temporaries++);
  append(AssignStep{name, value});
  return name;
}

Result<std::string> ScriptParser::buffer(StringRef name) const {
  if (!buffers.contains(name))
    return fail("'", name.str(), "' does not come from alloc");
  return name.str();
}

Result<std::string> ScriptParser::define(StringRef name) {
  if (!isName(name))
    return fail("'", name.str(), "' is not a name");
  bool isReserved = llvm::is_contained({"sd", "input", "destination", "x", "y",
                                        "width", "ldx", "ldy", "alpha", "beta",
                                        "workspace", "mailbox"},
                                       name.split('.').first) ||
                    constants.contains(name.str()) ||
                    llvm::is_contained(contract.moreNames(signature), name) ||
                    llvm::any_of(sections, [&](const Section &section) {
                      return llvm::is_contained(section.names, name);
                    });
  if (isReserved || !known.emplace(name).second)
    return fail("the name '", name.str(), "' is taken");
  return name.str();
}

Status ScriptParser::addLaunch(const Words &match) {
  if (!current->mayLaunch)
    return fail("the section ", current->name.str(), " may launch nothing");
  LaunchStep launch{match[1].str()};
  Words shape = splitList(match[2]);
  Result<int64_t> block = number(shape.size() > 1 ? shape[1] : "");
  if (shape.size() > 3 || !block || *block < 1 || *block > 1024)
    return fail("expected <<<grid, block>>> or <<<grid, block, sharedBytes>>>, "
                "where block is a number from 1 to 1024");
  launch.block = *block;
  Words grid = {shape[0], "1"};
  if (shape[0].consume_front("dim3(") && shape[0].consume_back(")"))
    grid = splitList(shape[0]);
  if (grid.size() != 2)
    return fail("dim3 takes two sizes");
  SD_ASSIGN(launch.gridX, expression(grid[0]));
  SD_ASSIGN(launch.gridY, expression(grid[1]));
  SD_ASSIGN(launch.sharedBytes, expression(shape.size() > 2 ? shape[2] : "0"));
  for (StringRef text : splitList(match[3])) {
    SD_ASSIGN(launch.arguments.emplace_back(), argument(text));
  }
  Words options;
  std::string ending = substitute(match[4], constants);
  llvm::SplitString(ending, options);
  for (StringRef option : options)
    if (option == "overlap")
      launch.overlap = true;
    else if (!option.consume_front("cluster=") ||
             option.getAsInteger(10, launch.cluster) || launch.cluster < 1 ||
             launch.cluster > 8)
      return fail("a launch may end in overlap, and in cluster=1 to cluster=8");
  append(std::move(launch));
  return ok();
}

Status ScriptParser::addPacker(StringRef prefix, const Words &arguments) {
  const std::vector<StringRef> &packers = contract.packers;
  if (current->name != "bind" || packers.empty())
    return fail("pack may be used only in the section bind, of an operator "
                "that has packers");
  if (arguments.empty() || !llvm::is_contained(packers, arguments[0]))
    return fail("pack takes one of ", llvm::join(packers, ", "));
  SD_TRY(define(prefix));
  const PackerInfo &packer = *findPacker(arguments[0]);
  PackerCall call{arguments[0].str(), prefix.str(),
                  usualParameters(packer, signature.type)};
  for (StringRef setting : llvm::drop_begin(arguments)) {
    auto [name, text] = setting.split('=');
    Result<int64_t> value = number(text.trim());
    if (!value)
      return fail("expected name=number, not '", setting.str(), "'");
    if (!packer.findParameter(name.trim()))
      return fail(call.packer, " has no parameter '", name.trim().str(), "'");
    call.parameters[name.trim().str()] = *value;
  }
  program.packers.push_back(std::move(call));
  return ok();
}

Status ScriptParser::addFunction(StringRef target, StringRef function,
                                 StringRef list) {
  Words arguments = splitList(list);
  if (function == "pack")
    return addPacker(target, arguments);
  if (!current->mayWait)
    return fail("the section ", current->name.str(),
                " may neither allocate nor wait");
  if (function == "alloc" && arguments.size() == 1) {
    SD_ASSIGN(std::string bytes, expression(arguments[0]));
    SD_ASSIGN(std::string name,
              buffers.contains(target) ? buffer(target) : define(target));
    buffers.insert(name);
    append(SizeStep{name, bytes});
  } else if ((function == "read32" || function == "read64") &&
             arguments.size() == 2) {
    ReadStep read{.bytes = function == "read32" ? 4 : 8};
    SD_ASSIGN(read.buffer, buffer(arguments[0]));
    SD_ASSIGN(read.index, expression(arguments[1]));
    SD_ASSIGN(read.scalar, define(target));
    append(std::move(read));
  } else if (function == "receive" && arguments.empty() &&
             known.contains("mailbox")) {
    ReceiveStep receive;
    for (StringRef name : splitList(target)) {
      SD_ASSIGN(receive.scalars.emplace_back(), define(name));
    }
    append(std::move(receive));
  } else {
    return fail("the functions are pack(packer, ...), alloc(bytes), "
                "read32(buffer, index), read64(buffer, index) and, in spgemm, "
                "receive()");
  }
  return ok();
}

Status ScriptParser::add(StringRef statement) {
  static const llvm::Regex launch(
      "^([A-Za-z_0-9]+) *<<<(.*)>>> *\\((.*)\\)([A-Za-z_0-9= ]*)$"),
      clear("^clear *\\( *([A-Za-z_0-9.]+) *\\)$"),
      require("^require *\\((.*)\\)$"),
      function("^([A-Za-z_0-9., ]+)= *([A-Za-z_0-9]+) *\\((.*)\\)$");
  if (statement.consume_back(":"))
    return enter(statement.trim());
  if (!current)
    return fail("expected the name of a section, such as 'call:'");
  Words match;
  if (launch.match(statement, &match))
    return addLaunch(match);
  if (function.match(statement, &match))
    return addFunction(match[1].trim(), match[2], match[3]);
  if (require.match(statement, &match)) {
    if (!current->mayWait)
      return fail("the section ", current->name.str(), " may require nothing");
    SD_ASSIGN(std::string condition, expression(match[1]));
    append(GuardStep{condition});
    return ok();
  }
  if (clear.match(statement, &match)) {
    SD_ASSIGN(std::string name, buffer(match[1]));
    append(ClearStep{name});
    return ok();
  }
  auto [target, text] = statement.split('=');
  if (text.empty() || statement.contains("<<<"))
    return fail("expected kernel<<<grid, block>>>(arguments), clear(buffer) or "
                "name = ...");
  if (!contract.counted.empty() && target.trim() == contract.counted)
    return fail(contract.counted.str(),
                " must come from read32, read64 or receive");
  SD_ASSIGN(std::string value, expression(text.trim()));
  SD_ASSIGN(std::string name, define(target.trim()));
  append(AssignStep{name, value});
  return ok();
}

Result<Program> ScriptParser::finish() {
  if (program.onCall.empty())
    return fail("the plan has no steps in the section call");
  if (std::string name = contract.counted.str();
      !name.empty() && (!known.contains(name) || buffers.contains(name)))
    return fail("the section ", sections.end()[-2].name.str(), " does not set ",
                name);
  return std::move(program);
}

Result<Program> sparseditto::parseScript(StringRef source,
                                         const Signature &signature,
                                         const Contract &contract) {
  SD_ASSIGN(StringRef script, findScript(source));
  SD_ASSIGN(SourceFamily family, SourceFamily::of(source));
  ScriptParser parser(signature, contract, family.own);
  std::string statement;
  size_t count = 0;
  for (StringRef line : llvm::split(script.substr(family.stepsStart), '\n')) {
    Words words;
    llvm::SplitString(line.split("//").first, words);
    statement += " " + llvm::join(words, " ");
    if (statement.size() > 4096 || count > kMostStatements)
      return fail("the plan is too long, or lacks a ')'");
    // A statement goes on while a parenthesis is open.
    if (llvm::count(statement, '(') > llvm::count(statement, ')'))
      continue;
    if (StringRef text = StringRef(statement).trim(" ;"); !text.empty()) {
      ++count;
      if (Status added = parser.add(text); !added)
        return fail("in the plan, at '", text.str(), "': ", added.message());
    }
    statement.clear();
  }
  if (!statement.empty())
    return fail("in the plan, '", statement.substr(1), "' lacks a ')'");
  return parser.finish();
}
