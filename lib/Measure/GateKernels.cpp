//===- GateKernels.cpp - The kernels that make inputs and check results ---===//

#include "GateKernels.h"
#include "GatePieces.h"

using namespace sparseditto;
using namespace sparseditto::gate;

namespace {

/// A sum in higher precision than the kernels', and that of its terms' sizes.
/// f32 is summed in f64, and f64 with its rounding errors carried along.
class Reference {
public:
  explicit Reference(KernelBuilder &k)
      : k(k), sum(k.real(0, kWide)), error(k.real(0, kWide)),
        size(k.real(0, kWide)) {}

  /// Adds the terms from `begin` on of one column of one row.
  void addTerms(Int begin, Int end, IntLike step, Int column) const {
    Buffer<Real> x = k.reals("x") + column;
    Int rowBytes = k.scalar("width") * x.elementBytes();
    k.loop(begin, end, step, [&](Int p) {
      Real a = convert(k.reals("input")[p], kWide);
      Real b = convert(x.stride(k.ints("colIdx")[p], rowBytes).load(), kWide);
      Real product = a * b;
      add(product, fma(a, b, k.real(0, kWide) - product), abs(product));
    });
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

  /// Compares with element `index` of y.
  void check(Int index) const {
    Real alpha = convert(k.realScalar("alpha"), kWide);
    Real beta = convert(k.realScalar("beta"), kWide);
    Real old =
        beta * convert(finiteAt(k, index + k.wideScalar("first")), kWide);
    Real got = convert(k.reals("y")[index], kWide), plain = sum.get();
    Real want = fma(alpha, plain + error.get(), old);
    Real bound = fma(abs(alpha), size.get(), abs(old));
    Bool isNear = isClose(k, got, want, bound);
    Bool isSame = isSameOddity(got, alpha * plain);
    countFault(k, select(isOddity(plain), isSame, isNear));
  }

private:
  KernelBuilder &k;
  Var<Real> sum, error, size;
};

} // namespace

static void emitRange(KernelBuilder &k,
                      llvm::function_ref<void(Buffer<Real>, Real)> use) {
  Int first = k.wideScalar("first");
  k.gridLoop(k.wideScalar("end") - first, [&](Int i) {
    Int index = first + i;
    Real value = randomAt(k, index);
    use(k.reals("data") + index, value);
  });
}

static void emitRandomize(KernelBuilder &k) {
  emitRange(k, [](Buffer<Real> place, Real value) { place.store(value); });
}

static void emitCountChanged(KernelBuilder &k) {
  emitRange(k, [&](Buffer<Real> place, Real value) {
    countFault(k, bitsOf(place.load()) == bitsOf(value));
  });
}

static void emitCheckRows(KernelBuilder &k) {
  Int width = k.scalar("width");
  k.gridLoop(widen(k.scalar("rows")) * width, [&](Int index) {
    Int row = index / width;
    Buffer<Int> bounds = k.ints("rowPtr") + row;
    Int begin = bounds[0], end = bounds[1];
    k.when(end - begin <= GateKernels::kLongRow, [&] {
      Reference reference(k);
      reference.addTerms(begin, end, 1, index - row * width);
      reference.check(index);
    });
  });
}

static void emitCheckLongRows(KernelBuilder &k) {
  Int width = k.scalar("width"), group = k.scalar("group"),
      groups = k.scalar("groups");
  Int block = k.blockId(), thread = k.threadId();
  Int row = k.ints("longRows")[block / groups];
  Int column = block % groups * group;
  column = column + thread % group;
  Buffer<Int> bounds = k.ints("rowPtr") + row;
  Int begin = bounds[0] + thread / group, end = bounds[1];
  Reference own(k), whole(k);
  k.when(column < width, [&] {
    own.addTerms(begin, end, k.integer(GateKernels::kBlock) / group, column);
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
    whole.check(widen(row) * width + column);
  });
}

Result<GateKernels> GateKernels::build(ElementType type,
                                       const DeviceInfo &target) {
  GateKernels kernels;
  SD_TRY(buildKernels(
      {{&kernels.randomize, "randomize", emitRandomize},
       {&kernels.countChanged, "count_changed", emitCountChanged},
       {&kernels.checkRows, "check_rows", emitCheckRows},
       {&kernels.checkLongRows, "check_long_rows", emitCheckLongRows}},
      kBlock, type, target, kernels.plan));
  return kernels;
}
