//===- Parser.cpp - Reading a kernel's PTX --------------------------------===//

#include "Code.h"

#include "sparseditto/Emulator/Emulator.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <bit>

using namespace sparseditto;
using namespace sparseditto::emulator::ptx;
using llvm::StringRef;

/// A GPU has less of either.
static constexpr uint64_t kLargestVariable = 1 << 19;

namespace {

struct Variable {
  Space space;
  uint64_t bytes, alignment;
  std::string contents;
  /// It gets one when the kernel first names it.
  std::optional<uint64_t> address;
};

/// The names that a pair of braces declares.
struct Scope {
  Scope *outer;
  /// Registers get their slot when they are first named, so 0 until then.
  llvm::StringMap<uint32_t> registers;
  /// For `%r<9>`, it has `%r`.
  llvm::StringMap<bool> ranges;
  llvm::StringMap<Variable> variables;
  llvm::StringMap<size_t> labels;
};

class PtxParser {
public:
  explicit PtxParser(StringRef text) : rest(text) { advance(); }
  Result<Code> readModule(StringRef kernel);

private:
  StringRef advance();
  bool skip(StringRef word) { return token == word && (advance(), true); }
  void skipPast(StringRef word) {
    while (!token.empty() && advance() != word) {
    }
  }
  void skipFunction();
  Status readKernel();
  Status readStatement();
  void readRegisters();
  void readVariable(Space space);
  Status readInstruction();
  Result<Operand> readOperand(const Instruction &op);
  Result<Operand> lookUp(StringRef name);
  uint64_t place(Variable &variable);

  StringRef rest, token;
  Code code;
  std::deque<Scope> scopes{1};
  Scope *scope = &scopes.front();
  /// Each branch, with the label that it names.
  std::vector<std::tuple<size_t, Scope *, StringRef>> branches;
};

} // namespace

bool Instruction::take(StringRef modifier) {
  auto *found = llvm::find(modifiers, modifier);
  return found != modifiers.end() && (modifiers.erase(found), true);
}

int Instruction::takeOneOf(std::initializer_list<StringRef> choices) {
  for (auto [number, choice] : llvm::enumerate(choices))
    if (take(choice))
      return int(number);
  return -1;
}

static std::optional<Type> parseType(StringRef name) {
  if (name == "pred")
    return Type{Type::Unsigned, 1};
  Type type;
  type.count = name.consume_back("x2") ? 2 : 1;
  if (name.consume_front("bf"))
    type.kind = Type::BFloat;
  else if (name.consume_front("f"))
    type.kind = Type::Float;
  else if (name.consume_front("s"))
    type.kind = Type::Signed;
  else if (!name.consume_front("u") && !name.consume_front("b"))
    return std::nullopt;
  if (name.getAsInteger(10, type.bits) ||
      !llvm::is_contained({8U, 16U, 32U, 64U}, type.bits) ||
      (type.count > 1 && !(type.isReal() && type.bits == 16)))
    return std::nullopt;
  return type;
}

/// The bits of a number, which becomes `type` if it is written as a real.
static std::optional<uint64_t> parseNumber(StringRef text, bool isNegative,
                                           Type type) {
  uint64_t bits;
  double real;
  if (text.consume_front_insensitive("0f"))
    return text.getAsInteger(16, bits)
               ? std::nullopt
               : std::optional(bits ^ uint64_t(isNegative) << 31);
  if (text.consume_front_insensitive("0d") && !text.getAsInteger(16, bits))
    real = std::bit_cast<double>(bits);
  else if (!text.rtrim('U').getAsInteger(0, bits))
    return isNegative ? -bits : bits;
  else if (text.getAsDouble(real))
    return std::nullopt;
  real = isNegative ? -real : real;
  return type.bits == 32 ? std::bit_cast<uint32_t>(float(real))
                         : std::bit_cast<uint64_t>(real);
}

/// Returns the token that it leaves.
StringRef PtxParser::advance() {
  for (bool isComment = true; isComment;) {
    rest = rest.ltrim();
    isComment = rest.starts_with("//") || rest.starts_with("/*");
    if (isComment)
      rest = rest.split(rest[1] == '/' ? "\n" : "*/").second;
  }
  size_t size = 0;
  while (size < rest.size())
    if (llvm::isAlnum(rest[size]) || StringRef("_$%.").contains(rest[size]))
      ++size;
    else if (rest.substr(size).starts_with("::"))
      size += 2;
    else
      break;
  if (rest.starts_with('"'))
    size = rest.find('"', 1) + 1;
  StringRef next = rest.take_front(std::max<size_t>(size, 1));
  rest = rest.drop_front(next.size());
  return std::exchange(token, next);
}

void PtxParser::skipFunction() {
  for (int depth = 0; !token.empty();) {
    StringRef word = advance();
    depth += (word == "{") - (word == "}");
    if (!depth && (word == "}" || word == ";"))
      return;
  }
}

void PtxParser::readRegisters() {
  while (token.starts_with('.'))
    advance();
  do {
    StringRef name = advance();
    if (skip("<")) {
      scope->ranges[name] = true;
      skipPast(">");
    } else {
      scope->registers[name] = 0;
    }
  } while (skip(","));
  skip(";");
}

void PtxParser::readVariable(Space space) {
  Variable variable{space, 1, 1};
  Type type;
  while (token.starts_with('.'))
    if (StringRef word = advance(); word == ".align")
      advance().getAsInteger(10, variable.alignment);
    else
      type = parseType(word.drop_front()).value_or(type);
  StringRef name = advance();
  variable.bytes = type.bits / 8;
  variable.alignment = std::max(variable.alignment, variable.bytes);
  while (skip("[")) {
    uint32_t count = 0;
    if (token.getAsInteger(10, count) && space == Shared)
      variable.address = 0;
    variable.bytes = std::min(variable.bytes * count, kLargestVariable);
    skipPast("]");
  }
  for (bool isNegative = false; !token.empty() && !skip(";");) {
    StringRef word = advance();
    if (std::optional<uint64_t> bits = parseNumber(word, isNegative, type))
      variable.contents.append(reinterpret_cast<char *>(&*bits), type.bits / 8);
    else if (!StringRef("={},-").contains(word))
      variable.bytes = kLargestVariable;
    isNegative = word == "-";
  }
  scope->variables[name] = std::move(variable);
}

uint64_t PtxParser::place(Variable &variable) {
  auto &[space, bytes, alignment, contents, address] = variable;
  if (address)
    return *address;
  if (space == Shared) {
    address = code.sharedStart =
        llvm::alignDown(code.sharedStart - bytes, alignment);
  } else if (space == Local) {
    address = llvm::alignTo(code.localBytes, alignment);
    code.localBytes = *address + bytes;
  } else {
    size_t start = llvm::alignTo(code.constants.size(), alignment);
    code.constants.resize(start);
    code.constants += contents;
    code.constants.resize(start + bytes);
    // Only constants of the toolkit's headers are left in global memory.
    address = start + (space == Global ? windowOf(Constant) : 0);
  }
  return *address;
}

Result<Operand> PtxParser::lookUp(StringRef name) {
  static const llvm::StringMap<Slot> kSpecial = {
      {"_", Discarded},
      {"%tid.x", ThreadId},
      {"%tid.y", Zero},
      {"%tid.z", Zero},
      {"%ntid.x", BlockSize},
      {"%ntid.y", One},
      {"%ntid.z", One},
      {"%ctaid.x", BlockX},
      {"%ctaid.y", BlockY},
      {"%ctaid.z", Zero},
      {"%nctaid.x", GridX},
      {"%nctaid.y", GridY},
      {"%nctaid.z", One},
      {"%laneid", LaneId},
      {"%warpid", WarpId},
      {"%lanemask_lt", LanesBelow},
      {"%lanemask_le", LanesUpTo},
      {"%lanemask_gt", LanesAbove},
      {"%lanemask_ge", LanesFrom},
      {"%cluster_ctarank", ClusterRank},
      {"%cluster_ctaid.x", ClusterRank},
      {"%cluster_nctarank", ClusterSize},
      {"%cluster_nctaid.x", ClusterSize},
      {"%clusterid.x", ClusterId},
      {"%dynamic_smem_size", DynamicShared},
      {"%clock", Clock},
      {"%clock64", Clock},
      {"%globaltimer", Clock}};
  for (Scope *own = scope; own; own = own->outer) {
    if (own->registers.contains(name) ||
        own->ranges.contains(name.rtrim("0123456789"))) {
      uint32_t &slot = own->registers[name];
      return Operand{slot ? slot : slot = code.slots++};
    }
    if (auto found = own->variables.find(name); found != own->variables.end()) {
      Variable &variable = found->second;
      if (variable.bytes >=
          (variable.space == Shared ? code.sharedStart : kLargestVariable))
        return fail("the variable ", name.str());
      return Operand{.constant = place(variable)};
    }
  }
  if (auto found = kSpecial.find(name); found != kSpecial.end())
    return Operand{found->second};
  if (name == "WARP_SZ")
    return Operand{.constant = 32};
  return fail(name.str());
}

/// A sum of at most one register, and of numbers and addresses.
Result<Operand> PtxParser::readOperand(const Instruction &op) {
  Operand sum{.isNegated = skip("!")};
  do {
    bool isNegative = skip("-");
    StringRef word = advance();
    if (std::optional<uint64_t> bits = parseNumber(
            word, isNegative, op.types.empty() ? Type() : op.types.back())) {
      sum.constant += *bits;
      continue;
    }
    SD_ASSIGN(Operand term, lookUp(word));
    sum.slot = std::max(sum.slot, term.slot);
    sum.constant += term.constant;
  } while (skip("+") || token == "-");
  return sum;
}

static bool isCacheHint(StringRef modifier) {
  return modifier.starts_with("L1::") || modifier.starts_with("L2::");
}

Status PtxParser::readInstruction() {
  Instruction op;
  if (skip("@")) {
    SD_ASSIGN(op.guard, readOperand(op));
  }
  StringRef opcode = advance();
  op.text = opcode;
  op.name = opcode.split('.').first;
  for (StringRef part : llvm::drop_begin(llvm::split(opcode, '.')))
    if (std::optional<Type> type = parseType(part))
      op.types.push_back(*type);
    else if (!isCacheHint(part))
      op.modifiers.push_back(part);
  if (op.name == "call")
    return fail("calls of functions that are not inlined");
  if (op.name == "bra") {
    branches.emplace_back(code.instructions.size(), scope, advance());
    op.operands.emplace_back(1);
  }
  while (!skip(";")) {
    auto &items = op.operands.emplace_back();
    bool isList = skip("{"), isAddress = skip("[");
    do {
      SD_ASSIGN(items.emplace_back(), readOperand(op));
    } while (skip(isList ? "," : "|"));
    if ((isList && !skip("}")) || (isAddress && !skip("]")))
      return fail(op.text);
    skip(",");
  }
  for (auto *decode : {decodeArithmetic, decodeAccess, decodeMeeting})
    if (!op.run)
      op.run = decode(op);
  if (!op.run || !op.modifiers.empty() || op.operands.size() < op.leastOperands)
    return fail(op.text);
  op.name = {};
  code.instructions.push_back(std::move(op));
  return ok();
}

Status PtxParser::readStatement() {
  if (skip("{")) {
    scope = &scopes.emplace_back(scope);
  } else if (skip("}")) {
    scope = scope->outer;
  } else if (skip(".reg")) {
    readRegisters();
  } else if (token == ".shared" || token == ".local") {
    readVariable(advance() == ".local" ? Local : Shared);
  } else if (token == ".pragma" || token == ".param") {
    skipPast(";");
  } else if (rest.ltrim().starts_with(':')) {
    scope->labels[advance()] = code.instructions.size();
    advance();
  } else {
    return readInstruction();
  }
  return ok();
}

Status PtxParser::readKernel() {
  for (StringRef name; !token.empty() && token != "{";) {
    StringRef word = advance();
    if (name.empty() || (word != "," && word != ")") ||
        llvm::isDigit(name.front()) || name == "(")
      name = word;
    else
      scope->variables[name] = {Parameter, 8, 8, "", 8 * code.parameters++};
  }
  do
    SD_TRY(readStatement());
  while (scope->outer);
  for (auto [number, own, label] : branches) {
    while (own && !own->labels.contains(label))
      own = own->outer;
    if (!own)
      return fail("the label ", label.str());
    code.instructions[number].operands[0][0].constant = own->labels[label];
  }
  return ok();
}

Result<Code> PtxParser::readModule(StringRef kernel) {
  while (!token.empty()) {
    StringRef word = advance();
    if (word == ".entry" && skip(kernel)) {
      SD_TRY(readKernel());
      return std::move(code);
    }
    if (word == ".entry" || word == ".func")
      skipFunction();
    else if (word == ".shared" || word == ".const" || word == ".global")
      readVariable(word == ".shared"  ? Shared
                   : word == ".const" ? Constant
                                      : Global);
  }
  return fail("PTX without that kernel");
}

Result<Code> emulator::ptx::parse(StringRef ptx, StringRef kernel) {
  Result<Code> code = PtxParser(ptx).readModule(kernel);
  if (!code)
    return fail("kernel ", kernel.str(), kOnlyOnGpu, code.message());
  return code;
}
