//===- Gate.cpp - No candidate is timed before it is right ----------------===//

#include "Gate.h"
#include "sparseditto/Measure/GatePieces.h"

#include "sparseditto/Runtime/Accuracy.h"

#include <algorithm>
#include <bit>

using namespace sparseditto;

/// The elements before each array and the fewest after it. Arrays stay aligned.
static constexpr int64_t kMargin = 1024;
/// Block formats round the shape up.
static constexpr int64_t kSpareRows = 64;

enum Gate::Check : uint8_t {
  Product,
  Chained,
  NonFinite,
  NewValues,
  Epilogue,
  EqualTerms,
  Subnormal,
  Factors,
  Stale,
  StrayWrite,
  ChangedInput,
  CheckCount
};

static constexpr const char *kFindings[] = {
    "elements of A x are wrong",
    "elements are wrong where one call's result is the next one's operand",
    "elements are wrong where the operand holds Inf and NaN",
    "elements are wrong with new values, alpha and beta",
    "elements are wrong with a bias or a ReLU",
    "elements are wrong where a long row has equal terms",
    "elements are wrong where the terms are subnormal",
    "elements are wrong where only one of alpha and beta is 1 or 0",
    "elements are wrong where the result holds an earlier one",
    "elements outside the result were written",
    "elements of the inputs were changed"};

Result<std::unique_ptr<Gate>> Gate::create(Device &device,
                                           const CsrPattern &pattern,
                                           ElementType type, int64_t width,
                                           const DenseForm &dense) {
  std::unique_ptr<Gate> self(new Gate(device, type, width, dense));
  SD_ASSIGN(self->kernels, GateKernels::build(type, device.info(), dense));
  SD_ASSIGN(self->inspector,
            Inspector::create(device, self->kernels.plan, CheckCount));
  self->rows = pattern.rows;
  self->cols = pattern.cols;
  // So rare that most results stay finite, where a stray NaN then shows.
  self->poisonRate = 4 + 4 * pattern.entries() / std::max(1, pattern.rows);

  std::vector<int32_t> longRows;
  for (int32_t row = 0; row < pattern.rows; ++row)
    if (pattern.rowLength(row) > GateKernels::kLongRow)
      longRows.push_back(row);
  self->hasLongSums = std::ranges::any_of(longRows, [&](int32_t row) {
    return pattern.rowLength(row) > longestSum(type);
  });
  SD_ASSIGN(self->rowPtr, device.copyToDevice(pattern.rowPtr));
  SD_ASSIGN(self->colIdx, device.copyToDevice(pattern.colIdx));
  SD_ASSIGN(self->longRows, device.copyToDevice(longRows));
  self->values.type = type;
  self->x.type = dense.operandType(type);
  self->y.type = self->z.type = self->bias.type = dense.resultType(type);
  for (auto [canvas, elements] :
       {std::pair(&self->values, pattern.entries()),
        {&self->x, (pattern.cols + kSpareRows) * width},
        {&self->y, (std::max(pattern.rows, pattern.cols) + kSpareRows) * width},
        {&self->z, pattern.rows * width},
        {&self->bias, dense.epilogue ? std::max(self->rows, width) : 0}}) {
    canvas->elements = elements + 2 * kMargin;
    SD_ASSIGN(canvas->memory,
              device.allocate(canvas->elements * sizeOf(canvas->type)));
  }
  return self;
}

Status Gate::visitRange(const Canvas &canvas, int64_t first, int64_t end,
                        std::optional<Check> check) {
  const LaunchStep &step =
      (check ? kernels.countChanged : kernels.randomize).at(canvas.type);
  return inspector->spread(
      step, (end - first + 7) / 8,
      {{"data", canvas.memory.address()},
       {"first", first},
       {"end", end},
       {"origin", kMargin},
       {"seed", canvas.seed},
       {"poison", canvas.poison},
       {"equal", dense.algebra.numbers == Numbers::Real
                     ? bitsAs(type, canvas.equal)
                     : uint32_t(int32_t(canvas.equal))},
       {"faults", inspector->counter(check.value_or(Product))}});
}

DeviceAddress Gate::start(const Canvas &canvas) const {
  return canvas.memory.address() + kMargin * sizeOf(canvas.type);
}

Operands Gate::operands(const Canvas &from, const Canvas &to) const {
  return {start(from), start(to), width, width, width};
}

Status Gate::draw(Canvas &canvas, int64_t poison, double equal) {
  canvas.seed = random();
  canvas.poison = poison;
  canvas.equal = equal;
  return visitRange(canvas, 0, canvas.elements);
}

Status Gate::drawOutput(Canvas &canvas) {
  // First, since its last word may reach into the margin.
  SD_TRY(device.fill(start(canvas), ~0U,
                     (rows * width * sizeOf(canvas.type) + 3) / 4,
                     device.stream()));
  canvas.seed = random();
  SD_TRY(visitRange(canvas, 0, kMargin));
  return visitRange(canvas, kMargin + rows * width, canvas.elements);
}

Status Gate::checkInput(const Canvas &canvas) {
  return visitRange(canvas, 0, canvas.elements, ChangedInput);
}

Status Gate::checkElements(const Operands &call, const Canvas &output,
                           Check check) {
  int64_t group = std::min<int64_t>(std::bit_ceil(uint64_t(width)),
                                    GateKernels::kColumnGroup);
  int64_t groups = (width + group - 1) / group;
  Inspector::Arguments arguments = {
      {"rows", rows},
      {"cols", cols},
      {"rowPtr", rowPtr.address()},
      {"colIdx", colIdx.address()},
      {"longRows", longRows.address()},
      {"input", start(values)},
      {"x", call.x},
      {"y", call.y},
      {"width", width},
      {"group", group},
      {"groups", groups},
      {"alpha", bitsAs(type, call.alpha)},
      {"beta", bitsAs(type, call.beta)},
      {"bias", call.bias},
      {"hasColumnBias", call.bias && !call.biasPerRow},
      {"hasRowBias", call.bias && call.biasPerRow},
      {"relu", call.relu},
      {"seed", output.seed},
      {"first", kMargin},
      {"faults", inspector->counter(check)}};
  SD_TRY(inspector->spread(kernels.checkRows, rows * width, arguments));
  return inspector->launch(kernels.checkLongRows, longRows.size() / 4 * groups,
                           arguments, GateKernels::kSharedBytes);
}

Status Gate::checkOutput(const Operands &call, const Canvas &output,
                         Check check) {
  SD_TRY(checkElements(call, output, check));
  SD_TRY(visitRange(output, 0, kMargin, StrayWrite));
  return visitRange(output, kMargin + rows * width, output.elements,
                    StrayWrite);
}

Result<Finding> Gate::collect() {
  static_assert(std::size(kFindings) == CheckCount);
  SD_ASSIGN(std::vector<uint32_t> counts, inspector->collect());
  // A changed input makes every other count meaningless.
  if (counts[ChangedInput])
    return concat(counts[ChangedInput], " ", kFindings[ChangedInput]);
  for (int check = 0; check < CheckCount; ++check)
    if (counts[check])
      return concat(counts[check], " ", kFindings[check]);
  return Finding();
}

Result<DeviceAddress> Gate::drawValues(uint64_t seed) {
  values.seed = seed;
  values.equal = 0;
  SD_TRY(visitRange(values, 0, values.elements));
  return start(values);
}

Result<Operands> Gate::drawOperands() {
  SD_TRY(draw(x));
  SD_TRY(drawOutput(y));
  return operands(x, y);
}

Status Gate::redrawOperand(bool afresh) {
  return afresh ? draw(x) : visitRange(x, 0, x.elements);
}

Result<Finding> Gate::checkProduct() {
  SD_TRY(checkElements(operands(x, y), y, Product));
  return collect();
}

Status Gate::renewValues(Instance &candidate) {
  SD_TRY(drawValues(random()));
  return candidate.setValues(start(values), device.stream());
}

Status Gate::checkCall(Instance &candidate, const Operands &call, Check check) {
  SD_TRY(candidate.call(call, device.stream()));
  SD_TRY(checkOutput(call, y, check));
  return checkInput(x);
}

Status Gate::checkChain(Instance &candidate) {
  // A result of another type cannot be an operand.
  bool isChain = x.type == y.type;
  Operands first = operands(x, y), second = operands(isChain ? y : x, z);
  SD_TRY(drawOperands());
  SD_TRY(drawOutput(z));
  // From a graph, since only then do short kernels really overlap.
  SD_ASSIGN(Work chain, device.record([&]() -> Status {
    SD_TRY(candidate.call(first, device.stream()));
    return candidate.call(second, device.stream());
  }));
  SD_TRY(chain());
  SD_TRY(checkOutput(first, y, Product));
  return checkOutput(second, z, isChain ? Chained : Product);
}

Status Gate::checkEpilogues(Instance &candidate) {
  std::uniform_real_distribution<float> factor(0.5, 2);
  SD_TRY(draw(x, poisonRate));
  SD_TRY(draw(bias));
  for (auto [hasBias, perRow, relu] : {std::tuple(true, false, true),
                                       {true, true, false},
                                       {false, false, true}}) {
    Operands call = operands(x, y);
    call.alpha = -factor(random);
    call.beta = hasBias ? factor(random) : 0;
    call.bias = hasBias ? start(bias) : 0;
    call.biasPerRow = perRow;
    call.relu = relu;
    SD_TRY(hasBias ? draw(y) : drawOutput(y));
    SD_TRY(candidate.call(call, device.stream()));
    SD_TRY(checkOutput(call, y, Epilogue));
  }
  SD_TRY(checkInput(x));
  return checkInput(bias);
}

Status Gate::checkEqualTerms(Instance &candidate, double term, Check check) {
  Operands call = operands(x, y);
  SD_TRY(draw(values, 0, term));
  SD_TRY(candidate.setValues(start(values), device.stream()));
  SD_TRY(draw(x, 0, 1));
  SD_TRY(drawOutput(y));
  SD_TRY(candidate.call(call, device.stream()));
  SD_TRY(checkElements(call, y, check));
  return draw(x);
}

Result<Finding> Gate::admit(Instance &candidate) {
  Operands first = operands(x, y), scaled = first;
  for (const Operands &call : {first, operands(y, z)})
    if (const std::string *guard = candidate.failedGuard(call))
      return fail("its guard '", *guard, "' refuses the task");
  // An earlier candidate may have faulted between counting and collecting.
  SD_TRY(inspector->clear());

  SD_TRY(renewValues(candidate));
  SD_TRY(draw(x, poisonRate));
  SD_TRY(drawOutput(y));
  SD_TRY(checkCall(candidate, first, NonFinite));

  SD_TRY(checkChain(candidate));
  SD_TRY(checkInput(values));
  if (hasLongSums)
    SD_TRY(checkEqualTerms(candidate, kInexactTerm, EqualTerms));
  // Among terms of both signs, an extreme would hide a stray zero.
  if (!dense.algebra.isPlain())
    for (double term : {3, -3})
      SD_TRY(checkEqualTerms(candidate, term, EqualTerms));

  std::uniform_real_distribution<float> factor(0.5, 2);
  scaled.beta = 1;
  if (dense.algebra.isPlain()) {
    scaled.alpha = -factor(random);
    scaled.beta = factor(random);
  }
  SD_TRY(renewValues(candidate));
  SD_TRY(draw(y));
  SD_TRY(checkCall(candidate, scaled, NewValues));
  if (dense.epilogue)
    SD_TRY(checkEpilogues(candidate));
  SD_TRY(checkInput(values));
  return collect();
}

Result<Finding> Gate::crossExamine(Instance &candidate) {
  SD_PASS(admit(candidate));
  // At some lengths the errors of any one term cancel.
  if (hasLongSums)
    for (double term : {1.0 / 3, 0.7})
      SD_TRY(checkEqualTerms(candidate, term, EqualTerms));
  SD_TRY(checkEqualTerms(candidate, kSubnormalTerm, Subnormal));
  SD_TRY(renewValues(candidate));
  double factor = std::uniform_real_distribution<float>(1.25, 2)(random);
  for (auto [alpha, beta] : {std::pair(1.0, 1.0),
                             {1.0, -factor},
                             {factor, 1.0},
                             {factor, 0.0},
                             {1.0, 0.0}}) {
    Operands call = operands(x, y);
    call.alpha = alpha;
    call.beta = beta;
    SD_TRY(beta != 0 ? draw(y) : drawOutput(y));
    SD_TRY(checkCall(candidate, call, Factors));
  }
  SD_TRY(redrawOperand(/*afresh=*/true));
  SD_TRY(checkCall(candidate, operands(x, y), Stale));
  SD_TRY(renewValues(candidate));
  SD_TRY(checkCall(candidate, operands(x, y), Stale));
  return collect();
}
