//===- Attention.cpp - A softmax over each row's entries ------------------===//

#include "sparseditto/Runtime/Attention.h"

#include "Ladder/BorrowedMatrix.h"
#include "Ladder/Rung.h"
#include "Ladder/Transpose.h"
#include "Packers/Packer.h"
#include "sparseditto/Runtime/PatternHash.h"

#include <algorithm>
#include <cmath>

using namespace sparseditto;

/// A pattern or its transpose, with its long rows in pieces.
struct Attention::Walk {
  static Result<Walk> create(Device &device, std::span<const int32_t> rowPtr);

  int64_t rows = 0, cut = 0, pieceCount = 0, longRowCount = 0;
  DeviceAddress rowPtr = 0, colIdx = 0, sources = 0;
  /// Four words each: a row and a range of its entries, and a row and a range
  /// of pieces.
  DeviceBuffer pieces, longRows;
};

struct Attention::Parts {
  struct Adopted {
    AttentionShape shape;
    bool isTuned;
    std::unique_ptr<Instance> program;
  };

  int64_t cols = 0, entries = 0;
  std::optional<Walk> walks[2];
  /// The latest tuned one comes first. None ever goes, since graphs may hold
  /// it.
  std::list<Adopted> adopted;

  // If it is bound to a plan:
  std::shared_ptr<const CsrPattern> pattern;
  std::vector<DeviceBuffer> copies;

  // And otherwise:
  PrecompiledKernels *kernels = nullptr;
  std::string name;
  std::optional<ladder::BorrowedMatrix> borrowed;
  std::optional<ladder::Transpose> transpose;
  std::optional<PlanLadder> ladder;

  /// Copies a pattern to the device.
  Result<Walk> upload(Device &device, const CsrPattern &own,
                      std::span<const int32_t> sources) {
    SD_ASSIGN(Walk walk, Walk::create(device, own.rowPtr));
    for (auto [address, array] :
         {std::pair(&walk.rowPtr, std::span<const int32_t>(own.rowPtr)),
          {&walk.colIdx, own.colIdx},
          {&walk.sources, sources}}) {
      SD_ASSIGN(copies.emplace_back(), device.copyToDevice(array));
      *address = copies.back().address();
    }
    return walk;
  }

  /// Only the row offsets come to the host.
  Result<Walk> borrow(Device &device, const CsrArrays &own, Stream stream) {
    std::vector<int32_t> rowPtr(own.rows + 1);
    SD_TRY(
        device.download(rowPtr.data(), own.rowPtr, 4 * (own.rows + 1), stream));
    SD_ASSIGN(Walk walk, Walk::create(device, rowPtr));
    walk.rowPtr = own.rowPtr;
    walk.colIdx = own.colIdx;
    entries = rowPtr.back();
    return walk;
  }
};

Result<Attention::Walk>
Attention::Walk::create(Device &device, std::span<const int32_t> rowPtr) {
  // No warp gets much more than its share of a large GPU's work, and the sums
  // of the pieces take little memory.
  Walk self{std::ssize(rowPtr) - 1, std::max(128, rowPtr.back() >> 16)};
  std::vector<int32_t> pieces, longRows;
  for (int32_t row = 0; row < self.rows; ++row) {
    int64_t begin = rowPtr[row], length = rowPtr[row + 1] - begin;
    if (length <= self.cut)
      continue;
    int64_t count =
        std::min<int64_t>(ceilDiv(length, self.cut), kMostAttentionPieces);
    longRows.insert(longRows.end(), {row, int32_t(self.pieceCount),
                                     int32_t(self.pieceCount + count), 0});
    for (int64_t i = 0; i < count; ++i)
      pieces.insert(pieces.end(),
                    {row, int32_t(begin + length * i / count),
                     int32_t(begin + length * (i + 1) / count), int32_t(i)});
    self.pieceCount += count;
    ++self.longRowCount;
  }
  if (self.pieceCount) {
    SD_ASSIGN(self.pieces, device.copyToDevice(pieces));
    SD_ASSIGN(self.longRows, device.copyToDevice(longRows));
    SD_TRY(device.synchronize(device.stream()));
  }
  return self;
}

Attention::Attention(Device &device)
    : device(device), parts(std::make_unique<Parts>()) {}

Attention::~Attention() = default;

Result<std::unique_ptr<Attention>>
Attention::bind(Device &device, const Plan &plan,
                std::shared_ptr<const CsrPattern> pattern) {
  std::unique_ptr<Attention> self(new Attention(device));
  Parts &own = *self->parts;
  own.cols = pattern->cols;
  own.entries = pattern->entries();
  SD_ASSIGN(own.walks[0], own.upload(device, *pattern, {}));
  own.pattern = std::move(pattern);
  SD_TRY(self->adopt(plan));
  return self;
}

Result<std::unique_ptr<Attention>>
Attention::precompiled(PrecompiledKernels &kernels, const CsrArrays &arrays,
                       const Ladder::Options &options, std::string name,
                       Stream stream) {
  std::unique_ptr<Attention> self(new Attention(kernels.device));
  Parts &own = *self->parts;
  own.kernels = &kernels;
  own.name = std::move(name);
  own.cols = arrays.cols;
  SD_ASSIGN(own.borrowed,
            ladder::BorrowedMatrix::create(kernels, arrays, stream));
  SD_TRY(own.borrowed->awaitCheck());
  SD_ASSIGN(own.walks[0],
            own.borrow(kernels.device, own.borrowed->arrays, stream));
  own.ladder.emplace(
      kernels.device, own.borrowed->arrays, options,
      [owner = self.get()](const Plan &plan) { return owner->adopt(plan); });
  return self;
}

bool Attention::isPreparedForBackward() const {
  return parts->walks[1].has_value();
}

Status Attention::prepareBackward(Stream stream) {
  Parts &own = *parts;
  if (isPreparedForBackward())
    return ok();
  if (own.pattern) {
    TransposedPattern turned = transposePattern(*own.pattern);
    SD_ASSIGN(own.walks[1], own.upload(device, turned, turned.sources));
    return ok();
  }
  SD_ASSIGN(own.transpose,
            ladder::Transpose::create(*own.kernels, own.borrowed->arrays,
                                      stream, /*hasValues=*/false));
  SD_ASSIGN(own.walks[1], own.borrow(device, own.transpose->arrays, stream));
  own.walks[1]->sources = own.transpose->sourceOfEach();
  return ok();
}

/// Of each of the two arrays with sums of pieces.
static int64_t bytesOfPieces(int64_t pieces, const AttentionShape &shape) {
  int64_t columns = std::max<int64_t>({shape.keyWidth, shape.width, 2});
  return ceilDiv(pieces * shape.heads * columns, 4) * 16;
}

int64_t Attention::workspaceBytes(const AttentionShape &shape,
                                  bool isBackward) const {
  const Walk &rows = *parts->walks[0];
  if (!isBackward)
    return 2 * bytesOfPieces(rows.pieceCount, shape);
  int64_t pieces = std::max(rows.pieceCount, parts->walks[1]->pieceCount);
  return 2 * bytesOfPieces(pieces, shape) + 16 * rows.rows * shape.heads;
}

Status Attention::adopt(const Plan &plan) {
  auto load = [&](const Program &program) {
    return Instance::create(device, plan, program,
                            std::make_shared<PackedPattern>(), inputNames());
  };
  std::list<Parts::Adopted> tuned, generic;
  AttentionShape shape = AttentionShape::of(plan);
  Status isOwn = parts->pattern ? checkPatterns(plan, *parts->pattern)
                                : ladder::checkArrays(device, plan,
                                                      parts->borrowed->arrays);
  if (auto program = isOwn ? load(plan.tuned) : isOwn.failure())
    tuned.emplace_back(shape, true, std::move(*program));
  else if (plan.source.empty() || !plan.generic)
    return program.failure();
  if (parts->ladder && !tuned.empty())
    parts->ladder->skip(kindOf(shape));
  // Precompiled kernels are at least as fast as that.
  if (plan.generic &&
      (!parts->kernels || std::ranges::find(kBuiltInScores, shape.score) ==
                              std::end(kBuiltInScores))) {
    SD_ASSIGN(generic.emplace_back(shape, false).program, load(*plan.generic));
  }
  parts->adopted.splice(parts->adopted.begin(), tuned);
  parts->adopted.splice(parts->adopted.end(), generic);
  return ok();
}

CallKind Attention::kindOf(const AttentionShape &shape) const {
  int64_t rowBytes =
              shape.heads * (shape.keyWidth + shape.width) * sizeOf(shape.type),
          rows = parts->walks[0]->rows + parts->cols;
  // Half of the gathers find their row in a cache.
  CallKind kind{shape.emptyPlan(),
                5 + double((2 * rows + parts->entries) * rowBytes) / 5e6,
                3 * rows * rowBytes + 8 * parts->entries * shape.heads};
  kind.wanted.op = parts->name;
  return kind;
}

Status Attention::search(const AttentionShape &shape, double budget) {
  SD_TRY(shape.check());
  return parts->ladder ? parts->ladder->search(kindOf(shape), budget) : ok();
}

Result<bool> Attention::wait(double seconds) {
  return parts->ladder ? parts->ladder->wait(seconds) : true;
}

Status Attention::check(const AttentionOperands &o,
                        const AttentionGradients *gradients) const {
  SD_TRY(o.check());
  if (!(o.dropout >= 0 && o.dropout <= 1))
    return fail("the dropout is not from 0 to 1");
  if (!std::isfinite(float(o.scale)) || !std::isfinite(float(o.slope)))
    return fail("the scale and the slope must be finite in f32");
  if (gradients && !isPreparedForBackward())
    return fail(
        "the size of the backward pass's workspace was never asked for");
  struct Array {
    const char *name;
    struct {
      DeviceAddress start;
      int64_t elementBytes, count;
      DeviceAddress end() const { return start + count * elementBytes; }
    } place;
    bool isWritten = false, isOptional = false;
  };
  int64_t rows = parts->walks[0]->rows * o.heads, cols = parts->cols * o.heads,
          bytes = sizeOf(o.type), entries = parts->entries;
  bool hasWeights = o.score == kGatv2Score ||
                    // No operation's name has that letter.
                    o.score.find('w') != std::string::npos;
  std::vector<Array> arrays = {
      {"the queries", {o.queries, bytes, rows * o.keyWidth}},
      {"the keys", {o.keys, bytes, cols * o.keyWidth}},
      {"the values", {o.values, bytes, cols * o.width}},
      {"the weights", {o.weights, bytes, hasWeights * o.heads * o.keyWidth}},
      {"the bias",
       {o.bias, 4, entries * (o.hasBiasPerHead ? o.heads : 1)},
       false,
       true},
      {"the seed", {o.seed, 8, o.dropout > 0}},
      {"the result", {o.result, bytes, rows * o.width}, !gradients},
      {"the statistics", {o.statistics, 8, rows}, !gradients},
      {"the workspace",
       {o.workspace, 16, workspaceBytes(o, gradients) / 16},
       true}};
  if (const AttentionGradients *g = gradients)
    arrays.insert(
        arrays.end(),
        {{"the result's gradient", {g->ofResult, bytes, rows * o.width}},
         {"the queries' gradient",
          {g->ofQueries, bytes, rows * o.keyWidth},
          true},
         {"the keys' gradient", {g->ofKeys, bytes, cols * o.keyWidth}, true},
         {"the values' gradient", {g->ofValues, bytes, cols * o.width}, true},
         {"the weights' gradient",
          {g->ofWeights, bytes, hasWeights * rows * o.keyWidth},
          true},
         {"the bias's gradient",
          {g->ofBias, 4, entries * o.heads},
          true,
          true}});
  std::erase_if(arrays, [](const Array &own) {
    return !own.place.count || (own.isOptional && !own.place.start);
  });
  for (const Array &own : arrays) {
    if (!own.place.start)
      return fail("the address of ", own.name, " is null");
    if (own.place.start % own.place.elementBytes)
      return fail("the address of ", own.name, " is no multiple of ",
                  own.place.elementBytes);
    for (const Array &other : arrays)
      if (own.isWritten && &own != &other &&
          own.place.start < other.place.end() &&
          other.place.start < own.place.end())
        return fail(own.name, " and ", other.name, " overlap");
  }
  return ok();
}

/// Calls `set` with each name that a program starts with, and its value.
static void nameOperands(const AttentionOperands &o,
                         const AttentionGradients &g, const auto &set) {
  DeviceAddress all = 0;
  for (auto [name, address] : {std::pair("queries", o.queries),
                               {"keys", o.keys},
                               {"values", o.values},
                               {"weights", o.weights},
                               {"result", o.result},
                               {"dResult", g.ofResult},
                               {"dQueries", g.ofQueries},
                               {"dKeys", g.ofKeys},
                               {"dValues", g.ofValues},
                               {"dWeights", g.ofWeights}}) {
    set(name, address);
    all |= address;
  }
  set("addresses", all % 256);
  set("heads", o.heads);
  set("keyWidth", o.keyWidth);
  set("scoreBias", o.bias);
  set("biasHeads", !o.bias ? 0 : o.hasBiasPerHead ? o.heads : 1);
  set("dBias", g.ofBias);
  set("wantsBias", g.ofBias != 0);
  set("statistics", o.statistics);
  set("scale", bitsAs(ElementType::F32, o.scale));
  set("slope", bitsAs(ElementType::F32, o.slope));
  set("seed", o.seed);
  set("threshold", dropoutThreshold(o.dropout));
  set("keptScale",
      bitsAs(ElementType::F32, o.dropout < 1 ? 1 / (1 - o.dropout) : 0));
}

Instance::Inputs Attention::inputNames() {
  Instance::Inputs names;
  nameOperands({}, {}, [&](const char *name, int64_t) { names[name] = 0; });
  for (const char *name :
       {"pass", "rows", "cut", "pieceCount", "longRowCount", "rowPtr", "colIdx",
        "sources", "pieces", "longRows", "sums", "moreSums", "rowSums"})
    names[name] = 0;
  return names;
}

Status Attention::run(const AttentionOperands &o, const AttentionGradients &g,
                      std::initializer_list<AttentionPass> passes,
                      Stream stream) {
  bool hasRun = false;
  auto attempt = [&](Instance &program) -> Status {
    auto set = [&](const char *name, int64_t value) {
      program.set(name, value);
    };
    nameOperands(o, g, set);
    if (program.failedGuard({.width = o.width}))
      return ok();
    hasRun = true;
    for (AttentionPass pass : passes) {
      const Walk &walk = *parts->walks[pass == AttentionPass::Columns];
      int64_t sums =
          int64_t(o.workspace) + (pass == AttentionPass::Forward
                                      ? 0
                                      : 16 * parts->walks[0]->rows * o.heads);
      set("pass", int64_t(pass));
      set("rows", walk.rows);
      set("cut", walk.cut);
      set("pieceCount", walk.pieceCount);
      set("longRowCount", walk.longRowCount);
      set("rowPtr", int64_t(walk.rowPtr));
      set("colIdx", int64_t(walk.colIdx));
      set("sources", int64_t(walk.sources));
      set("pieces", int64_t(walk.pieces.address()));
      set("longRows", int64_t(walk.longRows.address()));
      set("rowSums", int64_t(o.workspace));
      set("sums", sums);
      set("moreSums", sums + bytesOfPieces(walk.pieceCount, o));
      SD_TRY(program.call(stream));
    }
    return ok();
  };
  for (Parts::Adopted &own : parts->adopted)
    if (!hasRun && own.shape.type == o.type && own.shape.score == o.score) {
      SD_TRY(attempt(*own.program));
      ranTuned = hasRun && own.isTuned;
    }
  if (hasRun)
    return ok();
  ranTuned = false;
  const auto *score = std::ranges::find(kBuiltInScores, o.score);
  if (!parts->kernels || score == std::end(kBuiltInScores))
    return fail("there is no plan for the score ", o.score, " in ",
                nameOf(o.type));
  for (size_t pass = 0; pass < passes.size(); ++pass)
    parts->ladder->count(kindOf(o), stream);
  // The last design takes all.
  for (int design = 0; !hasRun; ++design) {
    const AttentionDesign &own = attentionDesigns(o.type)[design];
    if (own.isWhole && std::max(o.keyWidth, o.width) > own.widest())
      continue;
    SD_ASSIGN(LoadedPlan *const loaded,
              parts->kernels->find(
                  {Role::Attend, o.type, design, int(score - kBuiltInScores)}));
    SD_TRY(loaded->use(attempt));
  }
  return ok();
}

Status Attention::forward(const AttentionOperands &operands, Stream stream) {
  SD_TRY(check(operands, nullptr));
  return run(operands, {}, {AttentionPass::Forward}, stream);
}

Status Attention::backward(const AttentionOperands &operands,
                           const AttentionGradients &gradients, Stream stream) {
  SD_TRY(check(operands, &gradients));
  return run(operands, gradients, {AttentionPass::Rows, AttentionPass::Columns},
             stream);
}
