//===- Operator.cpp - The design space of triangular solves ---------------===//

#include "../Texts.h"
#include "Solve.h"
#include "sparseditto/Agent/Apply.h"
#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Runtime/Portfolio.h"
#include "sparseditto/Support/Memory.h"

using namespace sparseditto;

namespace {

class LevelsFormat final : public Format {
public:
  LevelsFormat()
      : Format(
            "levels", Split::Entries, {"run", "vector", "occupancy", "cluster"},
            "`layout = levels` is for triangular solves: rows in the order "
            "of their levels, with a thread for each `run` entries and "
            "`vector` right-hand sides. A block or a `cluster` hands its own "
            "results over in shared memory, so larger ones and more `rounds` "
            "suit thin levels. A `group` with `shuffles` suits chains of "
            "neighbouring rows.") {}

  Settings make(const SolveDesign &design) const {
    Settings s{.layout = layout,
               .run = design.run,
               .split = Split::Entries,
               .block = 128,
               .vector = design.vector};
    group.set(s, design.group);
    return s;
  }

  SolveKernel kernelOf(const Settings &s) const {
    return {s.block,    s.cluster,    s.run,
            s.vector,   s.occupancy,  rounds.get(s),
            lag.get(s), group.get(s), shuffles.get(s) != 0};
  }

  Settings usual(const Workload &w) const {
    const Features &f = w.f;
    return make(usualSolveDesign(
        f.rows, f.depth > 0 ? f.meanNeeds * f.rows : f.entries - f.rows,
        w.signature.width));
  }

private:
  Status verifyPart(const Settings &s) const override {
    SD_TRY(powerOfTwo("vector", s.vector, 1, kWidestSolveVector));
    return require(
        s.run * s.vector <= 32 && s.block * s.run * s.vector <= 8192,
        "run * vector must be at most 32, and times block at most 8192");
  }

  void propose(const Workload &w, Designs &designs) const {
    const Features &f = w.f;
    Settings first = usual(w);
    auto offer = [&](Settings s, auto change) {
      change(s);
      designs.push_back({s});
    };
    designs.push_back({first});
    // Chains of neighbouring rows: many short ones, or long ones.
    if (f.depthBy8 <= 0.8 * f.depth)
      designs.push_back({make({first.run, first.vector, 4})});
    if (f.depthBy32 <= 0.7 * f.depth)
      for (int rows : {128, 32})
        offer(make({first.run, first.vector, rows}),
              [&](Settings &s) { shuffles.set(s, rows > 32); });
    // Narrow levels can stay within shared memory for long.
    if (f.depth > 16 && f.rows < 2000 * f.depth)
      offer(first, [](Settings &s) { s.cluster = 8; });
    offer(first, [&](Settings &s) {
      s.block = 512;
      rounds.set(s, f.thinLevels > 0.5 ? 4 : 1);
    });
    if (first.vector > 1)
      designs.push_back({make({first.run, 1})});
  }

  std::vector<Strategy> strategies() const override {
    return {{"levels", [this](const Workload &w, Designs &designs) {
               propose(w, designs);
             }}};
  }

  bool suits(const Workload &w, const Design &design) const override {
    return w.signature.width != 1 || design.front().vector == 1;
  }

  const Setting &rounds =
      declare({"rounds", Group::Schedule, Domain::powersOfTwo(1, 32), 1,
               "slices that a warp takes in turn"});
  const Setting &lag = declare(
      {"lag", Group::Schedule, Domain::range(0, 16), 4,
       "levels before its own from which a block polls; 0 for at once"});
  const Setting &group =
      declare({"group", Group::Repr, Domain::powersOfTwo(1, kLargestGroup), 1,
               "neighbouring rows whose chains may share a level"});
  const Setting &shuffles =
      declare({"shuffles", Group::Schedule, Domain::flag(), 0,
               "solve each slice's dense diagonal block in its warp"});
};

const LevelsFormat &levelsFormat() {
  static const LevelsFormat *format = [] {
    auto *made = new LevelsFormat;
    registerFormat(*made);
    return made;
  }();
  return *format;
}

struct SolveContract final : Contract {
  SolveContract() {
    sections = {{"bind", &Program::onBind, {}, false, /*mayLaunch=*/false},
                {"call", &Program::onCall, {"x", "y", "width"}}};
    for (const auto &input : inputs)
      sections[1].names.emplace_back(input.first);
    packers = {kLevelPacker};
    aligned = {"x", "y"};
    text = operatorText("Solve/contract.md");
  }

  Constants constants(const Signature &signature) const override {
    return {{"ldx", signature.width}, {"ldy", signature.width}};
  }

  Status complete(Program &written, Plan &) const override {
    return require(written.packers.size() == 1,
                   "start the plan with 'bind:' and one 'a = pack(levels)'");
  }

  const Instance::Inputs inputs = Solver::inputNames();
};

class SolveOperator final : public Operator {
public:
  explicit SolveOperator(bool isWide)
      : Operator({.name = isWide ? "spsm" : "spsv",
                  .operand = isWide ? Operand::Dense : Operand::Vector,
                  .wider = isWide ? "" : "spsm",
                  .startsAtOnce = true,
                  .isOverall = false},
                 makeSolveHarness) {}

private:
  Result<OperatorOptions>
  readOptions(const Signature &signature) const override {
    SD_TRY(takesOnly(signature.dense.options,
                     {"upper", "unit-diagonal", "transpose"}));
    return Triangle::of(signature.dense.options).options();
  }

  Status checkPattern(const Signature &signature,
                      const CsrPattern &pattern) const override {
    SD_TRY(Solver::checkSquare(pattern.rows, pattern.cols));
    if (!Triangle::of(signature.dense.options).hasUnitDiagonal)
      for (int32_t row = 0; row < pattern.rows; ++row)
        if (!std::ranges::binary_search(pattern.row(row), row))
          return Solver::badDiagonal(row, "missing");
    return ok();
  }

  std::string describe(const Signature &signature) const override {
    return concat("a triangular solve with ", measuredWidth(signature),
                  " right-hand sides");
  }

  const Contract *contract() const override {
    static const SolveContract contract;
    return &contract;
  }

  bool takes(const Format &other) const override { return &other == &format; }

  Status checkDesign(const Design &design, const Signature &signature,
                     const DeviceInfo &target) const override {
    return require(
        format.kernelOf(design.front()).sharedBytes(signature.type) <=
            target.sharedBytesPerBlock,
        "cluster * block * rounds * vector results, and any diagonal blocks, "
        "must fit in shared memory");
  }

  Design genericDesign(const Signature &signature) const override {
    return {format.make({4, signature.width == 1 ? 1 : 4})};
  }

  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &) const override {
    return format.kernelOf(design.front()).generate(plan);
  }

  /// Every design takes every triangle and width.
  Result<Program> generateGeneric(Plan &plan,
                                  const DeviceInfo &) const override {
    return plan.tuned;
  }

  Result<std::string> apply(Device &device, const Plan &plan,
                            const ApplyFiles &files) const override;

  void addFeatures(Features &f, const Signature &signature,
                   const CsrPattern &pattern) const override {
    if (f.depth > 0 || pattern.rows != pattern.cols)
      return;
    Triangle triangle = Triangle::of(signature.dense.options);
    if (triangle.isTransposed)
      describeDependencies(transposePattern(pattern), !triangle.isUpper, f);
    else
      describeDependencies(pattern, triangle.isUpper, f);
  }

  /// It only puts the usual design first.
  double formulaTime(const Problem &problem,
                     const Design &design) const override {
    return plainTime(problem) *
           (1 + 0.1 * countDifferences(design, Design{format.usual(problem)}));
  }

  Effort effort(const Problem &problem) const override {
    return {3 + 4e-7 * problem.features.entries, 40, 6};
  }

  bool isOversized(const Problem &, const Trial &) const override {
    return false;
  }

  const LevelsFormat &format = levelsFormat();
};

} // namespace

/// Zeroes what a solve does not read, so that it need not fit in `type`.
static Status keepTriangle(CsrMatrix &matrix, const Triangle &triangle,
                           ElementType type) {
  for (int32_t row = 0; row < matrix.rows; ++row)
    for (int32_t p = matrix.rowPtr[row]; p < matrix.rowPtr[row + 1]; ++p) {
      double &value = matrix.values[p];
      int32_t column = matrix.colIdx[p];
      if (!triangle.reads(row, column))
        value = 0;
      if (column == row && type == ElementType::F32 && value != 0 &&
          float(value) == 0)
        return explainRange(Solver::badDiagonal(row, "zero"), type);
    }
  return ok();
}

Result<std::string> SolveOperator::apply(Device &device, const Plan &plan,
                                         const ApplyFiles &files) const {
  SD_ASSIGN(CsrMatrix matrix, readMatrix(files.matrix));
  DenseMatrix b{matrix.rows, std::max<int64_t>(plan.width, 1),
                operand == Operand::Vector};
  if (files.operand.empty()) {
    SD_TRY(checkMemory(32 * b.rows * b.cols, "the right-hand side"));
    b.values.assign(b.rows * b.cols, 1);
  } else {
    SD_ASSIGN(b, readDense(files.operand));
  }
  if (b.rows != matrix.rows)
    return fail("shape mismatch: the matrix has ", matrix.rows, " rows, and '",
                files.operand, "' has ", b.rows);
  SD_TRY(keepTriangle(matrix, Triangle::of(plan.dense.options), plan.type));
  SD_TRY(convertFrom(files.matrix, matrix.values, plan.type));
  SD_ASSIGN(std::string bytes, convertFrom(files.operand, b.values, plan.type));
  auto kernels = HostedSolver::generateKernels(device);
  SD_ASSIGN(auto hosted,
            HostedSolver::create(*kernels, matrix, signatureOf(plan)));
  SD_TRY(hosted->solver->adopt(plan, device.stream()));
  SD_ASSIGN(DeviceBuffer both, device.copyToDevice(bytes));
  SD_TRY(hosted->solver->solve(
      {both.address(), both.address(), b.cols, b.cols, b.cols},
      device.stream()));
  SD_TRY(device.copyToHost(bytes.data(), both));
  DenseMatrix x{b.rows, b.cols, b.isVector, widenValues(bytes, plan.type)};
  // Against the files' own numbers, so that what their rounding lost counts.
  if (plan.type != ElementType::F64)
    if (auto row = findBadResidual(matrix, hosted->triangle, plan.type, b, x))
      SD_TRY(explainRange(
          fail("row ", *row, " of the solution is outside the range of f32"),
          plan.type));
  SD_TRY(writeDense(files.output, x, plan.type));
  return std::string();
}

SD_DEFINE_OPERATOR(spsv, SolveOperator(/*isWide=*/false))
SD_DEFINE_OPERATOR(spsm, SolveOperator(/*isWide=*/true))

Result<Plan> sparseditto::generatePrecompiledSolve(const PlanKey &key) {
  const LevelsFormat &format = levelsFormat();
  Plan plan = emptyPlan({"spsm", key.type, 0});
  SD_ASSIGN(
      plan.tuned,
      format.kernelOf(format.make(kSolveDesigns[key.design])).generate(plan));
  return plan;
}
