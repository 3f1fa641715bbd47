//===- Print.cpp - Statements as CUDA C++ ---------------------------------===//

#include "Syntax.h"

#include "sparseditto/Codegen/Written.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace sparseditto;
using namespace sparseditto::syntax;
using llvm::StringRef;

static constexpr size_t kLongestLine = 100;

namespace {

/// C's, from the loosest on. Bits get parentheses wherever they mix.
enum Precedence : uint8_t {
  Choice,
  Either,
  Both,
  Bits,
  Comparison,
  Sum,
  Product,
  Atom
};

struct Text {
  std::string code;
  Precedence precedence = Atom;
  /// Of an integer: its type in C, and whether it is known not to be negative.
  bool isUnsigned = false, isNatural = false;
};

class CudaPrinter {
public:
  explicit CudaPrinter(Function &function)
      : function(function), all(countUses(function.root.body)) {}
  std::string print(const std::string &name);

private:
  void nameParameters();
  void giveName(Symbol *symbol, StringRef usual);
  Text show(const Expr &expr);
  Text showOperator(const Expr &expr);
  Text showAddress(const Expr &expr);
  Text showSigned(const Expr &expr);
  /// Whether it becomes a natural number when the loops around it are unrolled.
  bool isUnrolledConstant(const Expr &expr) const;
  std::string declaration(Symbol *symbol);
  /// Declares the symbols that statement `i` is the first of its body to need.
  void declareFor(Body &body, size_t i, const Counts &inBody);
  void printAssignment(Statement &statement);
  void printStatement(Statement &statement);
  void printNested(std::string head, Body &body, Body *otherwise = nullptr);
  void printBody(Body &body);
  void addLine(StringRef line);

  Function &function;
  Counts all, writes, inLoops;
  llvm::DenseMap<Symbol *, std::string> names;
  llvm::DenseSet<Symbol *> naturals;
  llvm::StringSet<> taken;
  std::string out;
  size_t depth = 0;
  /// The counters of the Unrolled loops around the current statement.
  std::vector<Symbol *> unrolled;
};

} // namespace

static std::string within(const Text &text, Precedence least) {
  return text.precedence < least ? "(" + text.code + ")" : text.code;
}

static Text showInteger(int64_t value, CType type, bool needsType) {
  bool isLong = type.kind == CType::Long;
  if (type.kind == CType::Bool)
    return {value ? "true" : "false"};
  if (value > -(1 << 24) && value < (1 << 24))
    return {concat(value, isLong && needsType ? "ll" : ""),
            value < 0 ? Product : Atom, false, value >= 0};
  return {
      concat("0x",
             llvm::utohexstr(isLong ? uint64_t(value) : uint32_t(value), true),
             isLong ? value < 0 ? "ull" : "ll" : ""),
      Atom, value < 0, value >= 0};
}

Text CudaPrinter::showSigned(const Expr &expr) {
  Text text = show(expr);
  if (!text.isUnsigned)
    return text;
  return {concat(expr.type.name(), "(", text.code, ")"), Atom, false,
          text.isNatural};
}

Text CudaPrinter::showOperator(const Expr &expr) {
  const std::vector<Expr> &own = expr.operands;
  StringRef sign = expr.text;
  if (own.size() == 1) {
    std::string operand = within(show(own[0]), Atom);
    return {concat(expr.text, operand.starts_with('-') ? " " : "", operand)};
  }
  if (own.size() == 3) {
    Text a = show(own[1]), b = show(own[2]);
    return {concat(within(show(own[0]), Either), " ? ", within(a, Either),
                   " : ", b.code),
            Choice, a.isUnsigned || b.isUnsigned, a.isNatural && b.isNatural};
  }
  auto among = [&](std::initializer_list<StringRef> signs) {
    return llvm::is_contained(signs, sign);
  };
  Text a = show(own[0]),
       b = own[1].kind == Expr::Integer
               ? showInteger(own[1].number, own[1].type, false)
               : show(own[1]);
  bool isInteger =
           own[0].type.kind == CType::Int || own[0].type.kind == CType::Long,
       areNatural = a.isNatural && b.isNatural, isShift = among({"<<", ">>"});
  if (among({"<", "<=", ">", ">="}) && !areNatural) {
    a = showSigned(own[0]);
    b = b.isUnsigned ? showSigned(own[1]) : b;
  }
  if (a.isUnsigned && own[1].kind == Expr::Integer && own[1].number < 0 &&
      !b.isUnsigned)
    b = {concat("~", ~own[1].number,
                own[1].type.kind == CType::Long ? "ull" : "u"),
         Atom, true};
  bool needsUnsigned =
      expr.number ||
      (sign == ">>" ? !a.isNatural : among({"/", "%"}) && !areNatural);
  if (isInteger && needsUnsigned && !a.isUnsigned)
    a = {concat(own[0].type.kind == CType::Long ? "u64(" : "u32(", a.code, ")"),
         Atom, true, a.isNatural};
  Precedence precedence = among({"*", "/", "%"})              ? Product
                          : among({"+", "-"})                 ? Sum
                          : isShift || among({"&", "|", "^"}) ? Bits
                          : sign == "&&"                      ? Both
                          : sign == "||"                      ? Either
                                                              : Comparison;
  bool isBitwise = precedence == Bits;
  Precedence left = isBitwise                  ? Product
                    : precedence == Comparison ? Sum
                                               : precedence,
             right = isBitwise ? Product : Precedence(precedence + 1);
  bool isNatural =
      sign == "&"   ? a.isNatural || b.isNatural
      : sign == "%" ? b.isNatural
      : among({"/", ">>"})
          ? a.isNatural || (own[1].kind == Expr::Integer && own[1].number > 1)
          : areNatural && !expr.number && among({"+", "*", "|", "^"});
  return {concat(within(a, left), " ", expr.text, " ", within(b, right)),
          precedence,
          expr.type.kind != CType::Bool &&
              (a.isUnsigned || (b.isUnsigned && !isShift)),
          isNatural};
}

/// `bytes` in units of `size`, if it is plainly a multiple.
static std::optional<Expr> inElements(Expr bytes, int size) {
  if (size == 1)
    return bytes;
  if (bytes.kind == Expr::Integer)
    return bytes.number % size
               ? std::nullopt
               : std::optional(Expr::of(bytes.number / size, bytes.type));
  if (bytes.kind != Expr::Operator ||
      !llvm::is_contained({"*", "+"}, bytes.text))
    return std::nullopt;
  for (Expr &operand : llvm::drop_begin(bytes.operands, bytes.text == "*")) {
    std::optional<Expr> part = inElements(operand, size);
    if (!part)
      return std::nullopt;
    operand = *part;
  }
  fold(bytes);
  return bytes;
}

Text CudaPrinter::showAddress(const Expr &expr) {
  Text base = show(expr.operands[0]);
  std::optional<Expr> offset = inElements(expr.operands[1], expr.type.bytes());
  if (!offset)
    return {concat("advance(", base.code, ", ",
                   showSigned(expr.operands[1]).code, ")")};
  // A small offset needs no 64 bits.
  offset->visit([&](Expr &own) {
    if (own.text == "wide" && isUnrolledConstant(own.operands[0]))
      own = Expr(own.operands[0]);
  });
  if (offset->kind == Expr::Integer)
    return {concat(within(base, Sum), " + ", offset->number), Sum};
  return {within(base, Sum) + " + " + within(showSigned(*offset), Product),
          Sum};
}

bool CudaPrinter::isUnrolledConstant(const Expr &expr) const {
  if (expr.kind == Expr::Name)
    return llvm::is_contained(unrolled, expr.symbol);
  return (expr.kind == Expr::Integer && expr.number >= 0) ||
         ((expr.text == "+" || expr.text == "*") &&
          llvm::all_of(expr.operands, [&](const Expr &own) {
            return isUnrolledConstant(own);
          }));
}

Text CudaPrinter::show(const Expr &expr) {
  switch (expr.kind) {
  case Expr::Integer:
    return showInteger(expr.number, expr.type, true);
  case Expr::Literal:
    return {expr.text};
  case Expr::Operator:
    return showOperator(expr);
  case Expr::Advance:
    return showAddress(expr);
  case Expr::Name: {
    Text text{names[expr.symbol], Atom, false, naturals.contains(expr.symbol)};
    text.isUnsigned = text.code.find('.') != std::string::npos;
    for (const Expr &subscript : expr.operands)
      text.code += "[" + show(subscript).code + "]";
    return text;
  }
  default:
    break;
  }
  if (expr.text == "wide" && isUnrolledConstant(expr.operands[0]))
    return {concat("i64(", show(expr.operands[0]).code, ")"), Atom, false,
            true};
  std::vector<std::string> arguments;
  bool isCast = expr.text == "wide" || expr.text == "int" || expr.text == "u16",
       areNatural = true;
  for (const Expr &operand : expr.operands) {
    Text own = isCast || expr.text.starts_with("bitCast") ? show(operand)
                                                          : showSigned(operand);
    arguments.push_back(own.code);
    areNatural &= own.isNatural;
  }
  return {concat(expr.text, "(", llvm::join(arguments, ", "), ")"), Atom,
          expr.text == "umin" || expr.text == "umax" ||
              expr.text == "__reduce_or_sync",
          expr.text == "wide" ||
              (areNatural && (expr.text == "min" || expr.text == "max"))};
}

void CudaPrinter::addLine(StringRef line) {
  for (size_t indent = 2 * depth; !line.empty(); indent = 2 * depth + 4) {
    size_t room = kLongestLine - std::min(indent, kLongestLine / 2),
           end = line.size();
    if (end > room) {
      end = line.take_front(room).rfind(", ") + 1;
      if (end < room / 3)
        end = line.take_front(room).rfind(' ');
    }
    out += std::string(indent, ' ') + line.take_front(end).str() + "\n";
    line = line.substr(end).ltrim();
  }
}

void CudaPrinter::giveName(Symbol *symbol, StringRef usual) {
  std::string stem = symbol->name.empty() ? usual.str() : symbol->name;
  int number = 1;
  while (!taken.insert(concat(stem, number)).second)
    ++number;
  names[symbol] = concat(stem, number);
}

std::string CudaPrinter::declaration(Symbol *symbol) {
  CType type = symbol->type;
  if (!names.contains(symbol))
    giveName(symbol, type.isPointer             ? "p"
                     : type.kind == CType::Bool ? "is"
                     : type.isReal()            ? "v"
                                                : "n");
  std::string text = symbol->items
                         ? concat("Vec<", type.name(), ", ", symbol->items, ">")
                         : type.name();
  text += concat(type.isPointer ? " *" : " ", names[symbol]);
  for (int extent : symbol->extents)
    text += concat("[", extent, "]");
  return text;
}

void CudaPrinter::declareFor(Body &body, size_t i, const Counts &inBody) {
  Statement &statement = body[i];
  Counts first = countUses(statement.body),
         second = countUses(statement.otherwise);
  bool isLoop =
      statement.kind == Statement::For || statement.kind == Statement::Unrolled;
  statement.visitExprs([&](Expr &expr) {
    Symbol *symbol = expr.symbol;
    if (!symbol || names.contains(symbol) ||
        inBody.lookup(symbol) != all[symbol])
      return;
    // An array's elements outlive a turn of the loop that sets them.
    bool isNested =
        (first.lookup(symbol) == all[symbol] ||
         second.lookup(symbol) == all[symbol]) &&
        (symbol->extents.empty() || statement.kind != Statement::Unrolled);
    bool isSetHere = (isLoop || statement.kind == Statement::Assign) &&
                     statement.parts[0].isScalar() &&
                     statement.parts[0].symbol == symbol;
    if (!isNested && !isSetHere)
      addLine(declaration(symbol) + ";");
  });
}

void CudaPrinter::printAssignment(Statement &statement) {
  const Expr &target = statement.parts[0], &value = statement.parts[1];
  Text text = show(value);
  if (!names.contains(target.symbol)) {
    if (text.isNatural && writes[target.symbol] == 1)
      naturals.insert(target.symbol);
    if (target.symbol->isGlobal && inLoops.contains(target.symbol))
      text.code = "pin(" + text.code + ")";
    return addLine(declaration(target.symbol) + " = " + text.code + ";");
  }
  std::string name = show(target).code;
  if (value.text == "+" && !value.number &&
      show(value.operands[0]).code == name)
    return addLine(name + " += " + show(value.operands[1]).code + ";");
  addLine(name + " = " + text.code + ";");
}

void CudaPrinter::printNested(std::string head, Body &body, Body *otherwise) {
  bool hasElse = otherwise && !otherwise->empty(),
       hasBraces = hasElse || body.size() != 1 || body[0].kind == Statement::If;
  // A declaration needs them too.
  if (!hasBraces)
    body[0].visitExprs([&](Expr &own) {
      hasBraces |= own.symbol && !names.contains(own.symbol) &&
                   (body[0].body.empty() || !own.symbol->extents.empty());
    });
  addLine(head + (hasBraces ? " {" : ""));
  printBody(body);
  if (hasElse) {
    addLine("} else {");
    printBody(*otherwise);
  }
  if (hasBraces)
    addLine("}");
}

void CudaPrinter::printStatement(Statement &statement) {
  std::vector<Expr> &parts = statement.parts;
  Body &body = statement.body;
  switch (statement.kind) {
  case Statement::Assign:
    return printAssignment(statement);
  case Statement::Do:
    return addLine(show(parts[0]).code + ";");
  case Statement::If:
    return printNested("if (" + show(parts[0]).code + ")", body,
                       &statement.otherwise);
  case Statement::Continue:
    return addLine("if (!" + within(show(parts[0]), Atom) + ") break;");
  case Statement::Loop: {
    std::string condition = "true";
    if (body[0].kind == Statement::Continue) {
      condition = show(body[0].parts[0]).code;
      for (auto [symbol, count] : countUses(body[0]))
        all[symbol] -= count;
      body.erase(body.begin());
    }
    return printNested("SD_ROLLED while (" + condition + ")", body);
  }
  default:
    break;
  }
  Symbol *counter = parts[0].symbol;
  bool isUnrolled = statement.kind == Statement::Unrolled;
  if (isUnrolled)
    names[counter] = unrolled.size() < 4
                         ? std::string(1, "ijkl"[unrolled.size()])
                         : concat("i_", unrolled.size());
  Text start = show(parts[1]);
  if (start.isNatural)
    naturals.insert(counter);
  std::string head = concat(isUnrolled ? "SD_UNROLL" : "SD_ROLLED", " for (",
                            declaration(counter), " = ", start.code, "; ");
  head += concat(names[counter], " < ", within(showSigned(parts[2]), Sum), "; ",
                 parts[3].is(1) ? "++" + names[counter]
                                : names[counter] + " += " + show(parts[3]).code,
                 ")");
  if (isUnrolled)
    unrolled.push_back(counter);
  printNested(head, body);
  if (isUnrolled)
    unrolled.pop_back();
}

void CudaPrinter::printBody(Body &body) {
  Counts inBody = countUses(body);
  ++depth;
  for (size_t i = 0; i < body.size(); ++i) {
    declareFor(body, i, inBody);
    printStatement(body[i]);
  }
  --depth;
}

void CudaPrinter::nameParameters() {
  llvm::erase(function.parameters, nullptr);
  auto shortNameOf = [](Symbol *symbol) {
    return symbol->name.substr(symbol->name.rfind('.') + 1);
  };
  for (Symbol &symbol : function.symbols)
    if (symbol.isGiven && !llvm::is_contained(function.parameters, &symbol) &&
        all.contains(&symbol)) {
      taken.insert(names[&symbol] = symbol.name);
      naturals.insert(&symbol);
    }
  for (Symbol *parameter : function.parameters) {
    std::string name = shortNameOf(parameter);
    if (llvm::count(llvm::map_range(function.parameters, shortNameOf), name) >
        1)
      name = llvm::join(llvm::split(parameter->name, '.'), "_");
    while (deviceHeader().contains(" " + name + "(") ||
           llvm::is_contained({"min", "max", "i", "j", "k", "l"}, name) ||
           !taken.insert(name).second)
      name += "_";
    names[parameter] = name;
  }
}

std::string CudaPrinter::print(const std::string &name) {
  function.root.visit([&](Statement &own) {
    if (own.kind == Statement::Assign)
      ++writes[own.parts[0].symbol];
    if (own.kind == Statement::For ||
        (own.kind == Statement::Loop && &own != &function.root))
      for (auto [symbol, count] : countUses(own.body))
        if (count < all[symbol])
          inLoops[symbol] = count;
  });
  nameParameters();
  std::vector<std::string> parameters;
  for (Symbol *parameter : function.parameters)
    parameters.push_back(declaration(parameter));
  addLine(
      concat("extern \"C\" __global__ void __launch_bounds__(", function.block,
             function.occupancy ? concat(", ", function.occupancy) : "", ")"));
  addLine(concat(name, "(", llvm::join(parameters, ", "), ") {"));
  if (Symbol *shared = function.sharedMemory; all.contains(shared))
    out += concat("  extern __shared__ __align__(", function.sharedAlignment,
                  ") char ", name, "_memory[];\n  ", declaration(shared),
                  " = as<", shared->type.name(), ">(", name, "_memory);\n");
  if (llvm::any_of(names, [&](auto &own) {
        return own.second == kLane && naturals.contains(own.first);
      }))
    out += concat("  int ", kLane, " = threadIdx.x % 32;\n");
  printBody(function.root.body);
  return out + "}\n";
}

std::string syntax::print(Function &function, const std::string &name) {
  return CudaPrinter(function).print(name);
}
