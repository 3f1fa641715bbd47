//===- EntryPoints.cpp - What lowered programs call -----------------------===//

#include "sparseditto/Runtime/Compiled/EntryPoints.h"
#include "RunState.h"
#include "StoredSpGEMM.h"
#include "StoredValues.h"
#include "sparseditto/Support/OutOfMemory.h"

#include <algorithm>

using namespace sparseditto;

namespace {
struct Description {
  StoredMatrix matrix;
  DenseView values;
  std::optional<ElementType> half;
  std::vector<float> widened;
  const KeptMatrix *kept = nullptr;
  /// What `values` shows, if it is not the tensor's own array.
  std::vector<char> madeValues;
  std::vector<DenseBlock> operands;

  void replaceValues(std::vector<char> made) {
    madeValues = std::move(made);
    values.data = madeValues.data();
  }

  StoredFactor asFactor(bool transposed) {
    if (half)
      widened = widenVector(values, *half);
    return {matrix, half ? widened.data() : values.data, transposed, kept};
  }
};
} // namespace

/// Not a string, since a lack of memory must be reported too.
static thread_local char lastError[2048];

static int64_t wordOf(Success) { return 0; }
static int64_t wordOf(int64_t word) { return word; }

/// What an entry point returns for the Result of `body`.
template <typename Body>
static int64_t report(const Body &body) {
  auto result = catchOutOfMemory(body);
  if (result)
    return wordOf(*result);
  std::snprintf(lastError, sizeof(lastError), "%s", result.message().c_str());
  return kFailedCall;
}

/// Likewise, for a `body` that takes the RunState.
template <typename Body>
static int64_t withState(const Body &body) {
  return report([&]() -> decltype(body(std::declval<RunState &>())) {
    LockedState state;
    SD_TRY(state.enter());
    auto result = catchOutOfMemory([&] { return body(*state); });
    // A program that gives up will not wait before it frees its operands.
    if (!result)
      (void)state->wait();
    return result;
  });
}

template <typename T>
static std::unique_ptr<T> take(int64_t handle) {
  return std::unique_ptr<T>(reinterpret_cast<T *>(handle));
}

template <typename T>
static Result<int64_t> newHandle(T object) {
  return reinterpret_cast<int64_t>(new T(std::move(object)));
}

/// Like `report`, for a `body` that takes the object, which a failure uses up.
template <typename T, typename Body>
static int64_t with(int64_t handle, const Body &body) {
  int64_t word = report([&] { return body(*reinterpret_cast<T *>(handle)); });
  if (word == kFailedCall)
    take<T>(handle);
  return word;
}

static std::string explain(const std::string &fallbackReason) {
  return fallbackReason.empty() ? ""
                                : " with the generic kernel: " + fallbackReason;
}

const char *sparsedittoV2LastError() { return lastError; }

void sparsedittoV2Exit() { stopProgram(lastError); }

int64_t sparsedittoV2Identity(int64_t word) { return word; }

int64_t sparsedittoV2Describe(int64_t rows, int64_t cols, const void *values,
                              int64_t valueCount) {
  return report([&] {
    return newHandle(Description{{rows, cols, valueCount},
                                 {const_cast<void *>(values), valueCount}});
  });
}

int64_t sparsedittoV2AddLevel(int64_t description, int64_t kind,
                              int64_t dimension, int64_t scale, int64_t size,
                              const void *positions, int64_t positionCount,
                              int64_t positionStride, int64_t positionBytes,
                              const void *coordinates, int64_t coordinateCount,
                              int64_t coordinateStride,
                              int64_t coordinateBytes) {
  return with<Description>(description, [&](Description &stored) {
    if (LevelKind(kind) == LevelKind::Batch)
      stored.values.rows *= size;
    int64_t perParent = LevelKind(kind) == LevelKind::Structured
                            ? std::exchange(positionCount, 0)
                            : 1;
    stored.matrix.levels.push_back(
        {{LevelKind(kind), Dimension(dimension), scale, perParent},
         size,
         {positions, positionCount, positionStride, positionBytes},
         {coordinates, coordinateCount, coordinateStride, coordinateBytes}});
    return ok();
  });
}

int64_t sparsedittoV2DescribeHalf(int64_t description, int64_t type) {
  reinterpret_cast<Description *>(description)->half = ElementType(type);
  return 0;
}

int64_t sparsedittoV2RepeatValue(int64_t description, int64_t bits,
                                 int64_t bytes) {
  return with<Description>(description, [&](Description &stored) {
    stored.replaceValues(repeatValue(bits, bytes, stored.values.rows));
    return ok();
  });
}

int64_t sparsedittoV2ConvertValues(int64_t description, int64_t from,
                                   int64_t to) {
  return with<Description>(description, [&](Description &stored) {
    stored.replaceValues(convertStored(stored.values.data, stored.values.rows,
                                       ScalarType(from), ScalarType(to)));
    return ok();
  });
}

static Result<int64_t> pack(RunState &state, const Description &stored,
                            bool transposed, std::string_view plan,
                            std::optional<int64_t> site) {
  Shelf::Source source(
      stored.matrix, 2 * (stored.half ? 1 + int(*stored.half) : 0) + transposed,
      plan);
  int64_t handle = ++state.lastHandle;
  if (Shelf::Node node = site ? state.shelf.take(source) : Shelf::Node()) {
    SD_ASSIGN(bool areNew, node.mapped().updateValues(stored.values));
    node.key() = handle;
    state.matrices.insert(std::move(node));
    trace("reuse #", handle, areNew ? " with new values" : "");
    return handle;
  }
  SD_ASSIGN(Plan parsed, parsePlan(plan));
  SD_ASSIGN(PrecompiledKernels *const kernels, state.kernelsFor(parsed));
  SD_ASSIGN(PackedMatrix matrix, state.withRoom([&] {
    return PackedMatrix::pack(state.device, state.queue, parsed, stored.matrix,
                              transposed, kernels);
  }));
  matrix.half = stored.half;
  if (site)
    state.shelf.admit(matrix, source, *site);
  SD_TRY(matrix.updateValues(stored.values));
  trace("pack #", handle, ": ", matrix.matrix().rows(), " x ",
        matrix.matrix().cols(), ", ", matrix.matrix().entries(), " entries");
  state.matrices.emplace(handle, std::move(matrix));
  return handle;
}

int64_t sparsedittoV2Pack(int64_t description, int64_t transposed,
                          const char *plan, int64_t planBytes) {
  auto stored = take<Description>(description);
  return withState([&](RunState &state) {
    return pack(state, *stored, transposed, {plan, size_t(planBytes)},
                std::nullopt);
  });
}

int64_t sparsedittoV2PackOnce(int64_t description, int64_t transposed,
                              const char *plan, int64_t planBytes,
                              int64_t site) {
  auto stored = take<Description>(description);
  return withState([&](RunState &state) {
    // The plan's address tells modules apart.
    return pack(state, *stored, transposed, {plan, size_t(planBytes)},
                reinterpret_cast<int64_t>(plan) + site);
  });
}

int64_t sparsedittoV2SetValues(int64_t packed, int64_t onDevice, void *values,
                               int64_t count, int64_t stride) {
  return withState([&](RunState &state) -> Status {
    SD_ASSIGN(PackedMatrix * matrix, state.matrixOf(packed));
    SD_TRY(state.queue.flush());
    if (onDevice)
      SD_TRY(state.followCaller());
    SD_TRY(matrix->setValues({values, count, 1, stride}, onDevice));
    if (onDevice)
      SD_TRY(state.wait());
    trace("set values #", packed);
    return ok();
  });
}

int64_t sparsedittoV2Enqueue(int64_t packed, double alpha, double beta, void *x,
                             int64_t xRows, int64_t xCols, int64_t xRowStride,
                             int64_t xColStride, void *y, int64_t yRows,
                             int64_t yCols, int64_t yRowStride,
                             int64_t yColStride, int64_t epilogue, void *bias,
                             int64_t biasCount, int64_t biasStride) {
  return withState([&](RunState &state) -> Status {
    SD_ASSIGN(PackedMatrix * matrix, state.matrixOf(packed));
    Operands operands = {.alpha = alpha,
                         .beta = beta,
                         .biasPerRow = bool(epilogue & AddRowBias),
                         .relu = bool(epilogue & ApplyRelu)};
    DenseView biasView = {bias, biasCount, 1, biasStride};
    SD_TRY(matrix->setOperands(
        operands, {x, xRows, xCols, xRowStride, xColStride},
        {y, yRows, yCols, yRowStride, yColStride},
        epilogue & (AddColumnBias | AddRowBias) ? &biasView : nullptr));
    Ladder *ladder = matrix->ladder.get();
    const int64_t key[] = {packed,
                           ladder ? ladder->changes() : 0,
                           epilogue,
                           int64_t(operands.x),
                           int64_t(operands.y),
                           int64_t(operands.bias),
                           operands.width,
                           operands.ldx,
                           operands.ldy,
                           std::bit_cast<int64_t>(alpha),
                           std::bit_cast<int64_t>(beta)};
    bool inPlace = !state.copies.owns(DeviceAddress(y));
    if (inPlace)
      SD_TRY(state.followCaller());
    ++state.products;
    // Replays are not counted, and no step can be taken in a graph.
    bool mayClimb = ladder && ladder->count(operands);
    Work work = [=]() -> Status {
      Stream stream = matrix->device.stream();
      SD_TRY(ladder && !mayClimb ? ladder->multiplyUncounted(operands, stream)
                                 : matrix->matrix().multiply(operands, stream));
      if (isTracing())
        trace("multiply #", packed, inPlace ? " on the device" : "",
              ladder ? "" : explain(matrix->bound->fallbackReason()));
      return ok();
    };
    if (!mayClimb)
      return state.queue.add(key, std::move(work),
                             matrix->bytesMoved(operands.width));
    SD_TRY(state.queue.flush());
    return work();
  });
}

int64_t sparsedittoV2Wait() {
  return withState([](RunState &state) { return state.wait(); });
}

int64_t sparsedittoV2Allocate(int64_t bytes) {
  return withState([&](RunState &state) {
    return state.withRoom([&] { return state.copies.allocate(bytes); });
  });
}

int64_t sparsedittoV2Duplicate(void *copy) {
  return withState([&](RunState &state) {
    return state.copies.duplicate(DeviceAddress(copy));
  });
}

int64_t sparsedittoV2Free(void *copy) {
  return withState(
      [&](RunState &state) { return state.copies.free(DeviceAddress(copy)); });
}

/// Visits the elements of a memref of i1, with their numbers row by row.
static void forEachBit(const DenseView &view, auto visit) {
  auto *bits = static_cast<uint8_t *>(view.data);
  for (int64_t row = 0; row < view.rows; ++row)
    for (int64_t col = 0; col < view.cols; ++col)
      visit(row * view.cols + col,
            bits[row * view.rowStride + col * view.colStride]);
}

int64_t sparsedittoV2Upload(void *copy, int64_t elementBytes, void *host,
                            int64_t rows, int64_t cols, int64_t rowStride,
                            int64_t colStride) {
  return withState([&](RunState &state) -> Status {
    DenseView view = {host, rows, cols, rowStride, colStride};
    std::vector<int32_t> words;
    if (elementBytes == 1) {
      words.resize(rows * cols);
      forEachBit(view, [&](int64_t i, uint8_t &bit) { words[i] = bit & 1; });
      view = {words.data(), rows, cols, cols};
      elementBytes = 4;
    }
    SD_TRY(state.copies.upload(DeviceAddress(copy), view, elementBytes));
    trace("upload ", rows, " x ", cols);
    return ok();
  });
}

int64_t sparsedittoV2Download(void *copy, int64_t elementBytes, void *host,
                              int64_t rows, int64_t cols, int64_t rowStride,
                              int64_t colStride) {
  return withState([&](RunState &state) -> Status {
    DenseView view = {host, rows, cols, rowStride, colStride};
    if (elementBytes == 1) {
      std::vector<int32_t> words(rows * cols);
      SD_TRY(state.copies.download({words.data(), rows, cols, cols},
                                   DeviceAddress(copy), 4));
      forEachBit(view, [&](int64_t i, uint8_t &bit) { bit = words[i] != 0; });
    } else {
      SD_TRY(state.copies.download(view, DeviceAddress(copy), elementBytes));
    }
    trace("download ", rows, " x ", cols);
    return ok();
  });
}

int64_t sparsedittoV2Release(int64_t packed) {
  return withState([&](RunState &state) -> Status {
    SD_TRY(state.matrixOf(packed));
    SD_TRY(state.queue.finish());
    state.queue.forget();
    if (Shelf::Node node = state.matrices.extract(packed); node.mapped().origin)
      SD_TRY(state.shelf.put(std::move(node)));
    if (state.matrices.empty())
      state.copies.trim();
    trace("release #", packed);
    return ok();
  });
}

int64_t sparsedittoV2MultiplySparse(int64_t left, int64_t transposedLeft,
                                    int64_t right, int64_t transposedRight,
                                    int64_t rows, int64_t cols,
                                    const char *plan, int64_t planBytes) {
  auto a = take<Description>(left), b = take<Description>(right);
  return withState([&](RunState &state) -> Result<int64_t> {
    SD_ASSIGN(Plan parsed, parsePlan({plan, size_t(planBytes)}));
    StoredFactor ofA = a->asFactor(transposedLeft),
                 ofB = b->asFactor(transposedRight);
    SD_ASSIGN(PrecompiledKernels *const kernels, state.kernelsFor(parsed));
    StoredSpGEMM spgemm{state.device, parsed, ofA, ofB, rows, cols, kernels};
    SD_ASSIGN(ListedProduct product,
              state.withRoom([&] { return spgemm.list(); }));
    trace("spgemm: ", rows, " x ", cols, ", ", product.entries.count(),
          " entries", explain(product.fallbackReason));
    return newHandle(std::move(product.entries));
  });
}

int64_t sparsedittoV2KeepSparse(int64_t left, int64_t transposedLeft,
                                int64_t right, int64_t transposedRight,
                                int64_t rows, int64_t cols, const char *plan,
                                int64_t planBytes) {
  auto a = take<Description>(left), b = take<Description>(right);
  return withState([&](RunState &state) -> Result<int64_t> {
    SD_ASSIGN(Plan parsed, parsePlan({plan, size_t(planBytes)}));
    StoredFactor ofA = a->asFactor(transposedLeft),
                 ofB = b->asFactor(transposedRight);
    SD_ASSIGN(PrecompiledKernels *const kernels, state.kernelsFor(parsed));
    StoredSpGEMM spgemm{state.device, parsed, ofA, ofB, rows, cols, kernels};
    SD_ASSIGN(KeptMatrix kept, state.withRoom([&] { return spgemm.keep(); }));
    trace("spgemm: ", rows, " x ", cols, ", ", kept.csr.entries,
          " entries, kept on the ", kept.compact ? "host" : "device",
          explain(kept.fallbackReason));
    return newHandle(std::move(kept));
  });
}

int64_t sparsedittoV2DescribeKept(int64_t kept) {
  return report([&] {
    return newHandle(Description{.kept = reinterpret_cast<KeptMatrix *>(kept)});
  });
}

int64_t sparsedittoV2FreeKept(int64_t kept) {
  return withState([&](RunState &) {
    take<KeptMatrix>(kept);
    return ok();
  });
}

int64_t sparsedittoV2AddOperand(int64_t description, int64_t onDevice,
                                int64_t elementBytes, void *data, int64_t first,
                                int64_t second, int64_t third) {
  return with<Description>(description, [&](Description &stored) {
    std::vector<int64_t> shape = {first, second, third};
    std::erase(shape, -1);
    stored.operands.push_back({data, shape, elementBytes, bool(onDevice)});
    return ok();
  });
}

/// Gives `run` a PatternCall, the state and the description.
static int64_t callOnPattern(int64_t description, std::string_view plan,
                             int64_t site, const auto &run) {
  auto stored = take<Description>(description);
  return withState([&](RunState &state) -> Status {
    SD_TRY(state.queue.flush());
    if (std::ranges::any_of(stored->operands, &DenseBlock::isOnDevice))
      SD_TRY(state.followCaller());
    SD_TRY(state.withRoom([&] {
      // The plan's address tells modules apart.
      return run(PatternCall{state.device, state.copies, stored->matrix,
                             stored->operands, plan,
                             state.patterns[{plan.data(), site}]},
                 state, *stored);
    }));
    ++state.products;
    return state.wait();
  });
}

int64_t sparsedittoV2Sample(int64_t description, const char *plan,
                            int64_t planBytes, int64_t site) {
  return callOnPattern(
      description, {plan, size_t(planBytes)}, site,
      [](PatternCall call, auto &...) { return call.sample(); });
}

int64_t sparsedittoV2Solve(int64_t description, const char *plan,
                           int64_t planBytes, int64_t site) {
  return callOnPattern(description, {plan, size_t(planBytes)}, site,
                       [](PatternCall call, RunState &state,
                          const Description &stored) -> Status {
                         SD_ASSIGN(PrecompiledKernels *const kernels,
                                   state.builtInKernels());
                         return call.solve(*kernels, stored.values);
                       });
}

int64_t sparsedittoV2Attend(int64_t description, const char *plan,
                            int64_t planBytes, int64_t site, int64_t hasWeights,
                            int64_t hasScale, double scale) {
  return callOnPattern(description, {plan, size_t(planBytes)}, site,
                       [&](PatternCall call, auto &...) {
                         return call.attend(hasWeights,
                                            hasScale ? std::optional(scale)
                                                     : std::nullopt);
                       });
}

int64_t sparsedittoV2ReadList(const char *path, int64_t rank, int64_t type) {
  return report([&]() -> Result<int64_t> {
    if (!path)
      return fail("the name of a tensor's file is a null pointer");
    SD_ASSIGN(EntryList list, EntryList::read(path, rank, ScalarType(type)));
    return newHandle(std::move(list));
  });
}

int64_t sparsedittoV2StartList(int64_t type) {
  return report([&] { return newHandle(EntryList{ScalarType(type)}); });
}

int64_t sparsedittoV2AddExtent(int64_t list, int64_t extent) {
  return with<EntryList>(list, [&](EntryList &entries) {
    entries.shape.push_back(extent);
    return ok();
  });
}

int64_t sparsedittoV2AddCoordinate(int64_t list, int64_t coordinate) {
  return with<EntryList>(list, [&](EntryList &entries) {
    entries.coordinates.push_back(coordinate);
    return ok();
  });
}

int64_t sparsedittoV2AddValue(int64_t list, int64_t bits, int64_t bytes) {
  return with<EntryList>(list, [&](EntryList &entries) {
    entries.values.append(reinterpret_cast<const char *>(&bits), bytes);
    return ok();
  });
}

int64_t sparsedittoV2Extent(int64_t list, int64_t dimension, int64_t expected) {
  return with<EntryList>(list, [&](EntryList &entries) -> Result<int64_t> {
    int64_t extent = entries.shape[dimension];
    if (expected >= 0 && extent != expected)
      return fail("shape mismatch: dimension ", dimension, " has the size ",
                  extent, ", but the tensor's type says ", expected);
    return extent;
  });
}

int64_t sparsedittoV2AddResultLevel(int64_t list, int64_t dimension,
                                    int64_t scale, int64_t block,
                                    int64_t unique, int64_t perBlock,
                                    int64_t positionBits,
                                    int64_t coordinateBits) {
  return with<EntryList>(list, [&](EntryList &entries) {
    entries.levels.push_back({dimension, scale, block, bool(unique), perBlock,
                              positionBits, coordinateBits});
    return ok();
  });
}

int64_t sparsedittoV2OrderEntries(int64_t list) {
  return with<EntryList>(list, [](EntryList &entries) -> Result<int64_t> {
    SD_TRY(entries.order());
    return entries.count();
  });
}

int64_t sparsedittoV2TakeEntries(int64_t list, int64_t *coordinates,
                                 void *values) {
  auto entries = take<EntryList>(list);
  return report([&]() -> Status {
    // Programs pass on whatever malloc gave them.
    if (entries->count() && (!coordinates || !values))
      return fail(kOutOfMemory);
    std::ranges::copy(entries->coordinates, coordinates);
    std::ranges::copy(entries->values, static_cast<char *>(values));
    return ok();
  });
}

int64_t sparsedittoV2CheckExtent(int64_t depth, int64_t extent,
                                 int64_t dimension, int64_t scale,
                                 int64_t block, int64_t coordinateBits) {
  TensorLevel level = {.dimension = dimension,
                       .scale = scale,
                       .block = block,
                       .coordinateBits = coordinateBits};
  return report([&] { return level.checkExtent(depth, extent); });
}

int64_t sparsedittoV2CheckCount(int64_t depth, int64_t count,
                                int64_t positionBits) {
  TensorLevel level = {.positionBits = positionBits};
  return report([&] { return level.checkCount(depth, count); });
}
