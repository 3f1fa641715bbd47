//===- Reducer.cpp - Lists of entries in the C API ------------------------===//

#include "Contexts.h"

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Runtime/Coordinates.h"
#include "sparseditto/Runtime/Overlap.h"

using namespace sparseditto;
using namespace sparseditto::capi;

struct SparsedittoReducer {
  std::shared_ptr<CallerDevice> caller;
  std::shared_ptr<SharedContext> context;
};

namespace {

/// One that a call uses. An array without elements stands for one that it does
/// not.
struct UsedArray {
  const char *name;
  const void *start;
  int64_t count, elementBytes;
  bool isWritten = false;

  StridedArray span() const { return {addressOf(start), elementBytes, count}; }
};

} // namespace

static Result<CoordinateReduction>
describeReduction(const SparsedittoReducer *reducer, const SparsedittoCoo *list,
                  int32_t reduction, int64_t width, const void *b,
                  const void *c, const void *counts) {
  SD_TRY(checkGiven(reducer, "the reducer"));
  SD_TRY(checkObject(list, "the list"));
  if (list->structSize != sizeof(SparsedittoCoo))
    return fail("structSize is ", list->structSize, ", and this library knows ",
                sizeof(SparsedittoCoo));
  SD_ASSIGN(ElementType type, valueTypeOf(list->valueType));
  SD_TRY(checkIndexType(list->indexType));
  if (reduction < SPARSEDITTO_SUM || reduction > SPARSEDITTO_MIN)
    return fail("the reduction ", reduction, " is unknown");
  // Kernels count the bytes of a row, and a little beyond, in 32 bits.
  int64_t widest = kMaxExtent / sizeOf(type);
  for (auto [name, size, least, most] :
       {std::tuple<const char *, int64_t, int64_t, int64_t>("rows", list->rows,
                                                            0, kMaxExtent),
        {"cols", list->cols, 0, kMaxExtent},
        {"entries", list->entries, 0, kMaxExtent},
        {"heads", list->heads, 1, widest},
        {"the width", width, 0, widest}})
    if (size < least || size > most)
      return fail(name, " is ", size, ", which is outside ", least, "..", most);
  if (width % list->heads)
    return fail("the width ", width, " cannot be divided among ", list->heads,
                " heads");
  return CoordinateReduction{CoordinateReduction::Kind(reduction),
                             type,
                             list->rows,
                             list->cols,
                             list->entries,
                             list->heads,
                             width,
                             list->indexType == SPARSEDITTO_I64 ? 8 : 4,
                             addressOf(list->rowIndices),
                             addressOf(list->columns),
                             addressOf(list->values),
                             addressOf(b),
                             addressOf(c),
                             addressOf(counts)};
}

/// Of the list, and the `dense` ones.
static Status checkArrays(const SparsedittoCoo &list,
                          const CoordinateReduction &r,
                          std::initializer_list<UsedArray> dense) {
  std::initializer_list<UsedArray> sparse = {
      {"rowIndices", list.rowIndices, r.entries, r.indexBytes},
      {"columns", list.columns, r.entries, r.indexBytes},
      {"values", list.values, r.values ? r.entries * r.heads : 0,
       sizeOf(r.type)}};
  for (const auto &group : {sparse, dense})
    for (const UsedArray &own : group) {
      SD_TRY(checkArray(own.start, own.count, own.elementBytes, own.name));
      for (const UsedArray &other : dense)
        if (other.isWritten && &other != &own &&
            overlap(own.span(), other.span()))
          return fail(own.name, " and ", other.name, " overlap");
    }
  return ok();
}

SparsedittoStatus sparsedittoReducerCreate(SparsedittoReducer **reducer) {
  return guarded([&](Call &call) -> Status {
    SD_TRY(clearResult(reducer));
    SD_ASSIGN(auto context, openSharedContext(call));
    *reducer = new SparsedittoReducer{context->caller, context};
    return ok();
  });
}

void sparsedittoReducerDestroy(SparsedittoReducer *reducer) {
  destroy(reducer);
}

SparsedittoStatus sparsedittoReduce(const SparsedittoReducer *reducer,
                                    const SparsedittoCoo *list,
                                    int32_t reduction, int64_t width,
                                    const void *b, void *c, void *counts,
                                    void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto r,
              describeReduction(reducer, list, reduction, width, b, c, counts));
    int64_t bytes = sizeOf(r.type);
    SD_TRY(
        checkArrays(*list, r,
                    {{"B", b, r.cols * width, bytes},
                     {"C", c, r.rows * width, bytes, true},
                     {"counts", counts,
                      reduction == SPARSEDITTO_MEAN ? r.rows : 0, 4, true}}));
    SD_TRY(call.enter(*reducer->caller));
    return call.blame(SPARSEDITTO_DEVICE_ERROR,
                      r.reduce(reducer->context->kernels, stream));
  });
}

SparsedittoStatus
sparsedittoReduceGradient(const SparsedittoReducer *reducer,
                          const SparsedittoCoo *list, int32_t reduction,
                          int64_t width, const void *b, const void *c,
                          void *counts, const void *cGradient, void *bGradient,
                          void *valuesGradient, void *stream) {
  return guarded([&](Call &call) -> Status {
    SD_ASSIGN(auto r,
              describeReduction(reducer, list, reduction, width, b, c, counts));
    int64_t bytes = sizeOf(r.type), ofB = r.cols * width, ofC = r.rows * width;
    SD_TRY(checkArrays(
        *list, r,
        {{"B", b, r.isExtreme() || valuesGradient ? ofB : 0, bytes},
         {"C", c, r.isExtreme() ? ofC : 0, bytes},
         r.isExtreme()
             ? UsedArray{"counts", counts, ofC, bytes, true}
             : UsedArray{"counts", counts,
                         reduction == SPARSEDITTO_MEAN ? r.rows : 0, 4},
         {"the gradient of C", cGradient, ofC, bytes},
         {"the gradient of B", bGradient, bGradient ? ofB : 0, bytes, true},
         {"the gradient of the values", valuesGradient,
          valuesGradient ? r.entries * r.heads : 0, bytes, true}}));
    r.cGradient = addressOf(cGradient);
    r.bGradient = addressOf(bGradient);
    r.valuesGradient = addressOf(valuesGradient);
    SD_TRY(call.enter(*reducer->caller));
    return call.blame(SPARSEDITTO_DEVICE_ERROR,
                      r.derive(reducer->context->kernels, stream));
  });
}

SparsedittoStatus sparsedittoReducePositions(const SparsedittoReducer *reducer,
                                             const SparsedittoCoo *list,
                                             uint64_t semiring, int64_t width,
                                             const void *b, const void *c,
                                             int32_t *positions, void *stream) {
  return guarded([&](Call &call) -> Status {
    bool adds =
        semiring == SPARSEDITTO_MIN_PLUS || semiring == SPARSEDITTO_MAX_PLUS;
    if (!adds && semiring != SPARSEDITTO_MIN_TIMES &&
        semiring != SPARSEDITTO_MAX_TIMES)
      return fail("the semiring ", semiring, " has no positions");
    SD_ASSIGN(auto r, describeReduction(reducer, list, SPARSEDITTO_MAX, width,
                                        b, c, positions));
    int64_t bytes = sizeOf(r.type);
    SD_TRY(checkArrays(*list, r,
                       {{"B", b, r.cols * width, bytes},
                        {"C", c, r.rows * width, bytes},
                        {"positions", positions, r.rows * width, 4, true}}));
    SD_TRY(call.enter(*reducer->caller));
    return call.blame(SPARSEDITTO_DEVICE_ERROR,
                      r.locate(reducer->context->kernels, adds, stream));
  });
}
