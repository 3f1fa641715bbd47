//===- Reroll.cpp - Loops in place of repeated statements -----------------===//
//
// The generator unrolls its loops as it writes them. Copies that differ only in
// their symbols and in evenly spaced integers become one loop again, which the
// CUDA compiler unrolls to the same code.
//
//===----------------------------------------------------------------------===//

#include "Syntax.h"

using namespace sparseditto;
using namespace sparseditto::syntax;
using llvm::MutableArrayRef;

static constexpr size_t kLongestPeriod = 96;

namespace {

/// One leaf in each copy.
using Column = std::vector<Expr *>;
using Family = std::vector<Symbol *>;

class Roller {
public:
  explicit Roller(Function &function)
      : function(function), all(countUses(function.root.body)) {}
  /// Returns whether it has found any copies of `period` statements.
  bool roll(Body &body, size_t period);

private:
  /// Nothing unless the copies can be one loop.
  std::optional<Statement> makeLoop(MutableArrayRef<Statement> copies,
                                    size_t period);
  /// Sorts the symbols that differ between the copies.
  bool findFamilies(llvm::ArrayRef<Column> columns,
                    MutableArrayRef<Statement> copies, size_t period);
  void makeArrays();

  Function &function;
  Counts all;
  /// Of the copies in question: the symbols that are used outside their own.
  std::vector<Family> arrays;
};

} // namespace

/// Whether they differ only in their integers and their symbols.
static bool areAlike(const Expr &a, const Expr &b) {
  return a.kind == b.kind && a.type == b.type && a.text == b.text &&
         (a.kind == Expr::Integer || a.number == b.number) &&
         (a.symbol == b.symbol || (!a.symbol->isGiven && !b.symbol->isGiven &&
                                   a.symbol->items == b.symbol->items &&
                                   a.symbol->extents == b.symbol->extents)) &&
         std::ranges::equal(a.operands, b.operands,
                            [](auto &x, auto &y) { return areAlike(x, y); });
}

static bool areAlike(const Statement &a, const Statement &b) {
  auto same = [](auto &x, auto &y) { return areAlike(x, y); };
  return a.kind == b.kind && a.kind != Statement::Continue &&
         std::ranges::equal(a.parts, b.parts, same) &&
         std::ranges::equal(a.body, b.body, same) &&
         std::ranges::equal(a.otherwise, b.otherwise, same);
}

/// The integers as a function of `counter`, if they step evenly, double or
/// halve.
static std::optional<Expr> seriesOf(const Column &column, Symbol *counter) {
  Expr first = *column[0];
  int64_t start = first.number;
  auto follows = [&](auto term) {
    return llvm::all_of(llvm::enumerate(column), [&](auto item) {
      return item.value()->number == term(int64_t(item.index()));
    });
  };
  if (follows([&](int64_t) { return start; }))
    return first;
  constexpr int64_t kLargest = 1 << 30;
  if (first.type.kind == CType::Bool || llvm::any_of(column, [](Expr *own) {
        return own->number < -kLargest || own->number > kLargest;
      }))
    return std::nullopt;
  int64_t step = column[1]->number - start;
  Expr turn = Expr::naming(counter);
  if (first.type.kind == CType::Long)
    turn = {Expr::Call, first.type, "wide", {turn}};
  if (follows([&](int64_t i) { return start + i * step; })) {
    Expr offset = Expr::of("*", turn, Expr::of(std::abs(step), first.type));
    return step > 0 ? Expr::of("+", offset, first)
                    : Expr::of("-", first, offset);
  }
  if (column.size() < 32 && follows([&](int64_t i) { return start << i; }))
    return Expr::of("<<", first, turn);
  if (column.size() < 32 && start > 0 &&
      follows([&](int64_t i) { return start >> i; }))
    return Expr::of(">>", first, turn);
  return std::nullopt;
}

bool Roller::findFamilies(llvm::ArrayRef<Column> columns,
                          MutableArrayRef<Statement> copies, size_t period) {
  arrays.clear();
  std::vector<Counts> inCopy;
  for (size_t first = 0; first < copies.size(); first += period)
    inCopy.push_back(countUses(copies.slice(first, period)));
  std::map<Symbol *, Family> familyOf;
  for (const Column &column : columns) {
    if (!column[0]->symbol)
      continue;
    Family family;
    for (Expr *leaf : column)
      family.push_back(leaf->symbol);
    if (auto known = familyOf.find(family[0]); known != familyOf.end()) {
      if (known->second != family)
        return false;
      continue;
    }
    if (llvm::all_equal(family)) {
      familyOf[family[0]] = family;
      continue;
    }
    bool isLocal = true;
    for (auto [symbol, counts] : llvm::zip(family, inCopy)) {
      if (!familyOf.emplace(symbol, family).second)
        return false;
      isLocal &= counts[symbol] == all[symbol];
    }
    if (!isLocal)
      arrays.push_back(std::move(family));
  }
  // The counter of an enclosing loop is no variable.
  bool hasCounter = false;
  if (!arrays.empty())
    function.root.visit([&](Statement &own) {
      if (own.kind == Statement::For || own.kind == Statement::Unrolled)
        for (const Family &family : arrays)
          hasCounter |= llvm::is_contained(family, own.parts[0].symbol);
    });
  return !hasCounter;
}

void Roller::makeArrays() {
  llvm::DenseMap<Symbol *, std::pair<Symbol *, int64_t>> elements;
  for (const Family &family : arrays) {
    Symbol *array = function.add(*family[0]);
    array->extents.insert(array->extents.begin(), int(family.size()));
    for (auto [i, symbol] : llvm::enumerate(family))
      elements[symbol] = {array, i};
  }
  function.root.visitExprs([&](Expr &expr) {
    if (auto found = elements.find(expr.symbol); found != elements.end()) {
      expr.symbol = found->second.first;
      expr.operands.insert(expr.operands.begin(),
                           Expr::of(found->second.second));
    }
  });
}

static std::vector<Column> columnsOf(MutableArrayRef<Statement> copies,
                                     size_t period) {
  std::vector<Column> columns;
  size_t next = 0;
  for (auto [i, statement] : llvm::enumerate(copies)) {
    if (i % period == 0)
      next = 0;
    statement.visitExprs([&](Expr &expr) {
      if (expr.kind != Expr::Name && expr.kind != Expr::Integer)
        return;
      if (next == columns.size())
        columns.emplace_back();
      columns[next++].push_back(&expr);
    });
  }
  return columns;
}

std::optional<Statement> Roller::makeLoop(MutableArrayRef<Statement> copies,
                                          size_t period) {
  std::vector<Column> columns = columnsOf(copies, period);
  Symbol trial{"", {CType::Int}};
  for (const Column &column : columns)
    if (!column[0]->symbol && !seriesOf(column, &trial))
      return std::nullopt;
  if (!findFamilies(columns, copies, period))
    return std::nullopt;
  if (!arrays.empty())
    makeArrays();
  Symbol *counter = function.add(trial);
  for (const Column &column : columnsOf(copies, period))
    if (!column[0]->symbol)
      *column[0] = *seriesOf(column, counter);
  return Statement{Statement::Unrolled,
                   {Expr::naming(counter), Expr::of(0),
                    Expr::of(int64_t(copies.size() / period)), Expr::of(1)},
                   copies.take_front(period).vec()};
}

bool Roller::roll(Body &body, size_t period) {
  bool hasRolled = false;
  for (size_t first = 0; first + 2 * period <= body.size(); ++first) {
    size_t end = first + period;
    while (end < body.size() && areAlike(body[end - period], body[end]))
      ++end;
    // Two plain statements are no longer than their loop.
    size_t fewest = period == 1 && body[first].body.empty() ? 3 : 2;
    for (size_t count = (end - first) / period; count >= fewest; --count) {
      auto copies = MutableArrayRef(body).slice(first, count * period);
      std::optional<Statement> loop = makeLoop(copies, period);
      if (!loop)
        continue;
      auto start = body.begin() + ptrdiff_t(first);
      *start = std::move(*loop);
      body.erase(start + 1, start + std::ssize(copies));
      all = countUses(function.root.body);
      hasRolled = true;
      break;
    }
  }
  return hasRolled;
}

void syntax::reroll(Function &function) {
  Roller roller(function);
  // Inner loops come first, since they make the outer ones' copies short.
  for (size_t period = 1; period <= kLongestPeriod;) {
    bool hasRolled = false;
    function.root.visit([&](Statement &own) {
      hasRolled |= roller.roll(own.body, period);
      hasRolled |= roller.roll(own.otherwise, period);
    });
    period = hasRolled ? 1 : period + 1;
  }
}
