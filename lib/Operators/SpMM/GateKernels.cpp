//===- GateKernels.cpp - The kernels that make inputs and check results ---===//

#include "GateKernels.h"
#include "sparseditto/Measure/GatePieces.h"

#include <set>

using namespace sparseditto;
using namespace sparseditto::gate;

namespace {

/// A sum in higher precision than the kernels', and that of its terms' sizes.
/// f32 is summed in f64, and f64 with its rounding errors carried along.
class Reference {
public:
  Reference(KernelBuilder &k, const DenseForm &dense)
      : k(k), dense(dense), sum(k.real(0, kWide)), error(k.real(0, kWide)),
        size(k.real(0, kWide)) {}

  void addProduct(Real entry, Real operand) const {
    if (!k.isPlain())
      return addTerm(k.product(entry, operand));
    Real a = convert(entry, kWide), b = convert(operand, kWide);
    Real product = a * b;
    add(product, fma(a, b, k.real(0, kWide) - product), abs(product));
  }

  void addTerm(Real term) const {
    Real wide = convert(term, kWide);
    add(wide, k.real(0, kWide), abs(wide));
  }

  void add(Real term, Real termError, Real termSize) const {
    Real old = sum.get(), total = old + term;
    sum.set(total);
    size.set(size.get() + termSize);
    if (k.elementType() != kWide)
      return;
    // Knuth's TwoSum.
    Real part = total - old, lost = old - (total - part);
    lost = lost + (term - part);
    error.set(error.get() + (lost + termError));
  }

  Reals parts() const { return {sum.get(), error.get(), size.get()}; }

  /// Compares with element `index` of y, which is in `row` and `column`.
  void check(Int index, Int row, Int column) const {
    Real alpha = convert(k.realScalar("alpha"), kWide);
    Real beta = convert(k.realScalar("beta"), kWide);
    Real old = beta * asStored(finiteAt(k, index + k.wideScalar("first")));
    Buffer<Real> y = k.reals("y").asReals(dense.resultType(k.elementType()));
    Real got = convert(y[index], kWide), plain = sum.get();
    Real want = fma(alpha, plain + error.get(), old);
    Real bound = fma(abs(alpha), size.get(), abs(old));
    if (dense.epilogue) {
      Real bias = biasAt(row, column);
      want = want + bias;
      bound = bound + abs(bias);
    }
    Bool isNear;
    if (dense.epilogue || dense.halfResult) {
      Real slack = slackOf(k, bound);
      isNear = finish(want - slack) <= got;
      isNear = isNear & (got <= finish(want + slack));
    } else {
      isNear = isClose(k, got, want, bound);
    }
    Bool isSame = isSameOddity(got, finish(alpha * plain));
    countFault(k, select(isOddity(plain), isSame, isNear));
  }

private:
  Real biasAt(Int row, Int column) const {
    Bool perRow = k.scalar("hasRowBias") != 0;
    Bool exists = perRow | (k.scalar("hasColumnBias") != 0);
    Buffer<Real> bias =
        k.reals("bias").asReals(dense.resultType(k.elementType()));
    return convert(
        (bias + select(perRow, row, column)).load({.active = exists}), kWide);
  }

  /// What is stored for `value`. It never falls as `value` rises, so it maps
  /// the range of right sums to that of right results.
  Real finish(Real value) const {
    if (dense.epilogue) {
      Real zero = k.real(0, kWide);
      Bool rectifies = k.scalar("relu") != 0;
      value = select(rectifies & (value <= zero), zero, value);
    }
    return dense.halfResult ? asStored(value) : value;
  }

  /// Rounds to the result's type.
  Real asStored(Real value) const {
    return convert(convert(value, dense.resultType(k.elementType())), kWide);
  }

  KernelBuilder &k;
  const DenseForm &dense;
  Var<Real> sum, error, size;
};

/// Any other reduction, in the kernels' own type. On integers and for extremes
/// that is exact.
class Fold {
public:
  Fold(KernelBuilder &k, const DenseForm &)
      : k(k), multiplies(k.semiring().reducesBy() == Formula::Mul),
        value(k.neutral()), count(k.real(0, kWide)),
        size(k.real(multiplies, kWide)) {}

  void addProduct(Real entry, Real operand) const {
    addTerm(k.product(entry, operand));
  }

  void addTerm(Real term) const {
    Real one = k.real(1, kWide), own = abs(convert(term, kWide));
    add(fromBits(widen(bitsOf(term))), one, multiplies ? max(own, one) : own);
  }

  /// `bits` has those of a number, whatever its type.
  void add(Real bits, Real terms, Real termSize) const {
    Int word = bitsOf(bits);
    value.set(k.combine(
        value.get(), fromBits(k.elementType() == kWide ? word : narrow(word))));
    count.set(count.get() + terms);
    size.set(multiplies ? size.get() * termSize : size.get() + termSize);
  }

  Reals parts() const {
    return {fromBits(widen(bitsOf(value.get()))), count.get(), size.get()};
  }

  void check(Int index, Int, Int) const {
    k.when(k.realScalar("beta") != k.real(0),
           [&] { addTerm(finiteAt(k, index + k.wideScalar("first"))); });
    Real got = k.reals("y")[index], want = value.get();
    if (!k.semiring().isReal())
      return countFault(k, bitsOf(got) == bitsOf(want));
    Bool isRight = isSameOddity(got, want);
    if (multiplies || !k.semiring().reducesBy())
      isRight = isRight | isNear(convert(got, kWide), convert(want, kWide));
    countFault(k, isRight);
  }

private:
  /// Where a partial result may overflow, the order of the terms decides.
  Bool isNear(Real got, Real want) const {
    Real ofResult = count.get() * abs(want);
    Real bound = multiplies ? fma(size.get(), k.real(0x1p-100, kWide), ofResult)
                            : size.get() + ofResult;
    Real largest = multiplies ? size.get() : bound;
    Bool isTame = largest <= k.real(1e30, kWide);
    return isClose(k, got, want, bound) | !isTame;
  }

  KernelBuilder &k;
  bool multiplies;
  Var<Real> value, count, size;
};

} // namespace

/// Adds the terms from `begin` on of one column of one row.
static void addTerms(const auto &reference, const DenseForm &dense, Int begin,
                     Int end, IntLike step, Int column) {
  KernelBuilder &k = *begin.k;
  Buffer<Real> x =
      k.reals("x").asReals(dense.operandType(k.elementType())) + column;
  Int rowBytes = k.scalar("width") * x.elementBytes();
  k.loop(begin, end, step, [&](Int p) {
    Real entry = convert(k.reals("input")[p], dense.valueType(k.elementType()));
    entry = convert(entry, k.elementType());
    reference.addProduct(entry, x.stride(k.ints("colIdx")[p], rowBytes).load());
  });
}

static void addAbsent(const auto &reference, Int length) {
  KernelBuilder &k = *length.k;
  if (std::optional<double> term =
          k.isPlain() ? std::nullopt : k.semiring().absent)
    k.when(length < k.scalar("cols"),
           [&] { reference.addTerm(k.number(*term)); });
}

/// Stores what is drawn for a range, or `compares` the range with that.
static void emitRange(KernelBuilder &k, ElementType type, bool compares) {
  Int first = k.wideScalar("first");
  k.gridLoop(k.wideScalar("end") - first, [&](Int i) {
    Int index = first + i;
    Real value = convert(randomAt(k, index), type);
    Buffer<Real> place = k.reals("data").asReals(type) + index;
    if (!compares)
      return place.store(value);
    Real found = place.load();
    Bool isSame = bitsOf(found) == bitsOf(value);
    // The compiler and the GPU round a NaN to different bits.
    if (isHalf(type)) {
      Bool bothNan = isNan(convert(found, k.elementType()));
      isSame = isSame | (bothNan & isNan(convert(value, k.elementType())));
    }
    countFault(k, isSame);
  });
}

template <typename Reference>
static void emitCheckRows(KernelBuilder &k, const DenseForm &dense) {
  Int width = k.scalar("width");
  k.gridLoop(widen(k.scalar("rows")) * width, [&](Int index) {
    Int row = index / width;
    Buffer<Int> bounds = k.ints("rowPtr") + row;
    Int begin = bounds[0], end = bounds[1];
    k.when(end - begin <= GateKernels::kLongRow, [&] {
      Reference reference(k, dense);
      Int column = index - row * width;
      addTerms(reference, dense, begin, end, 1, column);
      addAbsent(reference, end - begin);
      reference.check(index, row, column);
    });
  });
}

template <typename Reference>
static void emitCheckLongRows(KernelBuilder &k, const DenseForm &dense) {
  Int width = k.scalar("width"), group = k.scalar("group"),
      groups = k.scalar("groups");
  Int block = k.blockId(), thread = k.threadId();
  Int row = k.ints("longRows")[block / groups];
  Int column = block % groups * group;
  column = column + thread % group;
  Buffer<Int> bounds = k.ints("rowPtr") + row;
  Int begin = bounds[0] + thread / group, end = bounds[1];
  Reference own(k, dense), whole(k, dense);
  k.when(column < width, [&] {
    addTerms(own, dense, begin, end, k.integer(GateKernels::kBlock) / group,
             column);
  });
  Buffer<Real> parts = k.sharedReals(kWide);
  for (auto [i, part] : llvm::enumerate(own.parts()))
    (parts + (thread * 3 + i)).store(part);
  k.barrier();
  k.when((thread < group) & (column < width), [&] {
    k.loop(thread, k.integer(GateKernels::kBlock), group, [&](Int other) {
      Buffer<Real> theirs = parts + other * 3;
      Reals part = {theirs[0], theirs[1], theirs[2]};
      whole.add(part[0], part[1], part[2]);
    });
    addAbsent(whole, end - bounds[0]);
    whole.check(widen(row) * width + column, row, column);
  });
}

Result<GateKernels> GateKernels::build(ElementType type,
                                       const DeviceInfo &target,
                                       const DenseForm &dense) {
  GateKernels kernels;
  std::vector<Recipe> recipes = {
      {&kernels.checkRows, "check_rows",
       [&](KernelBuilder &k) {
         k.addsReals() ? emitCheckRows<Reference>(k, dense)
                       : emitCheckRows<Fold>(k, dense);
       }},
      {&kernels.checkLongRows, "check_long_rows", [&](KernelBuilder &k) {
         k.addsReals() ? emitCheckLongRows<Reference>(k, dense)
                       : emitCheckLongRows<Fold>(k, dense);
       }}};
  for (ElementType own : std::set{type, dense.operandType(type)}) {
    std::string suffix = own == type ? "" : concat("_", nameOf(own));
    recipes.push_back({&kernels.randomize[own], "randomize" + suffix,
                       [own](KernelBuilder &k) { emitRange(k, own, false); }});
    recipes.push_back({&kernels.countChanged[own], "count_changed" + suffix,
                       [own](KernelBuilder &k) { emitRange(k, own, true); }});
  }
  SD_TRY(
      buildKernels(recipes, kBlock, type, target, kernels.plan, dense.algebra));
  return kernels;
}
