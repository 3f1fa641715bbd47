//===- GateKernels.cpp - Checking A B on the device -----------------------===//

#include "GateKernels.h"
#include "sparseditto/Measure/GatePieces.h"

#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

using namespace sparseditto;
using namespace sparseditto::gate;
using Fault = SpGEMMGateKernels::Fault;

/// A buffer of f64, whatever the kernel's element type.
static Buffer<Real> doubles(KernelBuilder &k, const char *name) {
  return k.ints(name).asReals(kWide);
}

/// Element `index` of an array of 64-bit integers.
static Int wideAt(Buffer<Int> words, Int index) {
  return words.stride(index, 8).loadWide();
}

/// The last of `count` > 0 indices from `first` on whose key is at most
/// `wanted`, or `first`. Keys do not decrease.
static Int search(KernelBuilder &k, Int first, Int count, Int wanted,
                  llvm::function_ref<Int(Int)> keyAt) {
  Var<Int> low(first), left(count);
  k.loop(leadingZeros(count - 1), k.integer(32), 1, [&](Int) {
    Int half = left.get() / 2, old = low.get(), middle = old + half;
    low.set(select(keyAt(middle) <= wanted, middle, old));
    left.set(left.get() - half);
  });
  return low.get();
}

static void emitDraw(KernelBuilder &k) {
  k.gridLoop(k.wideScalar("count"), [&](Int index) {
    Real value = randomAt(k, index);
    Int dice = narrow(hashOf(k, index ^ -1));
    Bool isZero = k.scalar("poison") != 0;
    isZero = isZero & ((dice & 3) == 0);
    isZero = isZero & !isOddity(value);
    Real zero = k.real(0), negativeZero = k.real(-0.0), size = abs(value);
    value = select(k.scalar("positive") != 0, size, value);
    zero = select((dice & 4) == 0, zero, negativeZero);
    value = select(isZero, zero, value);
    (k.reals("data") + index).store(value);
  });
}

static void emitTally(KernelBuilder &k) {
  Var<Int> own(k.integer(0));
  k.gridLoop(k.wideScalar("count"), [&](Int index) {
    Int word = k.ints("data")[index];
    Int hash = narrow(hashOf(k, index << 32 | word));
    own.set(own.get() + hash);
  });
  Int sum = k.reduce(Reduction::Add, own.get());
  k.when(k.lane() == 0,
         [&] { k.ints("faults").addAtomically(sum * k.scalar("sign")); });
}

//===----------------------------------------------------------------------===//
// Checksums of all rows
//===----------------------------------------------------------------------===//

namespace {

struct Entry {
  /// Its number, and that of the first in its row.
  Int index, rowBegin;
  Int column;
  Real value;
};

/// A thread's share of a sum in memory.
template <typename T>
class Partial {
public:
  explicit Partial(T zero) : zero(zero), sum(zero) {}
  void add(T term) const { sum.set(sum.get() + term); }
  void flush(Buffer<T> place) const {
    place.addAtomically(sum.get());
    sum.set(zero);
  }

private:
  T zero;
  Var<T> sum;
};

} // namespace

/// Visits a thread's entries of the matrix `name`, and calls `leave` with each
/// row that it has finished with.
static void forOwnEntries(KernelBuilder &k, const std::string &name,
                          llvm::function_ref<void(const Entry &)> visit,
                          llvm::function_ref<void(Int)> leave) {
  Buffer<Int> rowPtr = k.ints(name + ".rowPtr");
  auto startOf = [&](Int row) {
    return name == "c" ? wideAt(rowPtr, row) : widen(rowPtr[row]);
  };
  Int rows = k.scalar(name + ".rows"), lanes = k.wideScalar("lanes");
  Int share = lanes * k.wideScalar("run");
  k.gridLoop(k.wideScalar("threads"), [&](Int thread) {
    Int start = thread / lanes * share, first = start + thread % lanes;
    Int end = min(k.wideScalar(name + ".entries"), start + share);
    k.when(first < end, [&] {
      Var<Int> row(search(k, k.integer(0), rows, first, startOf));
      Var<Int> rowBegin(startOf(row.get())), rowEnd(startOf(row.get() + 1));
      k.loop(first, end, lanes, [&](Int p) {
        k.when(p >= rowEnd.get(), [&] {
          leave(row.get());
          Int next = row.get() + 1;
          row.set(next);
          k.when(p >= startOf(next + 1),
                 [&] { row.set(search(k, next, rows - next, p, startOf)); });
          rowBegin.set(startOf(row.get()));
          rowEnd.set(startOf(row.get() + 1));
        });
        visit({p, rowBegin.get(), k.ints(name + ".colIdx")[p],
               convert(k.reals(name + ".values")[p], kWide)});
      });
      leave(row.get());
    });
  });
}

/// The element of x for a column with this hash. Its size is from 1 to 2, so no
/// column hides, and its sign is random, so the sums' own errors stay far below
/// the tolerance.
static Real weightOf(KernelBuilder &k, Int hash) {
  Real fraction = convert(narrow(hash >> 32), kWide);
  Real up = k.real(1, kWide), down = k.real(-1, kWide);
  Real whole = select(hash < 0, down, up);
  return fma(fraction, k.real(0x1p-31, kWide), whole);
}

static void emitSumRight(KernelBuilder &k) {
  Partial sum(k.real(0, kWide)), size(k.real(0, kWide));
  forOwnEntries(
      k, "b",
      [&](const Entry &entry) {
        Real term = entry.value * weightOf(k, hashOf(k, widen(entry.column)));
        sum.add(term);
        size.add(abs(term));
      },
      [&](Int row) {
        Buffer<Real> sums = doubles(k, "inner").stride(row, 16);
        sum.flush(sums);
        size.flush(sums + 1);
      });
}

static void emitSumLeft(KernelBuilder &k) {
  Partial sum(k.real(0, kWide)), size(k.real(0, kWide));
  forOwnEntries(
      k, "a",
      [&](const Entry &entry) {
        Buffer<Int> bounds = k.ints("b.rowPtr") + entry.column;
        Int begin = bounds[0];
        // An Inf that meets an empty row of B reaches nothing.
        k.when(begin < bounds[1], [&] {
          Reals inner =
              doubles(k, "inner").stride(entry.column, 16).loadMany(2);
          sum.add(entry.value * inner[0]);
          size.add(abs(entry.value) * inner[1]);
        });
      },
      [&](Int row) {
        Buffer<Real> sums = doubles(k, "outer").stride(row, 24);
        sum.flush(sums);
        size.flush(sums + 1);
      });
}

static void emitSumResult(KernelBuilder &k) {
  Partial sum(k.real(0, kWide));
  Partial hashes(k.integer(0));
  forOwnEntries(
      k, "c",
      [&](const Entry &entry) {
        Int hash = hashOf(k, widen(entry.column));
        hashes.add(narrow(hash));
        sum.add(entry.value * weightOf(k, hash));
        k.when(entry.index > entry.rowBegin, [&] {
          Int before = k.ints("c.colIdx")[entry.index - 1];
          countFault(k, before < entry.column, Fault::Unsorted);
        });
      },
      [&](Int row) {
        sum.flush(doubles(k, "outer").stride(row, 24) + 2);
        hashes.flush(k.ints("hashes") + row);
      });
}

static void emitCheckRows(KernelBuilder &k) {
  Int rows = k.scalar("c.rows"), words = k.scalar("rowWords");
  k.gridLoop(rows + 1, [&](Int row) {
    Buffer<Int> given = k.ints("rowPtr") + row * words;
    Int start = widen((given + 1).load({.active = words == 2})) << 32;
    start = start | given.load();
    countFault(k, start == wideAt(k.ints("c.rowPtr"), row), Fault::RowPointer);
    k.when(row < rows, [&] {
      Int hash = k.ints("hashes")[row];
      countFault(k, hash == k.ints("c.hashes")[row], Fault::Columns);
      Buffer<Real> sums = doubles(k, "outer").stride(row, 24);
      Real want = sums[0], size = sums[1], got = sums[2];
      Bool isNear = isClose(k, got, want, size), isOdd = isOddity(got);
      countFault(k, select(isOddity(size), isOdd, isNear), Fault::RowSum);
    });
  });
}

//===----------------------------------------------------------------------===//
// Every entry of some rows
//===----------------------------------------------------------------------===//

namespace {

/// The sampled row that holds a multiplication or an entry.
struct SampledRow {
  enum Field : uint8_t { Number, ProductsBefore, EntriesBefore };

  SampledRow(KernelBuilder &k, Field counted, Int index) {
    auto fieldAt = [&](Int place, Field field) {
      Int word = widen(place) * 3 + field;
      return wideAt(k.ints("sample"), word);
    };
    Int zero = k.integer(0);
    Int place = search(k, zero, k.scalar("sampled"), index,
                       [&](Int i) { return fieldAt(i, counted); });
    row = fieldAt(place, Number);
    offset = narrow(index - fieldAt(place, counted));
    entriesBefore = fieldAt(place, EntriesBefore);
    begin = wideAt(k.ints("c.rowPtr"), row);
  }

  /// `offset` is the index within the row, and `begin` the row's place in C.
  Int row, offset, entriesBefore, begin;
};

} // namespace

static void emitAddTerms(KernelBuilder &k) {
  k.gridLoop(k.wideScalar("count"), [&](Int index) {
    SampledRow own(k, SampledRow::ProductsBefore, index);
    Buffer<Int> bounds = k.ints("a.rowPtr") + own.row;
    Buffer<Int> offsets = k.ints("offsets");
    Int first = bounds[0];
    Int p = search(k, first, bounds[1] - first, own.offset,
                   [&](Int i) { return offsets[i]; });
    Int inner = k.ints("a.colIdx")[p];
    Int q = k.ints("b.rowPtr")[inner];
    q = q + (own.offset - offsets[p]);

    Int column = k.ints("b.colIdx")[q];
    Buffer<Int> columns = k.ints("c.colIdx") + own.begin;
    Int end = wideAt(k.ints("c.rowPtr"), own.row + 1);
    Int length = narrow(end - own.begin);
    Int place = search(k, k.integer(0), length, column,
                       [&](Int i) { return columns[i]; });
    countFault(k, columns[place] == column, Fault::Missing);

    Real a = convert(k.reals("a.values")[p], kWide);
    Real b = convert(k.reals("b.values")[q], kWide), term = a * b;
    Buffer<Real> terms = doubles(k, "terms");
    terms = terms.stride(own.entriesBefore + place, 24);
    (terms + 2).addAtomically(abs(term));
    if (k.elementType() != kWide)
      return terms.addAtomically(term);
    // No term exceeds 1, so their parts above 2^-22 add up without rounding in
    // any order, and the errors of the rest are that much smaller.
    Real shift = k.real(0x1.8p30), high = term + shift - shift;
    terms.addAtomically(high);
    Real low = fma(a, b, k.real(0) - high);
    (terms + 1).addAtomically(low);
  });
}

static void emitCheckEntries(KernelBuilder &k) {
  k.gridLoop(k.wideScalar("count"), [&](Int index) {
    SampledRow own(k, SampledRow::EntriesBefore, index);
    Buffer<Real> values = k.reals("c.values") + own.begin;
    Real got = convert(values[own.offset], kWide);
    Buffer<Real> terms = doubles(k, "terms").stride(index, 24);
    Real high = terms[0], low = terms[1], size = terms[2];
    Bool isNear = isClose(k, got, high + low, size);
    Bool isSame = isSameOddity(got, high);
    countFault(k, select(isOddity(high), isSame, isNear), Fault::Value);
  });
}

Result<SpGEMMGateKernels> SpGEMMGateKernels::build(ElementType type,
                                                   const DeviceInfo &target) {
  SpGEMMGateKernels kernels;
  SD_TRY(
      buildKernels({{&kernels.draw, "draw", emitDraw},
                    {&kernels.tally, "tally", emitTally},
                    {&kernels.sumRight, "sum_right", emitSumRight},
                    {&kernels.sumLeft, "sum_left", emitSumLeft},
                    {&kernels.sumResult, "sum_result", emitSumResult},
                    {&kernels.checkRows, "check_row_sums", emitCheckRows},
                    {&kernels.addTerms, "add_terms", emitAddTerms},
                    {&kernels.checkEntries, "check_entries", emitCheckEntries}},
                   kBlock, type, target, kernels.plan));
  return kernels;
}
