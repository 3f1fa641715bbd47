//===- Patterns.cpp - From the caller's CSR to ours -----------------------===//

#include "Patterns.h"

#include "sparseditto/Support/Memory.h"

using namespace sparseditto;
using namespace sparseditto::capi;

/// They follow the order of kBuiltInSemirings.
static constexpr uint64_t kSemiringFlags =
    2 * SPARSEDITTO_MAX_AND - SPARSEDITTO_MIN_PLUS;

static int64_t bytesOf(int32_t indexType) {
  return indexType == SPARSEDITTO_I32 ? 4 : 8;
}

/// Pointers have no types, so nothing later could notice a difference.
static Status checkTypeFlags(uint64_t flags, ElementType type,
                             const DenseForm &dense) {
  uint64_t wanted = 0;
  std::string names = "no flag for 16-bit types";
  if (dense.half) {
    bool isF16 = dense.half == ElementType::F16;
    wanted = isF16 ? SPARSEDITTO_F16_OPERANDS : SPARSEDITTO_BF16_OPERANDS;
    names = isF16 ? "SPARSEDITTO_F16_OPERANDS" : "SPARSEDITTO_BF16_OPERANDS";
    wanted |= dense.halfResult ? SPARSEDITTO_NARROW_RESULT : 0;
    names += dense.halfResult ? " and SPARSEDITTO_NARROW_RESULT" : " alone";
  }
  if ((flags & kTypeFlags) == wanted)
    return ok();
  return fail("the plan is for ", nameOf(dense.operandType(type)),
              " operands and a result of ", nameOf(dense.resultType(type)),
              ", which takes ", names);
}

Status capi::checkStructure(const SparsedittoCsr *csr) {
  SD_TRY(checkObject(csr, "the pattern"));
  if (csr->structSize != sizeof(SparsedittoCsr))
    return fail("structSize is ", csr->structSize, ", and this library knows ",
                sizeof(SparsedittoCsr));
  return ok();
}

Status capi::checkDescription(const SparsedittoCsr *csr, ElementType type,
                              const DenseForm &dense) {
  SD_TRY(checkStructure(csr));
  for (int32_t indexType : {csr->offsetType, csr->columnType})
    SD_TRY(checkIndexType(indexType));
  if (csr->valueType != typeCodeOf(type, dense))
    return fail("the plan is for ", nameOf(dense.algebra.numbers, type),
                " values, and valueType is not");
  SD_TRY(checkLocation(csr->memory));
  if (csr->flags & ~(kTypeFlags | kLadderFlags | kSemiringFlags |
                     SPARSEDITTO_TRANSPOSE | SPARSEDITTO_CANONICAL))
    return fail("flags is ", csr->flags, ", which has an unknown flag");
  if (csr->flags & kLadderFlags)
    return fail("SPARSEDITTO_FIXED_VALUES and SPARSEDITTO_DETERMINISTIC are "
                "only for sparsedittoMatrixCreate");
  if (csr->flags & kSemiringFlags)
    return fail("the flag of a semiring is only for sparsedittoMatrixCreate");
  SD_TRY(checkTypeFlags(csr->flags, type, dense));
  for (auto [size, name] : {std::pair(csr->rows, "rows"),
                            {csr->cols, "cols"},
                            {csr->entries, "entries"}})
    if (size < 0 || size > kMaxExtent)
      return fail(name, " is ", size, ", outside 0..", kMaxExtent);
  SD_TRY(checkArray(csr->rowOffsets, csr->rows + 1, bytesOf(csr->offsetType),
                    "rowOffsets"));
  return checkArray(csr->columns, csr->entries, bytesOf(csr->columnType),
                    "columns");
}

namespace {
/// An index array of either width, where the host can read it.
class Indices {
public:
  Indices(const void *data, int32_t type)
      : data(data), isWide(type == SPARSEDITTO_I64) {}

  Status download(Device &device, int64_t count, Stream stream) {
    int64_t bytes = count * (isWide ? 8 : 4);
    copy = std::make_unique_for_overwrite<char[]>(bytes);
    return device.download(
        copy.get(), addressOf(std::exchange(data, copy.get())), bytes, stream);
  }

  int64_t operator[](int64_t i) const {
    return isWide ? static_cast<const int64_t *>(data)[i]
                  : static_cast<const int32_t *>(data)[i];
  }

private:
  const void *data;
  bool isWide;
  std::unique_ptr<char[]> copy;
};
} // namespace

/// For the arrays of a step that has an element for each of `count` things.
static Status checkRoom(int64_t count, int64_t bytes, const char *things) {
  return checkMemory(count * bytes, concat("packing ", count, things));
}

/// Of the copy that the host reads, and of ours.
static int64_t importBytes(const SparsedittoCsr &csr, int32_t indexType) {
  return 4 + (csr.memory == SPARSEDITTO_DEVICE ? bytesOf(indexType) : 0);
}

static Status readOffsets(Device *device, const SparsedittoCsr &csr,
                          Stream stream, CsrPattern &pattern) {
  SD_TRY(checkRoom(csr.rows, importBytes(csr, csr.offsetType), " rows"));
  Indices offsets(csr.rowOffsets, csr.offsetType);
  if (csr.memory == SPARSEDITTO_DEVICE)
    SD_TRY(offsets.download(*device, csr.rows + 1, stream));
  if (offsets[0] != 0)
    return fail("row offset 0 is ", offsets[0], ", not 0");
  pattern.rowPtr.resize(csr.rows + 1);
  for (int64_t row = 1; row <= csr.rows; ++row) {
    if (offsets[row] < offsets[row - 1] || offsets[row] > csr.entries)
      return fail("row offset ", row, " is ", offsets[row], ", outside ",
                  offsets[row - 1], "..", csr.entries);
    pattern.rowPtr[row] = int32_t(offsets[row]);
  }
  return ok();
}

/// Returns whether each row's columns strictly increase.
static Result<bool> readColumns(Device *device, const SparsedittoCsr &csr,
                                Stream stream, CsrPattern &pattern) {
  // Four more bytes cover the array that every caller makes next.
  SD_TRY(checkRoom(pattern.rowPtr.back(), importBytes(csr, csr.columnType) + 4,
                   " entries"));
  Indices columns(csr.columns, csr.columnType);
  pattern.colIdx.resize(pattern.rowPtr.back());
  if (csr.memory == SPARSEDITTO_DEVICE)
    SD_TRY(columns.download(*device, pattern.entries(), stream));
  bool isCanonical = true;
  for (int32_t row = 0; row < pattern.rows; ++row) {
    int64_t previous = -1;
    for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p) {
      int64_t column = columns[p];
      if (column < 0 || column >= csr.cols)
        return fail("entry ", p, ", in row ", row, ", has column ", column,
                    ", and the matrix has ", csr.cols, " columns");
      isCanonical &= column > std::exchange(previous, column);
      pattern.colIdx[p] = int32_t(column);
    }
  }
  return isCanonical;
}

Status capi::checkTransposable(const CsrPattern &pattern) {
  return checkMemory(12 * int64_t(pattern.cols) + 8 * pattern.entries(),
                     concat("the transpose of ", pattern.cols, " columns with ",
                            pattern.entries(), " entries"));
}

Result<CsrPattern> capi::copyPattern(Device *device, const SparsedittoCsr &csr,
                                     Stream stream) {
  CsrPattern given{int32_t(csr.rows), int32_t(csr.cols)};
  SD_TRY(readOffsets(device, csr, stream, given));
  SD_TRY(readColumns(device, csr, stream, given));
  return given;
}

Result<ImportedPattern> capi::importPattern(Device &device,
                                            const SparsedittoCsr &csr,
                                            bool transposed, Stream stream) {
  CsrPattern given{int32_t(csr.rows), int32_t(csr.cols)};
  SD_TRY(readOffsets(&device, csr, stream, given));
  SD_ASSIGN(bool isCanonical, readColumns(&device, csr, stream, given));
  int64_t count = given.entries();
  if (transposed || !isCanonical)
    SD_TRY(checkRoom(count, 24, " unsorted entries"));
  if (transposed) {
    SD_TRY(checkTransposable(given));
    // Transposing sorts, whatever the order was.
    TransposedPattern sorted = transposePattern(given);
    std::vector<int32_t> sources = std::move(sorted.sources);
    return mergeDuplicates(sorted, std::move(sources));
  }
  if (isCanonical)
    return ImportedPattern{std::move(given), {count}};
  return sortAndMerge(std::move(given));
}

Result<CsrArrays> capi::borrowArrays(const SparsedittoCsr *csr,
                                     bool narrowsResult) {
  SD_TRY(checkStructure(csr));
  SD_ASSIGN(ElementType type, valueTypeOf(csr->valueType));
  DenseForm dense;
  if (uint64_t flags = csr->flags & kTypeFlags) {
    dense = {flags & SPARSEDITTO_F16_OPERANDS ? ElementType::F16
                                              : ElementType::BF16,
             narrowsResult};
    if (type != ElementType::F32 || std::popcount(flags) != 1 + narrowsResult ||
        bool(flags & SPARSEDITTO_NARROW_RESULT) != narrowsResult)
      return fail("without a plan, 16-bit operands take values of f32, the "
                  "flag of their type, and ",
                  narrowsResult ? "" : "not ", "SPARSEDITTO_NARROW_RESULT");
  }
  SparsedittoCsr plain = *csr;
  uint64_t semiring = narrowsResult ? csr->flags & kSemiringFlags : 0;
  if (std::popcount(semiring) > 1 || (semiring && dense.half))
    return fail(
        "a matrix has one semiring, and 16-bit operands take only sums");
  plain.flags &= ~(kLadderFlags | semiring);
  SD_TRY(checkDescription(&plain, type, dense));
  if (csr->memory != SPARSEDITTO_DEVICE)
    return fail(kMustBeOnDevice);
  return CsrArrays{csr->rows,
                   csr->cols,
                   csr->entries,
                   addressOf(csr->rowOffsets),
                   addressOf(csr->columns),
                   0,
                   dense.operandType(type),
                   csr->offsetType == SPARSEDITTO_I64,
                   csr->columnType == SPARSEDITTO_I64,
                   bool(csr->flags & SPARSEDITTO_CANONICAL),
                   int(std::bit_width(semiring / SPARSEDITTO_MIN_PLUS))};
}

Status capi::nameBadIndex(Call &call, Device &device, const SparsedittoCsr &csr,
                          const Failure &failure) {
  if (failure.message != Ladder::kBadIndex)
    return ok();
  RelaxedCapture relaxed(device);
  Result<CsrPattern> copy = copyPattern(&device, csr, device.stream());
  return call.blame(SPARSEDITTO_BAD_MATRIX,
                    Status(copy ? failure : copy.failure()));
}
