//===- Gate.cpp - The gate for SpGEMM -------------------------------------===//

#include "Gate.h"
#include "sparseditto/Measure/GatePieces.h"

#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Support/Parallel.h"

#include <algorithm>
#include <bit>
#include <numeric>

using namespace sparseditto;
using Fault = SpGEMMGateKernels::Fault;

/// The bytes before and after each array of the result.
static constexpr int64_t kMargin = 4096;

/// Checksums say only that something differs. The others count.
static constexpr struct {
  bool isCount;
  const char *text;
} kFindings[] = {
    {false, "the inputs were changed"},
    {false, "memory outside the result was written"},
    {true, "row pointers are wrong"},
    {true, "columns are not greater than the one before"},
    {true, "rows have wrong columns"},
    {true, "terms have no entry"},
    {true, "values are wrong"},
    {true, "rows have a wrong checksum of their values"},
    {false, "a deterministic plan gave different bits in two calls"}};

static constexpr const char *kOccasions[] = {
    "", " where all values are positive",
    " where the operands hold zeros, Inf and NaN",
    " where a long row has equal terms", " where the terms are subnormal"};

DeviceCsr SpGEMMGate::Operand::describe() const {
  return {pattern.rows,     pattern.cols,     pattern.entries(),
          rowPtr.address(), colIdx.address(), values.address()};
}

Result<std::unique_ptr<SpGEMMGate>>
SpGEMMGate::create(Device &device, const CsrPattern &a, const CsrPattern &b,
                   const SpGEMMSummary &summary, ElementType type,
                   std::optional<int64_t> mostInFull) {
  std::unique_ptr<SpGEMMGate> self(new SpGEMMGate(device, a, b, summary, type));
  SD_ASSIGN(self->kernels, SpGEMMGateKernels::build(type, device.info()));
  SD_ASSIGN(self->inspector,
            Inspector::create(device, self->kernels.plan, Fault::FaultCount));
  for (int32_t row = 0; row < a.rows; ++row)
    self->hasLongSums |= a.rowLength(row) > longestSum(type);
  SD_TRY(self->allocate(
      mostInFull.value_or(device.info().emulated ? 1 << 20 : 1 << 23)));
  return self;
}

/// For each entry of A, the multiplications before it in its row.
static std::vector<int32_t> productOffsets(const CsrPattern &a,
                                           const CsrPattern &b) {
  std::vector<int32_t> offsets(a.entries());
  parallelFor(a.rows, 1 << 13, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      for (int32_t p = a.rowPtr[row], before = 0; p < a.rowPtr[row + 1]; ++p) {
        offsets[p] = before;
        before += b.rowLength(a.colIdx[p]);
      }
  });
  return offsets;
}

Status SpGEMMGate::allocate(int64_t mostInFull) {
  int64_t rows = summary.rows(), checkedEntries = summary.entries();
  if (summary.products > mostInFull) {
    sampleBudget = mostInFull / 4;
    checkedEntries =
        std::min(checkedEntries, *sampleBudget + SpGEMMSummary::kNotedRows *
                                                     summary.longestResultRow);
  }
  for (Operand *operand : {&a, &b}) {
    const CsrPattern &pattern = operand->pattern;
    SD_ASSIGN(operand->rowPtr, device.allocate(4 * std::ssize(pattern.rowPtr)));
    SD_ASSIGN(operand->colIdx, device.allocate(4 * pattern.entries()));
    SD_ASSIGN(operand->values,
              device.allocate(sizeOf(type) * pattern.entries()));
  }
  SD_ASSIGN(expectedRowPtr, device.copyToDevice(summary.rowPtr));
  SD_ASSIGN(expectedHashes, device.copyToDevice(summary.hashes));
  SD_ASSIGN(offsets, device.copyToDevice(productOffsets(a.pattern, b.pattern)));
  SD_ASSIGN(inner, device.allocate(16 * int64_t(b.pattern.rows)));
  SD_ASSIGN(outer, device.allocate(24 * rows));
  SD_ASSIGN(hashes, device.allocate(4 * rows));
  SD_ASSIGN(terms, device.allocate(24 * checkedEntries));
  if (sampleBudget)
    return ok();
  std::vector<int32_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  return setSample(all);
}

Status SpGEMMGate::setSample(std::span<const int32_t> rows) {
  std::vector<int64_t> table;
  sample.rows = sample.products = sample.entries = 0;
  for (int32_t row : rows) {
    if (!summary.rowProducts[row])
      continue;
    table.insert(table.end(), {row, sample.products, sample.entries});
    ++sample.rows;
    sample.products += summary.rowProducts[row];
    sample.entries += summary.rowLength(row);
  }
  int64_t bytes = 8 * std::ssize(table);
  if (bytes > sample.table.size()) {
    SD_ASSIGN(sample.table, device.allocate(std::max<int64_t>(bytes, 1 << 15)));
  }
  return device.upload(sample.table.address(), table.data(), bytes);
}

Status SpGEMMGate::reserveResult(std::shared_ptr<const SpGEMMPattern> pattern) {
  if (values.size() && pattern == known)
    return ok();
  releaseResult();
  int64_t rows = summary.rows(), entries = summary.entries();
  if (!pattern) {
    SD_TRY(checkResultFits(device, rows, entries, type));
    SD_ASSIGN(rowPtr, device.allocate(8 * (rows + 1) + 2 * kMargin));
    SD_ASSIGN(colIdx, device.allocate(4 * entries + 2 * kMargin));
  } else if (Finding finding = checkCount(pattern->entries); !finding.empty()) {
    return fail(finding);
  }
  SD_ASSIGN(values, device.allocate(sizeOf(type) * entries + 2 * kMargin));
  known = std::move(pattern);
  return ok();
}

void SpGEMMGate::releaseResult() {
  for (DeviceBuffer *array : {&rowPtr, &colIdx, &values})
    *array = DeviceBuffer();
  known = nullptr;
}

DeviceCsr SpGEMMGate::result() const {
  return {a.pattern.rows,
          b.pattern.cols,
          summary.entries(),
          known ? known->rowPtr.address() : rowPtr.address() + kMargin,
          known ? known->colIdx.address() : colIdx.address() + kMargin,
          values.address() + kMargin};
}

Status SpGEMMGate::fillResult(uint32_t filler) {
  // A moderate number in both types, so that adding to it shows, and a new one
  // each time, so that no store can match it by design.
  uint32_t guard = 0x3f800000 | (uint32_t(random()) & 0x7fffff);
  for (const DeviceBuffer *array : {&rowPtr, &colIdx, &values}) {
    if (!array->size())
      continue;
    DeviceAddress start = array->address(), end = start + array->size();
    for (DeviceAddress margin : {start, end - kMargin})
      SD_TRY(device.fill(margin, guard, kMargin / 4, device.stream()));
    SD_TRY(device.fill(start + kMargin, filler,
                       (array->size() - 2 * kMargin) / 4, device.stream()));
  }
  return ok();
}

Status SpGEMMGate::tally(DeviceAddress data, int64_t bytes, int sign,
                         int fault) {
  // Every warp ends by adding to the same counter, so there must be few.
  int64_t threads = std::min<int64_t>((bytes + 31) / 32, 1 << 18);
  return inspector->spread(kernels.tally, threads,
                           {{"data", data},
                            {"count", bytes / 4},
                            {"seed", summary.seed},
                            {"sign", sign},
                            {"faults", inspector->counter(fault)}});
}

/// Adds checksums of all that a call may not write, or takes them away again.
Status SpGEMMGate::tallyUntouchable(int sign) {
  for (auto [operand, used] : {std::pair(&a, known ? known->a : left()),
                               {&b, known ? known->b : right()}})
    for (auto [data, bytes] :
         {std::pair(used.rowPtr, operand->rowPtr.size()),
          {used.colIdx, operand->colIdx.size()},
          {operand->values.address(), operand->values.size()}})
      SD_TRY(tally(data, bytes, sign, Fault::ChangedInput));
  for (const DeviceBuffer *array : {&rowPtr, &colIdx, &values})
    if (array->size())
      for (int64_t offset : {int64_t(0), array->size() - kMargin})
        SD_TRY(
            tally(array->address() + offset, kMargin, sign, Fault::StrayWrite));
  return ok();
}

Status SpGEMMGate::drawOperands(Values kind, bool afresh) {
  if (!arePatternsIntact)
    for (const Operand *own : {&a, &b}) {
      SD_TRY(device.upload(own->rowPtr.address(), own->pattern.rowPtr.data(),
                           own->rowPtr.size()));
      SD_TRY(device.upload(own->colIdx.address(), own->pattern.colIdx.data(),
                           own->colIdx.size()));
    }
  arePatternsIntact = false;
  // An earlier candidate may have failed between counting and collecting.
  SD_TRY(inspector->clear());
  drawn = kind;
  // So rare that most entries stay finite, where a stray NaN then shows.
  int64_t poison = std::min<int64_t>(
      8 + 8 * (summary.products / std::max<int64_t>(1, summary.entries())),
      1 << 30);
  for (Operand *operand : {&a, &b}) {
    if (afresh)
      operand->seed = random();
    int64_t count = operand->pattern.entries();
    double equal = kind < Values::Equal    ? 0
                   : operand == &b         ? 1
                   : kind == Values::Equal ? kInexactTerm
                                           : kSubnormalTerm;
    SD_TRY(inspector->spread(kernels.draw, (count + 7) / 8,
                             {{"data", operand->values.address()},
                              {"count", count},
                              {"seed", operand->seed},
                              {"positive", kind == Values::Positive},
                              {"poison", kind == Values::Odd ? poison : 0},
                              {"equal", bitsAs(type, equal)},
                              {"origin", 0}}));
  }
  return ok();
}

Status SpGEMMGate::draw(Values kind, uint32_t filler) {
  SD_TRY(drawOperands(kind, /*afresh=*/true));
  SD_TRY(fillResult(filler));
  return tallyUntouchable(1);
}

Status SpGEMMGate::redraw(bool afresh) {
  SD_TRY(drawOperands(Values::Signed, afresh));
  return tallyUntouchable(1);
}

/// Each check takes those that it names.
Inspector::Arguments SpGEMMGate::checkArguments() const {
  Inspector::Arguments arguments = {
      {"seed", summary.seed},       {"faults", inspector->counter(0)},
      {"inner", inner.address()},   {"outer", outer.address()},
      {"hashes", hashes.address()}, {"c.hashes", expectedHashes.address()},
      {"rowPtr", result().rowPtr},  {"sample", sample.table.address()},
      {"sampled", sample.rows},     {"offsets", offsets.address()},
      {"terms", terms.address()}};
  DeviceCsr c = result();
  c.rowPtr = expectedRowPtr.address();
  for (auto [name, matrix] : {std::pair<std::string, DeviceCsr>("a", left()),
                              {"b", right()},
                              {"c", c}})
    arguments.insert({{name + ".rows", matrix.rows},
                      {name + ".entries", matrix.entries},
                      {name + ".rowPtr", matrix.rowPtr},
                      {name + ".colIdx", matrix.colIdx},
                      {name + ".values", matrix.values}});
  return arguments;
}

Status SpGEMMGate::checkRows(int rowPtrBytes) {
  for (const DeviceBuffer *sums : {&inner, &outer, &hashes})
    SD_TRY(device.fill(sums->address(), 0, sums->size() / 4, device.stream()));
  Inspector::Arguments arguments = checkArguments();
  arguments["rowWords"] = rowPtrBytes / 4;
  for (auto [step, matrix] : {std::pair(&kernels.sumRight, right()),
                              {&kernels.sumLeft, left()},
                              {&kernels.sumResult, result()}}) {
    // More lanes read more entries at once, but each adds its own share of a
    // row to memory. Longer runs search less, but leave fewer threads.
    int64_t mean = matrix.entries / std::max<int64_t>(1, matrix.rows);
    auto lanes = int64_t(std::bit_floor(std::clamp<uint64_t>(mean / 8, 1, 32)));
    int64_t run = std::clamp<int64_t>(matrix.entries >> 19, 16, 256);
    int64_t threads =
        (matrix.entries + lanes * run - 1) / (lanes * run) * lanes;
    arguments["lanes"] = lanes;
    arguments["run"] = run;
    arguments["threads"] = threads;
    SD_TRY(inspector->spread(*step, threads, arguments));
  }
  return inspector->spread(kernels.checkRows, summary.rows() + 1, arguments);
}

Status SpGEMMGate::checkSample() {
  if (sampleBudget)
    SD_TRY(setSample(summary.drawRows(*sampleBudget, random)));
  SD_TRY(device.fill(terms.address(), 0, 6 * sample.entries, device.stream()));
  Inspector::Arguments arguments = checkArguments();
  for (auto [step, count] : {std::pair(&kernels.addTerms, sample.products),
                             {&kernels.checkEntries, sample.entries}}) {
    arguments["count"] = count;
    SD_TRY(inspector->spread(*step, (count + 3) / 4, arguments));
  }
  return ok();
}

Result<Finding> SpGEMMGate::collect() {
  static_assert(std::size(kFindings) == Fault::FaultCount);
  SD_ASSIGN(std::vector<uint32_t> counts, inspector->collect());
  // A checksum is a long sum in f64 itself, so equal terms put it off too.
  if (type == ElementType::F64 && drawn >= Values::Equal)
    counts[Fault::RowSum] = 0;
  for (int fault = 0; fault < Fault::FaultCount; ++fault)
    if (counts[fault])
      return concat(kFindings[fault].isCount ? concat(counts[fault], " ") : "",
                    kFindings[fault].text, kOccasions[int(drawn)]);
  return Finding();
}

Result<Finding> SpGEMMGate::check(int rowPtrBytes) {
  // On its own, since the other checks follow the operands' indices.
  SD_TRY(tallyUntouchable(-1));
  SD_PASS(collect());
  arePatternsIntact = true;
  SD_TRY(checkRows(rowPtrBytes));
  SD_TRY(checkSample());
  return collect();
}

Finding SpGEMMGate::checkCount(int64_t entries) const {
  if (entries == summary.entries())
    return {};
  return concat("the result has ", entries, " entries, not ",
                summary.entries());
}

Result<Finding> SpGEMMGate::checkRepeatable(const Call &call) {
  int64_t bytes = summary.entries() * sizeOf(type);
  SD_TRY(tally(result().values, bytes, 1, Fault::ChangedBits));
  SD_TRY(fillResult(~0U));
  SD_TRY(tallyUntouchable(1));
  arePatternsIntact = false;
  SD_PASS(call());
  SD_TRY(tally(result().values, bytes, -1, Fault::ChangedBits));
  SD_TRY(tallyUntouchable(-1));
  SD_PASS(collect());
  arePatternsIntact = true;
  return Finding();
}

static Result<Finding> withOccasion(Result<Finding> finding,
                                    const char *occasion) {
  if (finding && !finding->empty())
    *finding += occasion;
  return finding;
}

Result<Finding> SpGEMMGate::checkCall(const Call &call) {
  SD_PASS(withOccasion(call(), kOccasions[int(drawn)]));
  return check();
}

Result<Finding> SpGEMMGate::admit(const Call &call, bool deterministic) {
  for (Values kind :
       {Values::Signed, Values::Positive, Values::Odd, Values::Equal}) {
    if (kind == Values::Equal && !hasLongSums)
      continue;
    SD_TRY(draw(kind));
    SD_PASS(checkCall(call));
    if (deterministic && kind == Values::Signed)
      SD_PASS(checkRepeatable(call));
  }
  return Finding();
}

Result<Finding> SpGEMMGate::crossExamine(const Call &call, const Work &scrub) {
  SD_PASS(admit(call, /*deterministic=*/false));
  SD_TRY(draw(Values::Subnormal));
  SD_PASS(checkCall(call));
  SD_TRY(scrub());
  SD_TRY(draw(Values::Signed));
  SD_PASS(
      withOccasion(checkCall(call), " where the workspace holds other data"));
  SD_TRY(redraw(/*afresh=*/true));
  return withOccasion(checkCall(call),
                      " where the result holds an earlier one");
}
