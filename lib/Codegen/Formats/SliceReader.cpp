//===- SliceReader.cpp - Loading and decoding slices ----------------------===//

#include "SliceReader.h"
#include "Sell/Sell.h"

using namespace sparseditto;

/// The runtime cannot use the dialect's enum, so it has a twin in the same
/// order.
static SliceIndex sliceIndexOf(IndexCode code) {
  static_assert(int(SliceIndex::Gap8) == int(IndexCode::Gap8));
  return SliceIndex(code);
}

bool SliceReader::hasImplicitRows(const Part &part) {
  const Settings &s = part.settings;
  return s.order == RowOrder::Natural && !s.sort &&
         s.combine == Combine::Ordered &&
         ((s.blockRows == 1 && !isEll(s)) || part.takesAllRows());
}

PackerCall SliceReader::packerCall(const char *packer, const Part &part) {
  const Settings &s = part.settings;
  return {packer,
          part.prefix,
          {{"shortest", part.shortest},
           {"longest", part.longest},
           {"clustered", s.order == RowOrder::Clustered},
           {"implicit_rows", hasImplicitRows(part)},
           {"block_rows", s.blockRows},
           {"block_cols", s.blockCols},
           {"slots", s.slots()},
           {"streams", s.streams},
           {"run", s.run},
           {"cut", s.cut},
           {"index", int(sliceIndexOf(s.index))},
           {"value_bytes", part.valueBytes()}}};
}

/// All slots of a step share its diagonals.
static Interleaving indexLayoutOf(const Settings &s, SliceIndex index) {
  if (index == SliceIndex::Diagonal)
    return {1, s.run, bytesOf(index)};
  return {s.slots(), s.streams * s.run, bytesOf(index)};
}

static Interleaving valueLayoutOf(const Part &part) {
  const Settings &s = part.settings;
  return {s.slots(), s.streams * s.run * s.blockRows * s.blockCols,
          part.valueBytes()};
}

void SliceReader::prefetch(KernelBuilder &k, const Part &part, Int firstStep,
                           Int steps) {
  auto fetch = [&](auto start, int stepBytes) {
    Int offset = k.lane() * 128;
    k.when(offset < steps * stepBytes, [&] {
      start.stride(firstStep, stepBytes).stride(offset, 1).prefetch();
    });
  };
  SliceIndex index = sliceIndexOf(part.settings.index);
  fetch(k.ints(part.name("indices")),
        indexLayoutOf(part.settings, index).stepSize() * bytesOf(index));
  Buffer<Real> values = part.values(k);
  fetch(values + k.scalar(part.name("valueBase")),
        valueLayoutOf(part).stepSize() * part.valueBytes());
}

SliceReader::SliceReader(KernelBuilder &k, const Part &part, Int slice,
                         Int firstStep, Int slot)
    : k(k), part(part), index(sliceIndexOf(part.settings.index)),
      indexLayout(indexLayoutOf(part.settings, index)),
      valueLayout(valueLayoutOf(part)), slot(slot) {
  moveTo(firstStep);
  if (isDelta(index)) {
    Ints window = k.ints(part.name("windows"))
                      .stride(slice, sizeof(DeltaWindow))
                      .loadMany(4, Part::descriptorLoad());
    base = window[0];
    far = k.ints(part.name("far")) + window[1];
    farCount = window[2];
  }
  if (index == SliceIndex::Gap8)
    for (int stream = 0; stream < part.settings.streams; ++stream)
      lastColumns.emplace_back(k.integer(0));
}

void SliceReader::moveTo(Int firstStep) {
  // The packer has checked that all places can be counted in 32 bits.
  Int firstIndex = firstStep * indexLayout.stepSize();
  if (index != SliceIndex::Diagonal)
    firstIndex = firstIndex + slot * indexLayout.piece;
  indices = k.ints(part.name("indices")).stride(firstIndex, bytesOf(index));
  Int firstValue = firstStep * valueLayout.stepSize();
  firstValue = firstValue + slot * valueLayout.piece;
  values = part.values(k) + (firstValue + k.scalar(part.name("valueBase")));
}

SliceReader SliceReader::at(Int firstStep) const {
  SliceReader other = *this;
  other.moveTo(firstStep);
  return other;
}

Record SliceReader::load(Int step, Bool active) const {
  Record record;
  int codeBytes = bytesOf(index);
  Buffer<Int> codes = indices.stride(step, indexLayout.stepSize() * codeBytes);
  for (int i = 0; i < indexLayout.count; i += indexLayout.piece)
    record.indexWords.append(
        codes.stride(k.integer(indexLayout.offset(0, i)), codeBytes)
            .loadBytes(indexLayout.piece * codeBytes,
                       index == SliceIndex::Diagonal
                           ? Part::descriptorLoad(active)
                           : part.matrixLoad<Int>(active)));
  Buffer<Real> own =
      values.stride(step, valueLayout.stepSize() * part.valueBytes());
  Real hole = convert(k.hole(), part.signature.valueType());
  for (int i = 0; i < valueLayout.count; i += valueLayout.piece)
    for (Real value :
         (own + valueLayout.offset(0, i))
             .loadMany(valueLayout.piece, part.matrixLoad(active, hole)))
      record.values.push_back(convert(value, k.elementType()));
  return record;
}

Int SliceReader::column(const Record &record, int cell, Int row) const {
  if (index == SliceIndex::Diagonal)
    return record.indexWords[cell % part.settings.run] + row;
  int bits = 8 * bytesOf(index), perWord = 32 / bits;
  Int code = record.indexWords[cell / perWord];
  if (perWord > 1 && indexLayout.count > 1)
    code = (code >> cell % perWord * bits) & ((1 << bits) - 1);
  if (!isDelta(index))
    return code;
  Int near = base + code;
  Bool isFar = code < farCount;
  Int column = (far + code).load(Part::descriptorLoad(isFar, near));
  if (index != SliceIndex::Gap8)
    return column;
  const Var<Int> &last = lastColumns[cell / part.settings.run];
  last.set(last.get() + column);
  return last.get();
}

Share::Share(KernelBuilder &k, const Part &part, Int slice, Int slot)
    : k(k), s(part.settings) {
  int steps = s.cut / s.run;
  SliceReader reader(k, part, slice, slice * steps, slot);
  llvm::SmallVector<Record> records;
  for (int step = 0; step < steps; ++step)
    records.push_back(reader.load(k.integer(step)));
  for (const Record &record : records) {
    for (int cell = 0; cell < s.run; ++cell)
      columns.push_back(reader.column(record, cell));
    factors.append(record.values);
  }
}

void Share::multiply(const DenseTile &tile, const Sums &sums,
                     llvm::function_ref<void(int)> after) const {
  for (int first = 0; first < s.cut; first += s.unroll * s.run) {
    int last = std::min(s.cut, first + s.unroll * s.run);
    llvm::SmallVector<Reals> gathered;
    for (int cell = first; cell < last; ++cell)
      gathered.push_back(tile.gather(columns[cell], k.isEntry(factors[cell])));
    for (int cell = first; cell < last; ++cell) {
      sums.addPadded(factors[cell], gathered[cell - first],
                     [&] { return k.isEntry(factors[cell]); });
      after(cell);
    }
  }
}

Status Share::verify(const Settings &s) {
  SD_TRY(inRange("cut", s.cut, 1, 16));
  SD_TRY(require(s.cut % s.run == 0, "cut must be a multiple of run"));
  return require(s.index < IndexCode::Diagonal,
                 "index = diagonal or gap8 needs layout = sell or ell");
}
