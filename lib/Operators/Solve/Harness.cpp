//===- Harness.cpp - Checking and timing triangular solves ----------------===//

#include "VendorSolve.h"
#include "sparseditto/Measure/GatePieces.h"
#include "sparseditto/Measure/Timer.h"
#include "sparseditto/Support/Memory.h"
#include "sparseditto/Support/Stopwatch.h"

#include <random>

using namespace sparseditto;

/// Unsorted rows with duplicates, also on the diagonal. It has a chain, a wide
/// level, and a row and a column of several slices at each end.
static CsrPattern drawHazardousTriangles(std::mt19937 &random) {
  constexpr int32_t kRows = 700;
  CsrPattern pattern{kRows, kRows};
  for (int32_t row = 0; row < kRows; ++row) {
    std::vector<int32_t> columns(row % 50 ? 1 : 2, row);
    if (row > 100 && row < 180)
      columns.insert(columns.end(), {row - 1, row + 1});
    if (row > 50 && row < 650)
      columns.insert(columns.end(), {4, kRows - 5});
    int more = row == 9 || row == kRows - 9 ? 600 : row > 500 ? row % 40 : 0;
    for (; more; --more)
      columns.push_back(int32_t(random() % kRows));
    std::ranges::shuffle(columns, random);
    llvm::append_range(pattern.colIdx, columns);
    pattern.rowPtr.push_back(int32_t(pattern.entries()));
  }
  return pattern;
}

namespace {

/// A matrix with a dominant diagonal, and the operands of one solve.
class SolveCase {
public:
  /// A hazardous one has NaNs wherever nothing may be read, and a hazardous
  /// right-hand side.
  static Result<std::unique_ptr<SolveCase>> draw(PrecompiledKernels &kernels,
                                                 const CsrPattern &pattern,
                                                 const Signature &signature,
                                                 bool isHazardous);
  /// A hazardous one has a NaN with all bits set, and an infinity.
  Status drawRightSide(bool isHazardous = false);
  /// Writes the same one to `place`.
  Status upload(DeviceAddress place) const {
    return device->upload(place, rightBytes.data(), std::ssize(rightBytes));
  }
  Result<Finding> checkInputs() const {
    return findChange(*device, given, rightBytes);
  }
  Status spoil() const {
    return device->fill(solution.address(), ~0U, solution.size() / 4,
                        device->stream());
  }
  Status solve() const {
    return hosted->solver->solve(operands, device->stream());
  }
  Result<Finding> check() const;

  std::unique_ptr<HostedSolver> hosted;
  Operands operands;

private:
  /// On each side of the solution, in elements.
  static constexpr int64_t kGuard = 64;
  void drawValues(const Triangle &triangle, bool isHazardous,
                  std::mt19937 &random);

  Device *device;
  ElementType type;
  CsrMatrix matrix;
  DenseMatrix b;
  std::string rightBytes;
  DeviceBuffer given, solution;
};

class SolveHarness final : public Harness {
public:
  SolveHarness(Device &device, const Patterns &patterns)
      : device(device), pattern(patterns.matrix) {}

  Result<Finding> enter(const Plan &plan, Trial &trial, Judge judge) override;
  Result<Baseline> measureBaseline(const Vendor &vendor,
                                   const Signature &signature) override;
  Result<Startup> measureStartup(PrecompiledKernels &builtIn,
                                 const Vendor *vendor,
                                 const Signature &signature,
                                 int64_t calls) override;
  void release() override { drawn.reset(); }

private:
  Status select(const Signature &signature);
  /// Fails unless the last solve was right.
  Status expectRight(const char *whose) const {
    SD_ASSIGN(Finding finding, drawn->check());
    return finding.empty() ? ok() : fail(whose, " is wrong: ", finding);
  }

  Device &device;
  std::shared_ptr<const CsrPattern> pattern;
  std::unique_ptr<PrecompiledKernels> kernels =
      HostedSolver::generateKernels(device);
  /// It is for `selected`.
  std::unique_ptr<SolveCase> drawn;
  Signature selected;
};

} // namespace

void SolveCase::drawValues(const Triangle &triangle, bool isHazardous,
                           std::mt19937 &random) {
  // The system's rows are the columns if it is transposed.
  std::vector<int32_t> lengths(matrix.rows);
  auto forEachEntry = [&](auto visit) {
    for (int32_t row = 0; row < matrix.rows; ++row)
      for (int32_t column : matrix.row(row))
        visit(row, column, lengths[triangle.isTransposed ? column : row]);
  };
  forEachEntry([](int32_t, int32_t, int32_t &length) { ++length; });
  std::uniform_real_distribution<float> draw(0.5, 1);
  forEachEntry([&](int32_t row, int32_t column, int32_t length) {
    float sign = (row == column ? row : random()) % 2 ? -1 : 1;
    matrix.values.push_back(isHazardous && !triangle.reads(row, column) ? NAN
                            : row == column
                                ? sign * (1 + draw(random))
                                : sign * draw(random) / float(length));
  });
}

Result<std::unique_ptr<SolveCase>> SolveCase::draw(PrecompiledKernels &kernels,
                                                   const CsrPattern &pattern,
                                                   const Signature &signature,
                                                   bool isHazardous) {
  int64_t width = measuredWidth(signature), rows = pattern.rows,
          stride = width + 3 * int64_t(isHazardous),
          bytes = sizeOf(signature.type);
  SD_TRY(checkMemory(40 * (rows * stride + pattern.entries()),
                     "the check of a solve"));
  auto self = std::make_unique<SolveCase>();
  Device &device = *(self->device = &kernels.device);
  self->type = signature.type;
  self->matrix = {pattern};
  std::mt19937 random(std::random_device{}());
  self->drawValues(Triangle::of(signature.dense.options), isHazardous, random);
  SD_ASSIGN(self->hosted,
            HostedSolver::create(kernels, self->matrix, signature));

  self->b = {rows, width};
  SD_ASSIGN(self->given, device.allocate(rows * stride * bytes));
  SD_ASSIGN(self->solution,
            device.allocate((rows * stride + 2 * kGuard) * bytes));
  self->operands = {self->given.address(),
                    self->solution.address() + kGuard * bytes, width, stride,
                    stride};
  SD_TRY(self->drawRightSide(isHazardous));
  return self;
}

Status SolveCase::drawRightSide(bool isHazardous) {
  std::mt19937 random(std::random_device{}());
  int64_t stride = operands.ldx, bytes = sizeOf(type),
          ofNan = b.rows / 5 * stride,
          ofInfinity = b.rows * 4 / 7 * stride + b.cols - 1;
  std::vector<double> padded(b.rows * stride, NAN);
  b.values.clear();
  for (int64_t i = 0; i < b.rows * stride; ++i) {
    if (i % stride >= b.cols)
      continue;
    padded[i] = std::uniform_real_distribution<float>(-1, 1)(random);
    if (isHazardous && (i == ofNan || i == ofInfinity))
      padded[i] = i == ofNan ? NAN : INFINITY;
    b.values.push_back(padded[i]);
  }
  SD_ASSIGN(rightBytes, convertValues(padded, type));
  if (isHazardous && b.rows)
    rightBytes.replace(ofNan * bytes, bytes, bytes, '\xff');
  return upload(operands.x);
}

Result<Finding> SolveCase::check() const {
  std::string bytes(solution.size(), '\0');
  SD_TRY(device->copyToHost(bytes.data(), solution));
  std::vector<double> all = widenValues(bytes, type);
  DenseMatrix x{b.rows, b.cols};
  for (int64_t i = -kGuard; i < std::ssize(all) - kGuard; ++i) {
    if (i >= 0 && i < b.rows * operands.ldy && i % operands.ldy < b.cols)
      x.values.push_back(all[kGuard + i]);
    else if (!std::isnan(all[kGuard + i]))
      return "elements outside the solution were written";
  }
  if (auto row = findBadResidual(matrix, hosted->triangle, type, b, x))
    return concat("the residual of row ", *row, " is too large");
  return Finding();
}

Status SolveHarness::select(const Signature &signature) {
  if (!drawn || signature != selected) {
    drawn.reset();
    SD_TRY(operatorOf(signature).checkPattern(signature, *pattern));
    SD_ASSIGN(drawn, SolveCase::draw(*kernels, *pattern, signature,
                                     /*isHazardous=*/false));
    selected = signature;
  }
  return ok();
}

static Result<Finding> admitPlan(SolveCase &own) {
  SD_TRY(own.spoil());
  SD_TRY(own.solve());
  return own.check();
}

/// Written kernels take no other pattern, so they meet the hazards on this one.
static Result<Finding> crossExamineSolve(SolveCase &own, Stream stream) {
  for (bool isHazardous : {true, false}) {
    SD_TRY(own.drawRightSide(isHazardous));
    SD_PASS(admitPlan(own));
    SD_PASS(own.checkInputs());
  }
  Operands inPlace = own.operands;
  inPlace.x = inPlace.y;
  SD_TRY(own.upload(inPlace.x));
  SD_TRY(own.hosted->solver->solve(inPlace, stream));
  SD_ASSIGN(Finding finding, own.check());
  return finding.empty() ? finding : finding + " where x is y";
}

Result<Finding> SolveHarness::enter(const Plan &plan, Trial &trial,
                                    Judge judge) {
  SD_TRY(select(signatureOf(plan)));
  Stopwatch binding;
  SD_TRY(drawn->hosted->restart(*kernels));
  SD_TRY(drawn->hosted->solver->adopt(plan, device.stream()));
  trial.packSeconds = binding.seconds();
  trial.layoutBytes = drawn->hosted->solver->deviceBytes();
  auto admit = [&]() -> Result<Finding> {
    if (!plan.source.empty())
      return crossExamineSolve(*drawn, device.stream());
    std::mt19937 random(std::random_device{}());
    SD_ASSIGN(auto small,
              SolveCase::draw(*kernels, drawHazardousTriangles(random),
                              selected, /*isHazardous=*/true));
    SD_TRY(small->hosted->solver->adopt(plan, device.stream()));
    SD_PASS(admitPlan(*small));
    return admitPlan(*drawn);
  };
  auto call = [&]() -> Result<Finding> {
    SD_TRY(drawn->solve());
    return Finding();
  };
  Entrant entrant{admit, [&] { return drawn->spoil(); }, call,
                  [&] { return drawn->check(); }};
  entrant.redraw = [&](bool afresh) {
    return afresh ? drawn->drawRightSide() : drawn->upload(drawn->operands.x);
  };
  entrant.renew = [&] { return drawn->drawRightSide(); };
  return judge(entrant);
}

Result<Baseline> SolveHarness::measureBaseline(const Vendor &vendor,
                                               const Signature &signature) {
  if (!pattern->entries())
    return fail("the matrix has no entries");
  SD_TRY(select(signature));
  VendorSolve theirs(device, vendor);
  SD_TRY(theirs.analyze(drawn->hosted->arrays, drawn->hosted->triangle,
                        drawn->operands));
  SD_TRY(drawn->spoil());
  SD_ASSIGN(Timing timing, timeCalls(device, [&] { return theirs.solve(); }));
  SD_TRY(expectRight("the solve of cuSPARSE"));
  return Baseline{"csr/analysed", timing, timing.streamUs, vendor.version()};
}

Result<Startup> SolveHarness::measureStartup(PrecompiledKernels &builtIn,
                                             const Vendor *vendor,
                                             const Signature &signature,
                                             int64_t calls) {
  SD_TRY(select(signature));
  HostedSolver &hosted = *drawn->hosted;
  std::optional<VendorSolve> theirs;
  auto time = [&](const Work &start, const Work &solve) {
    auto clear = [&] {
      hosted.solver = nullptr;
      theirs.reset();
      return drawn->spoil();
    };
    return timeFromScratch(device, clear, [&]() -> Status {
      SD_TRY(start());
      for (int64_t call = 0; call < calls; ++call)
        SD_TRY(solve());
      return ok();
    });
  };
  Startup times;
  // Both sides load their kernels beforehand.
  SD_TRY(hosted.restart(builtIn));
  SD_TRY(drawn->spoil());
  SD_TRY(drawn->solve());
  SD_TRY(expectRight("the first solve"));
  SD_ASSIGN(double ours, time([&] { return hosted.restart(builtIn); },
                              [&] { return drawn->solve(); }));
  SD_TRY(expectRight("the solve"));
  times.bytes = double(hosted.solver->deviceBytes());
  times.csrBytes = double(pattern->entries() * (4 + sizeOf(signature.type)) +
                          4 * hosted.arrays.rows);
  hosted.solver = nullptr;
  if (!vendor)
    return times;
  times.oursUs = ours;
  auto analyze = [&] {
    return theirs.emplace(device, *vendor)
        .analyze(hosted.arrays, hosted.triangle, drawn->operands);
  };
  SD_TRY(analyze());
  SD_TRY(theirs->solve());
  SD_TRY(device.synchronize(device.stream()));
  SD_ASSIGN(double us, time(analyze, [&] { return theirs->solve(); }));
  SD_TRY(expectRight("the solve of cuSPARSE"));
  times.note("csr/analysed", us);
  return times;
}

std::unique_ptr<Harness>
sparseditto::makeSolveHarness(Device &device, const Patterns &patterns) {
  return std::make_unique<SolveHarness>(device, patterns);
}
