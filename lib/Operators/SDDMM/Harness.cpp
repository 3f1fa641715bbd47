//===- Harness.cpp - Checking and timing SDDMM ----------------------------===//

#include "SDDMM.h"
#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Measure/GatePieces.h"
#include "sparseditto/Measure/Timer.h"
#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Runtime/SDDMM.h"
#include "sparseditto/Support/Memory.h"
#include "sparseditto/Support/Parallel.h"
#include "sparseditto/Support/Stopwatch.h"

#include <random>

using namespace sparseditto;

/// Unsorted rows with duplicates: some empty, and one that fills many blocks.
static CsrPattern drawPattern(int64_t width, std::mt19937 &random) {
  CsrPattern pattern{23, 17};
  int64_t longest = std::clamp<int64_t>((1 << 18) / width, 8, 2500);
  for (int32_t row = 0; row < pattern.rows; ++row) {
    for (int64_t left = row == 5 ? longest : row % 4; left; --left)
      pattern.colIdx.push_back(int32_t(random() % pattern.cols));
    pattern.rowPtr.push_back(int32_t(pattern.entries()));
  }
  return pattern;
}

namespace {

/// Operands for one pattern, and the right result.
class Dots {
public:
  /// With `hasGaps` there are NaNs between the rows of the operands.
  static Result<Dots> create(Device &device,
                             std::shared_ptr<const CsrPattern> pattern,
                             const Signature &signature, int64_t width,
                             bool hasGaps);

  /// With `hasInfinity` the first element of each operand is Inf. Unless
  /// `equal` is 0, all of the left one are that, and all of the right one 1.
  Status draw(bool hasInfinity = false, double equal = 0);
  /// Writes the same operands again.
  Status upload() const;
  Status spoil(uint32_t filler = ~0U) const;
  Result<Finding> check() const;
  Result<Finding> checkInputs() const;

  SDDMMOperands operands;

private:
  /// The bytes on each side of the result, which must stay as they are.
  static constexpr int64_t kGuardBytes = 512;

  Device *device;
  std::shared_ptr<const CsrPattern> pattern;
  ElementType type, operandType;
  std::string leftBytes, rightBytes;
  DeviceBuffer left, right, output;
  /// By entry and head: the sum of its terms, and that of their sizes.
  std::vector<std::pair<double, double>> sums;
};

class SDDMMHarness final : public Harness {
public:
  SDDMMHarness(Device &device, const Patterns &patterns)
      : device(device), pattern(patterns.matrix) {}

  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  void release() override { dots.reset(); }

private:
  Status select(const Signature &signature);
  Result<Finding> checkHazards(const Plan &plan, bool isTuned);

  Device &device;
  std::shared_ptr<const CsrPattern> pattern;
  /// They are for `selected`.
  std::optional<Dots> dots;
  Signature selected;
};

} // namespace

Result<Dots> Dots::create(Device &device,
                          std::shared_ptr<const CsrPattern> pattern,
                          const Signature &signature, int64_t width,
                          bool hasGaps) {
  Dots self;
  self.device = &device;
  self.type = signature.type;
  self.operandType = signature.operandType();
  int64_t heads = signature.dense.count("heads", 1), columns = heads * width,
          results = pattern->entries() * heads,
          bytes = sizeOf(self.operandType);
  int64_t ldLeft = columns + (hasGaps ? 8 : 0),
          ldRight = columns + (hasGaps ? 16 : 0);
  SD_TRY(checkMemory(
      24 * (pattern->rows * ldLeft + pattern->cols * ldRight + results),
      "the reference of an SDDMM"));
  SD_ASSIGN(self.left, device.allocate(pattern->rows * ldLeft * bytes));
  SD_ASSIGN(self.right, device.allocate(pattern->cols * ldRight * bytes));
  SD_ASSIGN(self.output,
            device.allocate(results * sizeOf(self.type) + 2 * kGuardBytes));
  self.operands = {self.left.address(),
                   self.right.address(),
                   self.output.address() + kGuardBytes,
                   width,
                   ldLeft,
                   ldRight,
                   heads};
  self.sums.resize(results);
  self.pattern = std::move(pattern);
  SD_TRY(self.draw(/*hasInfinity=*/hasGaps));
  SD_TRY(self.spoil());
  return self;
}

Status Dots::draw(bool hasInfinity, double equal) {
  int64_t width = operands.width, heads = operands.heads;
  std::mt19937 random(std::random_device{}());
  auto drawOperand = [&](int64_t rows, int64_t stride, double all,
                         std::string &bytes) -> Result<std::vector<double>> {
    std::vector<double> values(rows * stride, NAN);
    for (int64_t i = 0; i < rows * stride; ++i)
      if (i % stride < heads * width)
        values[i] = hasInfinity && !i ? INFINITY
                    : equal != 0
                        ? all
                        : std::uniform_real_distribution(-1.0, 1.0)(random);
    SD_ASSIGN(bytes, convertValues(values, operandType));
    return widenValues(bytes, operandType);
  };
  SD_ASSIGN(std::vector<double> a,
            drawOperand(pattern->rows, operands.ldLeft, equal, leftBytes));
  SD_ASSIGN(std::vector<double> b,
            drawOperand(pattern->cols, operands.ldRight, 1, rightBytes));
  parallelFor(pattern->rows, 256, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      for (int64_t p = pattern->rowPtr[row] * heads;
           p < pattern->rowPtr[row + 1] * heads; ++p) {
        long double sum = 0, size = 0;
        for (int64_t i = p % heads * width; i < (p % heads + 1) * width; ++i) {
          long double term =
              static_cast<long double>(a[row * operands.ldLeft + i]) *
              b[pattern->colIdx[p / heads] * operands.ldRight + i];
          sum += term;
          size += std::abs(term);
        }
        sums[p] = {sum, size};
      }
  });
  return upload();
}

Status Dots::upload() const {
  SD_TRY(
      device->upload(operands.left, leftBytes.data(), std::ssize(leftBytes)));
  return device->upload(operands.right, rightBytes.data(),
                        std::ssize(rightBytes));
}

Status Dots::spoil(uint32_t filler) const {
  SD_TRY(
      device->fill(output.address(), ~0U, output.size() / 4, device->stream()));
  return device->fill(operands.output, filler,
                      std::ssize(sums) * sizeOf(type) / 4, device->stream());
}

Result<Finding> Dots::checkInputs() const {
  for (auto [memory, drawn] :
       {std::pair(&left, &leftBytes), {&right, &rightBytes}})
    SD_PASS(findChange(*device, *memory, *drawn));
  return Finding();
}

Result<Finding> Dots::check() const {
  std::string bytes(output.size(), '\0');
  SD_TRY(device->download(bytes.data(), output.address(), output.size(),
                          device->stream()));
  if (bytes.find_first_not_of('\xff') < size_t(kGuardBytes) ||
      bytes.find_first_not_of('\xff', bytes.size() - kGuardBytes) != bytes.npos)
    return "elements outside the result were written";
  std::vector<double> results =
      widenValues(std::string_view(bytes).substr(kGuardBytes), type);
  for (size_t p = 0; p < sums.size(); ++p) {
    auto [want, size] = sums[p];
    double got = results[p];
    if (std::isfinite(want)
            ? !(std::abs(got - want) <= size * toleranceOf(type))
            : got != want && !(std::isnan(got) && std::isnan(want)))
      return concat("entry ", p / operands.heads, " is wrong at width ",
                    operands.width);
  }
  return Finding();
}

Status SDDMMHarness::select(const Signature &signature) {
  if (!dots || signature != selected) {
    dots.reset();
    SD_ASSIGN(dots, Dots::create(device, pattern, signature,
                                 measuredWidth(signature), false));
    selected = signature;
  }
  return ok();
}

Result<Finding> SDDMMHarness::checkHazards(const Plan &plan, bool isTuned) {
  std::mt19937 random(std::random_device{}());
  int64_t width = measuredWidth(selected) + !isTuned;
  auto small = std::make_shared<const CsrPattern>(
      drawPattern(width * selected.dense.count("heads", 1), random));
  SD_ASSIGN(Dots own, Dots::create(device, small, selected, width, true));
  SD_ASSIGN(SDDMM bound, SDDMM::bind(device, plan, *small));
  SD_TRY(bound.multiply(own.operands, device.stream()));
  if (isTuned && !bound.fallbackReason().empty())
    return fail(bound.fallbackReason());
  return own.check();
}

Result<Finding> SDDMMHarness::enter(const Plan &plan, Trial &trial,
                                    Judge judge) {
  SD_TRY(select(signatureOf(plan)));
  Stopwatch binding;
  SD_ASSIGN(SDDMM bound, SDDMM::bind(device, plan, *pattern));
  trial.packSeconds = binding.seconds();
  trial.layoutBytes = 8 * pattern->entries();
  auto call = [&]() -> Result<Finding> {
    SD_TRY(bound.multiply(dots->operands, device.stream()));
    return Finding();
  };
  auto checkCall = [&]() -> Result<Finding> {
    SD_TRY(dots->spoil());
    SD_TRY(call());
    return dots->check();
  };
  auto admit = [&]() -> Result<Finding> {
    SD_PASS(checkHazards(plan, /*isTuned=*/true));
    if (plan.generic)
      SD_PASS(checkHazards(plan, /*isTuned=*/false));
    return checkCall();
  };
  // Written kernels take no other pattern, so they meet the hazards on this
  // one.
  auto crossExamine = [&]() -> Result<Finding> {
    for (auto [hasInfinity, equal] : {std::pair(true, 0.0),
                                      {false, kInexactTerm},
                                      {false, kSubnormalTerm},
                                      {false, 0.0}}) {
      SD_TRY(dots->draw(hasInfinity, equal));
      SD_PASS(checkCall());
    }
    return dots->checkInputs();
  };
  Entrant entrant{admit, [&] { return dots->spoil(); }, call,
                  [&] { return dots->check(); }};
  if (!plan.source.empty())
    entrant.admit = crossExamine;
  entrant.redraw = [&](bool afresh) {
    return afresh ? dots->draw() : dots->upload();
  };
  entrant.renew = [&] { return dots->draw(); };
  return judge(entrant);
}

Result<Baseline> SDDMMHarness::measureBaseline(const Vendor &vendor,
                                               const Signature &signature) {
  using namespace cusparse;
  if (!pattern->entries())
    return fail("the matrix has no entries");
  if (signature.dense.options.contains("heads"))
    return fail("cuSPARSE has no heads");
  SD_TRY(select(signature));
  const Api &api = vendor.api;
  const SDDMMOperands &o = dots->operands;
  SD_ASSIGN(DeviceBuffer rowPtr, device.copyToDevice(pattern->rowPtr));
  SD_ASSIGN(DeviceBuffer colIdx, device.copyToDevice(pattern->colIdx));
  Descriptor a(api.destroyDense), b(api.destroyDense), c(api.destroySparse);
  int sumType = dataTypeOf(signature.type),
      operandType = dataTypeOf(signature.operandType());
  SD_TRY(invoke(api.createDense, a.reset(), pattern->rows, o.width, o.ldLeft,
                o.left, operandType, kRowMajor));
  SD_TRY(invoke(api.createDense, b.reset(), pattern->cols, o.width, o.ldRight,
                o.right, operandType, kRowMajor));
  SD_TRY(invoke(api.createCsr, c.reset(), pattern->rows, pattern->cols,
                pattern->entries(), rowPtr.address(), colIdx.address(),
                o.output, kIndex32, kIndex32, kBaseZero, sumType));
  int64_t one = bitsAs(signature.type, 1), zero = 0;
  auto run = [&](Api::Phase phase, uintptr_t last) {
    return invoke(api.sddmm[phase], vendor.handle, kNonTranspose, kTranspose,
                  &one, a.get(), b.get(), &zero, c.get(), sumType, 0, last);
  };
  size_t bytes = 0;
  SD_TRY(run(Api::WorkspaceSize, reinterpret_cast<uintptr_t>(&bytes)));
  SD_ASSIGN(DeviceBuffer workspace, device.allocate(int64_t(bytes)));
  Baseline best{.version = vendor.version()};
  for (bool isPrepared : {false, true}) {
    if (isPrepared)
      SD_TRY(run(Api::Preprocess, workspace.address()));
    // cuSPARSE does not promise to leave the result unread where beta is 0.
    SD_TRY(dots->spoil(/*filler=*/0));
    Work call = [&] { return run(Api::Multiply, workspace.address()); };
    SD_TRY(call());
    SD_ASSIGN(Timing timing, timeCalls(device, call));
    SD_ASSIGN(Finding finding, dots->check());
    if (!finding.empty())
      return fail("cuSPARSE is wrong: ", finding);
    if (!isPrepared || timing.us < best.timing.us)
      best = {isPrepared ? "csr/preprocessed" : "csr/default", timing,
              isPrepared ? best.defaultUs : timing.streamUs, best.version};
  }
  return best;
}

std::unique_ptr<Harness>
sparseditto::makeSDDMMHarness(Device &device, const Patterns &patterns) {
  return std::make_unique<SDDMMHarness>(device, patterns);
}
