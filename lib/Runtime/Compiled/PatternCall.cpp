//===- PatternCall.cpp - SDDMM, attention and solves ----------------------===//

#include "PatternCall.h"
#include "Shelf.h"
#include "sparseditto/Runtime/SpGEMM.h"
#include "sparseditto/Runtime/Trace.h"
#include "sparseditto/Support/OutOfMemory.h"

#include <cmath>
#include <cstring>
#include <numeric>

using namespace sparseditto;

int64_t DenseBlock::bytes() const {
  return std::reduce(shape.begin(), shape.end(), elementBytes,
                     std::multiplies());
}

static DenseView viewOfBytes(void *data, int64_t count) {
  return {data, 1, count, count};
}

static Status expectShape(const DenseBlock &block, const char *name,
                          const std::vector<int64_t> &expected) {
  for (size_t i = 0; i < expected.size(); ++i)
    if (block.shape[i] != expected[i])
      return fail("shape mismatch: dimension ", i, " of ", name, " is ",
                  block.shape[i], "; expected ", expected[i]);
  return ok();
}

PatternCall::~PatternCall() {
  for (DeviceAddress address : temporaries)
    (void)catchOutOfMemory([&] { return copies.free(address); });
}

Status PatternCall::keep(
    bool keepsDuplicates,
    const std::function<Status(const Plan &, CsrPattern &)> &bind) {
  Shelf::Source source(matrix, 0, plan);
  if (std::ranges::equal(kept.source, source.bytes))
    return ok();
  // A solver must go before its indices.
  kept.solver = nullptr;
  kept = {};
  SD_ASSIGN(Plan parsed, parsePlan(plan));
  SD_ASSIGN(StoredPattern read,
            readPattern(matrix, /*transposed=*/false, keepsDuplicates));
  kept.values = std::move(read.values);
  kept.entries = read.pattern.entries();
  SD_TRY(bind(parsed, read.pattern));
  kept.source = {source.bytes.begin(), source.bytes.end()};
  trace("bind a pattern: ", matrix.rows, " x ", matrix.cols, ", ", kept.entries,
        " entries");
  return ok();
}

Result<DeviceAddress> PatternCall::allocate(int64_t bytes) {
  temporaries.reserve(temporaries.size() + 1);
  SD_ASSIGN(DeviceAddress address, copies.allocate(bytes));
  return temporaries.emplace_back(address);
}

Result<DeviceAddress> PatternCall::read(const DenseBlock &block) {
  if (block.isOnDevice)
    return reinterpret_cast<DeviceAddress>(block.data);
  SD_ASSIGN(DeviceAddress copy, allocate(block.bytes()));
  SD_TRY(copies.upload(copy, viewOfBytes(block.data, block.bytes()), 1));
  return copy;
}

Status PatternCall::deliver(const DenseBlock &block, DeviceAddress written) {
  return block.isOnDevice
             ? ok()
             : copies.download(viewOfBytes(block.data, block.bytes()), written,
                               1);
}

Status PatternCall::checkValueCount(const DenseBlock &block,
                                    const char *name) const {
  if (block.shape[0] < kept.values.end)
    return fail("shape mismatch: the matrix stores ", kept.values.end,
                " values, but ", name, " has ", block.shape[0]);
  return ok();
}

/// Calls `visit` with the byte offsets of each value's row and its entry's.
static void forEachValue(const ValueMap &map, int64_t rowBytes, auto visit) {
  for (int64_t i = 0; i < map.end - map.first; ++i)
    visit((map.first + i) * rowBytes,
          (map.entryOf.empty() ? i : map.entryOf[i]) * rowBytes);
}

static int64_t rowBytesOf(const DenseBlock &block) {
  return block.elementBytes * (block.shape.size() > 1 ? block.shape[1] : 1);
}

Result<DeviceAddress> PatternCall::readByEntry(const DenseBlock &block) {
  int64_t rowBytes = rowBytesOf(block);
  SD_ASSIGN(DeviceAddress given, read(block));
  if (kept.values.entryOf.empty())
    return given + kept.values.first * rowBytes;
  std::string byValue(block.bytes(), 0), byEntry(kept.entries * rowBytes, 0);
  SD_TRY(copies.download(viewOfBytes(byValue.data(), block.bytes()), given, 1));
  forEachValue(kept.values, rowBytes, [&](int64_t value, int64_t entry) {
    std::memcpy(&byEntry[entry], &byValue[value], rowBytes);
  });
  return read({byEntry.data(), {std::ssize(byEntry)}, 1, /*isOnDevice=*/false});
}

Status PatternCall::writeByValue(const DenseBlock &block,
                                 DeviceAddress byEntry) {
  int64_t rowBytes = rowBytesOf(block);
  std::string results(kept.entries * rowBytes, 0), byValue(block.bytes(), 0);
  SD_TRY(copies.download(viewOfBytes(results.data(), std::ssize(results)),
                         byEntry, 1));
  forEachValue(kept.values, rowBytes, [&](int64_t value, int64_t entry) {
    std::memcpy(&byValue[value], &results[entry], rowBytes);
  });
  if (block.isOnDevice)
    return copies.upload(reinterpret_cast<DeviceAddress>(block.data),
                         viewOfBytes(byValue.data(), block.bytes()), 1);
  std::ranges::copy(byValue, static_cast<char *>(block.data));
  return ok();
}

Status PatternCall::sample() {
  const DenseBlock &left = operands[0], &right = operands[1], &y = operands[2];
  std::vector<int64_t> shape = left.shape;
  shape[0] = matrix.rows;
  SD_TRY(expectShape(left, "the left operand", shape));
  shape[0] = matrix.cols;
  SD_TRY(expectShape(right, "the right operand", shape));
  int64_t width = shape.back(), heads = shape.size() == 3 ? shape[1] : 1;
  shape[0] = y.shape[0];
  shape.pop_back();
  SD_TRY(expectShape(y, "y", shape));
  SD_TRY(keep(/*keepsDuplicates=*/true,
              [&](const Plan &own, CsrPattern &pattern) -> Status {
                SD_ASSIGN(kept.sddmm, SDDMM::bind(device, own, pattern));
                return ok();
              }));
  SD_TRY(checkValueCount(y, "y"));
  if (!y.bytes())
    return ok();
  SDDMMOperands call{0, 0, 0, width, heads * width, heads * width, heads};
  SD_ASSIGN(call.left, read(left));
  SD_ASSIGN(call.right, read(right));
  bool isDirect = kept.values.entryOf.empty() && y.shape[0] == kept.entries;
  SD_ASSIGN(call.output, isDirect && y.isOnDevice
                             ? read(y)
                             : allocate(kept.entries * rowBytesOf(y)));
  SD_TRY(kept.sddmm->multiply(call, device.stream()));
  trace("sddmm: ", kept.entries, " entries");
  if (!isDirect)
    return writeByValue(y, call.output);
  return deliver(y, call.output);
}

Status PatternCall::attend(bool hasWeights, std::optional<double> scale) {
  const DenseBlock &queries = operands[0], &y = operands[3];
  int64_t heads = y.shape[1], keyWidth = queries.shape[2], width = y.shape[2];
  SD_TRY(expectShape(queries, "the queries", {matrix.rows, heads}));
  SD_TRY(expectShape(operands[1], "the keys", {matrix.cols, heads, keyWidth}));
  SD_TRY(expectShape(operands[2], "the values", {matrix.cols, heads, width}));
  SD_TRY(expectShape(y, "y", {matrix.rows}));
  SD_TRY(keep(/*keepsDuplicates=*/true,
              [&](const Plan &own, CsrPattern &pattern) -> Status {
                kept.shape = AttentionShape::of(own);
                SD_ASSIGN(kept.attention,
                          Attention::bind(device, own,
                                          std::make_shared<CsrPattern>(
                                              std::move(pattern))));
                return ok();
              }));
  AttentionOperands call{
      {kept.shape.type, kept.shape.score, heads, keyWidth, width}};
  SD_TRY(call.check());
  call.scale = scale.value_or(1 / std::sqrt(double(keyWidth)));
  SD_ASSIGN(call.queries, read(queries));
  SD_ASSIGN(call.keys, read(operands[1]));
  SD_ASSIGN(call.values, read(operands[2]));
  if (hasWeights) {
    SD_TRY(expectShape(operands[4], "the weights", {heads, keyWidth}));
    SD_ASSIGN(call.weights, read(operands[4]));
  }
  if (std::ssize(operands) > 4 + hasWeights) {
    const DenseBlock &bias = operands.back();
    call.hasBiasPerHead = bias.shape.size() == 2;
    if (call.hasBiasPerHead)
      SD_TRY(expectShape(bias, "the bias", {bias.shape[0], heads}));
    SD_TRY(checkValueCount(bias, "the bias"));
    SD_ASSIGN(call.bias, readByEntry(bias));
  }
  SD_ASSIGN(call.result, y.isOnDevice ? read(y) : allocate(y.bytes()));
  SD_ASSIGN(call.statistics, allocate(8 * matrix.rows * heads));
  SD_ASSIGN(call.workspace, allocate(kept.attention->workspaceBytes(
                                call, /*isBackward=*/false)));
  SD_TRY(kept.attention->forward(call, device.stream()));
  trace("attention: ", kept.entries, " entries",
        kept.attention->hasRunTuned() ? "" : " with the generic kernel");
  return deliver(y, call.result);
}

Status PatternCall::setSolverValues(const DenseView &values, int64_t bytes) {
  std::string_view given(static_cast<const char *>(values.data),
                         kept.values.end * bytes);
  if (kept.solvedValues == given)
    return ok();
  kept.solvedValues.reset();
  auto upload = [&](const auto *stored) {
    auto ordered = kept.values.gather(stored, 1, kept.entries);
    return read({ordered.data(), {kept.entries}, bytes, /*isOnDevice=*/false});
  };
  SD_ASSIGN(DeviceAddress copy,
            bytes == 4 ? upload(static_cast<const float *>(values.data))
                       : upload(static_cast<const double *>(values.data)));
  SD_TRY(kept.solver->setValues(copy, device.stream()));
  SD_TRY(kept.solver->checkDiagonal(device.stream()));
  kept.solvedValues = given;
  return ok();
}

Status PatternCall::solve(PrecompiledKernels &kernels,
                          const DenseView &values) {
  const DenseBlock &b = operands[0], &y = operands[1];
  SD_TRY(expectShape(b, "b", {matrix.rows}));
  SD_TRY(expectShape(y, "y", b.shape));
  SD_TRY(keep(/*keepsDuplicates=*/false,
              [&](const Plan &own, CsrPattern &pattern) -> Status {
                SD_ASSIGN(DeviceCsr csr,
                          uploadPattern(device, pattern, kept.indices));
                // A plan without a program leaves the choice of kernels to the
                // solver.
                bool isTuned = !own.tuned.onCall.empty();
                SD_ASSIGN(kept.solver,
                          Solver::create(kernels,
                                         {csr.rows, csr.cols, csr.entries,
                                          csr.rowPtr, csr.colIdx, 0, own.type},
                                         Triangle::of(own.dense.options),
                                         {.isDeterministic = isTuned},
                                         {own.op, own.op}, device.stream()));
                return isTuned ? kept.solver->adopt(own, device.stream())
                               : ok();
              }));
  SD_TRY(setSolverValues(values, b.elementBytes));
  int64_t width = rowBytesOf(b) / b.elementBytes;
  Operands call{0, 0, width, width, width};
  SD_ASSIGN(call.x, read(b));
  SD_ASSIGN(call.y, y.isOnDevice ? read(y) : allocate(y.bytes()));
  SD_TRY(kept.solver->solve(call, device.stream()));
  trace("solve: ", kept.solver->depth(), " levels");
  return deliver(y, call.y);
}
