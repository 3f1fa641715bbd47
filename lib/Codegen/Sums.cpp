//===- Sums.cpp - Adding within the accuracy bound ------------------------===//

#include "sparseditto/Codegen/Sums.h"

using namespace sparseditto;
using llvm::ArrayRef;

static bool takesExtremes(const KernelBuilder &k) {
  Formula::Kind kind = k.isPlain() ? Formula::Add : k.semiring().reducesBy();
  return kind >= Formula::Min && kind <= Formula::MaxU;
}

static bool isOrAnd(const KernelBuilder &k) {
  return !k.isPlain() && k.semiring().numbers == Numbers::I1 &&
         k.semiring().reducesBy() == Formula::Or &&
         k.semiring().product ==
             Formula::make(k.semiring(), Formula::And,
                           {{Formula::Entry}, {Formula::Operand}});
}

static Real orAnd(Real sum, Real entry, Real operand, Bool active) {
  Bool isTrue = active & (bitsOf(entry) != 0);
  return fromBits(bitsOf(sum) |
                  select(isTrue, bitsOf(operand), sum.k->integer(0)));
}

/// An entry whose product with 0 is neutral.
static std::optional<double> findPadding(const Semiring &algebra) {
  for (double entry : {algebra.neutral, 0.0})
    if (algebra.product.replace(algebra, {Formula::Entry}, Formula::of(entry))
            .replace(algebra, {Formula::Operand}, Formula::of(0)) ==
        Formula::of(algebra.neutral))
      return entry;
  return std::nullopt;
}

Sums::Sums(KernelBuilder &k, int count) : k(&k) {
  for (int i = 0; i < count; ++i) {
    sums.emplace_back(k.neutral());
    if (takesExtremes(k))
      terms.emplace_back(k.neutral());
  }
}

Reals Sums::get() const {
  return llvm::map_to_vector<4>(
      sums, [&](const Var<Real> &sum) { return k->normalize(sum.get()); });
}

void Sums::set(ArrayRef<Real> values) const {
  for (auto [sum, value] : llvm::zip_equal(sums, values))
    sum.set(value);
  for (const Var<Real> &term : terms)
    term.set(k->neutral());
}

void Sums::clear() const { set(Reals(sums.size(), k->neutral())); }

void Sums::add(ArrayRef<Real> values) const {
  for (auto [sum, value] : llvm::zip_equal(sums, values))
    sum.set(k->combine(sum.get(), value));
}

void Sums::addProduct(Real factor, ArrayRef<Real> values, Bool active) const {
  for (auto [i, sum, value] : llvm::enumerate(sums, values)) {
    Real old = sum.get();
    if (isOrAnd(*k)) {
      sum.set(orAnd(old, factor, value, active));
    } else if (!terms.empty() && active.exists()) {
      terms[i].set(select(active, k->product(factor, value), terms[i].get()));
      sum.set(k->combine(old, terms[i].get()));
    } else {
      Real next = k->isPlain()
                      ? fma(factor, convert(value, k->elementType()), old)
                      : k->combine(old, k->product(factor, value));
      sum.set(select(active, next, old));
    }
  }
}

void Sums::addShared(Real stored, ArrayRef<Real> values) const {
  if (!isOrAnd(*k))
    return addProduct(stored, values, k->isEntry(stored));
  // As a real from 0 to 1 the operand suits the unit for FMAs, which has twice
  // the rate. A layout's entries are 0 or 1, and its holes are negative.
  Formula clamped{Formula::MinU, {{Formula::Operand}, Formula::of(0x3f800000)}};
  Bool isTrue = bitsOf(stored) > 0;
  for (auto [sum, value] : llvm::zip_equal(sums, values)) {
    Real old = sum.get();
    sum.set(select(isTrue, old + k->evaluate(clamped, {stored, value}), old));
  }
}

void Sums::addPadded(Real factor, ArrayRef<Real> values,
                     llvm::function_ref<Bool()> active) const {
  if (k->isPlain() || isOrAnd(*k))
    return addProduct(factor, values);
  if (std::optional<double> padding = findPadding(k->semiring()))
    return addProduct(select(active(), factor, k->number(*padding)), values);
  addProduct(factor, values, active());
}

void Sums::scale(Real factor) const {
  for (const Var<Real> &sum : sums)
    sum.set(sum.get() * factor);
}

void Sums::exchange(int distance) const {
  Reals others;
  for (const Var<Real> &own : sums)
    others.push_back(
        k->shuffle(KernelBuilder::Shuffle::Xor, own.get(), distance));
  add(others);
}

void Sums::reduce(int count, int lanes) const {
  for (int distance = 1; distance < count; distance *= 2)
    exchange(distance * lanes);
}

void LongSums::fold() const {
  if (!k.addsReals())
    return;
  Reals sums = total.get(), errors = stretch.get();
  for (auto [sum, error] : llvm::zip_equal(sums, errors)) {
    ExactSum exact = addExactly(sum, error);
    sum = exact.sum;
    error = exact.error;
  }
  total.set(sums);
  stretch.set(errors);
}

void LongSums::scale(Real factor) const {
  stretch.scale(factor);
  total.scale(factor);
}

const Sums &LongSums::finish() const {
  stretch.add(total.get());
  return stretch;
}

/// Knuth's TwoSum, whose error is NaN where the sum is not finite.
ExactSum sparseditto::addExactly(Real a, Real b) {
  Real sum = a + b, ofB = sum - a, error = a - (sum - ofB);
  error = error + (b - ofB);
  Real zero = a.k->real(0);
  return {sum, select(error == Real(error), error, zero)};
}

static void addBySwapping(Buffer<Real> place, Real value) {
  KernelBuilder &k = *value.k;
  Buffer<Int> word = place.asInts();
  Var<Int> expected(k.integer(1)), found(k.integer(0));
  k.loopWhile([&] { return found.get() != expected.get(); },
              [&] {
                Int old = found.get();
                expected.set(old);
                found.set(
                    word.compareAndSwap(old, bitsOf(fromBits(old) + value)));
              });
}

void sparseditto::addToGlobal(Buffer<Real> place, ArrayRef<Real> values) {
  if (place.elementBytes() == 8)
    return place.addAtomically(values);
  KernelBuilder &k = *values[0].k;
  // Beside a term this large, what is flushed is far within the tolerance.
  Real tiny = k.real(0x1p-100), least = abs(values[0]);
  for (Real value : values.drop_front())
    least = min(least, abs(value));
  auto addOne = [&](Buffer<Real> own, Real value) {
    k.when(value != k.real(0), [&] { addBySwapping(own, value); });
  };
  k.when(
      !(least <= tiny), [&] { place.addAtomically(values); },
      [&] {
        if (values.size() == 1)
          return addOne(place, values[0]);
        for (int i = 0; Real value : values) {
          Buffer<Real> own = place + i++;
          k.when(
              abs(value) <= tiny, [&] { addOne(own, value); },
              [&] { own.addAtomically(value); });
        }
      });
}

void sparseditto::reduceIntoGlobal(Buffer<Real> place, ArrayRef<Real> values,
                                   Int mask) {
  KernelBuilder &k = *mask.k;
  for (auto [i, value] : llvm::enumerate(values)) {
    Buffer<Int> word = (place + int64_t(i)).asInts(8 * place.elementBytes());
    Var<Int> found(word.load({Access::Coherent}));
    Var<Int> isDone(k.integer(0));
    k.loopWhile(
        [&] { return isDone.get() == 0; },
        [&, &value = value] {
          Int old = found.get();
          Int next = bitsOf(k.combine(fromBits(old ^ mask), value)) ^ mask;
          // Most terms of a minimum or a maximum change nothing.
          k.when(next != old,
                 [&] { found.set(word.compareAndSwap(old, next)); });
          isDone.set(select(found.get() == old, k.integer(1), k.integer(0)));
        });
  }
}
