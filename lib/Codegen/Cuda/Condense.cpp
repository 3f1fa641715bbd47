//===- Condense.cpp - Fewer and longer statements -------------------------===//

#include "Syntax.h"

using namespace sparseditto;
using namespace sparseditto::syntax;

/// A larger expression keeps its name.
static constexpr int kLargestInlined = 16;

namespace {

/// Where the statements of one body name each symbol.
struct Usage {
  struct Places {
    /// The numbers of statements, once for each time.
    std::vector<size_t> uses, writes;
    bool isInLoop = false;
  };

  Usage(Body &body, const Counts &all);
  /// Whether statement `i` gives a scalar its first value, and no other body
  /// knows that scalar.
  bool introduces(size_t i) {
    const Statement &own = body[i];
    return own.kind == Statement::Assign && own.parts[0].isScalar() &&
           isOwn(own.parts[0].symbol) &&
           places[own.parts[0].symbol].uses[0] == i;
  }
  bool isOwn(Symbol *symbol) {
    return !symbol->isGiven &&
           std::ssize(places[symbol].uses) == all.lookup(symbol);
  }

  Body &body;
  const Counts &all;
  std::map<Symbol *, Places> places;
};

using Replacements = llvm::DenseMap<Symbol *, Expr>;

} // namespace

Usage::Usage(Body &body, const Counts &all) : body(body), all(all) {
  for (auto [number, statement] : llvm::enumerate(body)) {
    size_t i = number;
    statement.visitExprs([&](Expr &expr) {
      if (expr.symbol)
        places[expr.symbol].uses.push_back(i);
      if (expr.kind == Expr::Effect)
        for (Expr &changed : std::span(expr.operands).first(expr.number))
          places[changed.symbol].writes.push_back(i);
    });
    statement.visit([&](Statement &own) {
      if (own.kind == Statement::Assign)
        places[own.parts[0].symbol].writes.push_back(i);
      if (own.kind == Statement::For || own.kind == Statement::Loop)
        for (auto [symbol, count] : countUses(own.body))
          places[symbol].isInLoop = true;
    });
  }
}

static bool liesBetween(const std::vector<size_t> &places, size_t after,
                        size_t before) {
  auto next = std::ranges::upper_bound(places, after);
  return next != places.end() && *next < before;
}

static void replaceNames(Statement &statement,
                         const Replacements &replacements) {
  statement.visitExprs([&](Expr &expr) {
    if (auto found = replacements.find(expr.symbol);
        found != replacements.end())
      expr = found->second;
  });
}

/// Outer bodies come first.
static void forEachBody(Function &function, void (*change)(Usage)) {
  Counts all = countUses(function.root.body);
  function.root.visit([&](Statement &own) {
    for (Body *body : {&own.body, &own.otherwise})
      if (!body->empty())
        change({*body, all});
  });
}

static bool hasEffect(Expr &expr) {
  bool has = false;
  expr.visit([&](Expr &own) { has |= own.kind == Expr::Effect; });
  return has;
}

/// Returns whether it has removed anything.
static bool dropUnused(Function &function) {
  Counts reads = countUses(function.root.body);
  function.root.visit([&](Statement &own) {
    if (own.kind == Statement::Assign)
      --reads[own.parts[0].symbol];
  });
  size_t dropped = 0;
  auto isUnused = [&](Statement &own) {
    if (own.kind != Statement::Assign)
      return own.kind == Statement::If && own.body.empty() &&
             own.otherwise.empty();
    Expr &target = own.parts[0], &value = own.parts[1];
    if (target.isScalar() && value.isScalar() && target.symbol == value.symbol)
      return true;
    if (reads[target.symbol])
      return false;
    if (!hasEffect(value))
      return true;
    own = {Statement::Do, {value}};
    return false;
  };
  function.root.visit([&](Statement &own) {
    dropped += std::erase_if(own.body, isUnused) +
               std::erase_if(own.otherwise, isUnused);
  });
  return dropped;
}

/// The operand that a value most likely takes the place of.
static Expr *predecessorOf(Expr &value) {
  if (value.isScalar())
    return &value;
  if (!value.type.isReal() || value.kind == Expr::Effect)
    return nullptr;
  if (value.text == "fma" || value.text == "?")
    return &value.operands[2];
  return llvm::is_contained({"+", "minimum", "maximum", "fmin", "fmax"},
                            value.text)
             ? &value.operands[0]
             : nullptr;
}

/// `b = a + c` becomes `a = a + c` where nothing else needs a.
static void updateInPlace(Usage usage) {
  Replacements names;
  for (auto [i, statement] : llvm::enumerate(usage.body)) {
    bool isNew = usage.introduces(i);
    replaceNames(statement, names);
    Expr *old = isNew ? predecessorOf(statement.parts[1]) : nullptr;
    if (!old || !old->isScalar() || !usage.isOwn(old->symbol))
      continue;
    size_t &last = usage.places[old->symbol].uses.back();
    if (last != i)
      continue;
    Expr &target = statement.parts[0];
    last = usage.places[target.symbol].uses.back();
    if (old->type.isReal() && old != &statement.parts[1])
      old->symbol->name = "sum";
    target = names[target.symbol] = *old;
  }
}

/// After `a = b`, b becomes a if that is its last use, and a was idle
/// meanwhile.
static void mergeCopies(Usage usage) {
  Replacements names;
  for (auto [i, statement] : llvm::enumerate(usage.body)) {
    if (statement.kind != Statement::Assign || !statement.parts[0].isScalar() ||
        !statement.parts[1].isScalar())
      continue;
    Symbol *kept = statement.parts[0].symbol,
           *copied = statement.parts[1].symbol;
    const std::vector<size_t> &uses = usage.places[copied].uses;
    if (!usage.introduces(uses[0]) || !usage.isOwn(copied) ||
        uses.back() != i || names.contains(kept) ||
        liesBetween(usage.places[kept].uses, uses[0], i))
      continue;
    if (kept->name.empty())
      kept->name = copied->name;
    names[copied] = statement.parts[0];
  }
  // A symbol that is kept may have been copied in turn.
  for (Expr &kept : llvm::make_second_range(names))
    while (names.contains(kept.symbol))
      kept = names[kept.symbol];
  for (Statement &statement : usage.body)
    replaceNames(statement, names);
}

/// Whether to repeat it is shorter than to name it.
static bool isTrivial(const Expr &expr) {
  if (expr.kind == Expr::Name)
    return llvm::all_of(expr.operands, [](const Expr &own) {
      return own.kind == Expr::Integer || own.isScalar();
    });
  return expr.kind == Expr::Integer || expr.kind == Expr::Literal ||
         (expr.text == "wide" && isTrivial(expr.operands[0]));
}

static void inlineValues(Usage usage) {
  Replacements values;
  Body kept;
  for (auto [number, statement] : llvm::enumerate(usage.body)) {
    size_t i = number;
    bool isNew = usage.introduces(i);
    replaceNames(statement, values);
    auto mayMove = [&](Symbol *symbol, Expr &value) {
      const auto &[uses, writes, isInLoop] = usage.places[symbol];
      // A statement changes its target last.
      size_t end =
          uses.back() + (usage.body[uses.back()].kind >= Statement::If);
      int size = 0;
      bool isSteady = true;
      value.visit([&](Expr &own) {
        ++size;
        isSteady &= own.kind != Expr::Effect &&
                    !(own.symbol &&
                      liesBetween(usage.places[own.symbol].writes, i, end));
      });
      return writes.size() == 1 && isSteady && !symbol->items &&
             (isTrivial(value) ||
              (uses.size() == 2 && !isInLoop && size <= kLargestInlined));
    };
    if (isNew && mayMove(statement.parts[0].symbol, statement.parts[1]))
      values[statement.parts[0].symbol] = statement.parts[1];
    else
      kept.push_back(std::move(statement));
  }
  usage.body = std::move(kept);
}

static void dropAllUnused(Function &function) {
  while (dropUnused(function)) {
  }
}

void syntax::condense(Function &function) {
  for (auto *change : {updateInPlace, mergeCopies, inlineValues}) {
    dropAllUnused(function);
    forEachBody(function, change);
  }
}

void syntax::simplify(Function &function) {
  for (int round = 0; round < 2; ++round) {
    function.root.visitExprs(fold);
    function.root.visit([](Statement &own) {
      for (Body *body : {&own.body, &own.otherwise})
        for (auto at = body->begin(); at != body->end();) {
          if (at->kind != Statement::If || at->parts[0].kind != Expr::Integer) {
            ++at;
            continue;
          }
          Body taken =
              std::move(at->parts[0].number ? at->body : at->otherwise);
          at = body->insert(body->erase(at), taken.begin(), taken.end());
        }
    });
    dropAllUnused(function);
    forEachBody(function, inlineValues);
  }
  function.root.visit([](Statement &own) {
    if (own.kind != Statement::If || !own.body.empty())
      return;
    std::swap(own.body, own.otherwise);
    own.parts[0] = {Expr::Operator, {CType::Bool}, "!", {own.parts[0]}};
  });
  function.root.visitExprs(fold);
  Counts uses = countUses(function.root.body);
  for (Symbol *&parameter : function.parameters)
    if (!uses.contains(parameter))
      parameter = nullptr;
}
