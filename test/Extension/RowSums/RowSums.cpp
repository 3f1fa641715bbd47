//===- RowSums.cpp - An operator that only the tests have -----------------===//

#include "sparseditto/Agent/Apply.h"
#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Codegen/Part.h"
#include "sparseditto/Codegen/Sums.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Runtime/Instance.h"

#include <random>

using namespace sparseditto;

namespace {

/// A plan's tuned program on a matrix, with room for the sums.
struct BoundRows {
  Status bind(Device &device, const Plan &plan, const CsrPattern &pattern,
              const std::string &bytes) {
    SD_ASSIGN(values, device.copyToDevice(bytes));
    SD_ASSIGN(sums, device.allocate(pattern.rows * sizeOf(plan.type)));
    SD_ASSIGN(auto packed, packPattern(device, pattern, plan.tuned.packers));
    SD_ASSIGN(instance, Instance::create(device, plan, plan.tuned, packed,
                                         {{"terms", values.address()},
                                          {"sums", sums.address()}}));
    return ok();
  }

  Result<std::vector<double>> download(Device &device, ElementType type) const {
    std::string bytes(sums.size(), '\0');
    SD_TRY(device.download(bytes.data(), sums.address(), sums.size(),
                           device.stream()));
    return widenValues(bytes, type);
  }

  DeviceBuffer values, sums;
  std::unique_ptr<Instance> instance;
};

class RowSumHarness final : public Harness {
public:
  RowSumHarness(Device &device, const Patterns &patterns)
      : device(device), pattern(patterns.matrix) {}

private:
  Result<Finding> enter(const Plan &plan, Trial &, Judge judge) override {
    // Small whole numbers have exact sums.
    std::vector<double> terms(pattern->entries());
    std::ranges::generate(terms, [&] { return 1 + random() % 7; });
    SD_ASSIGN(std::string bytes, convertValues(terms, plan.type));
    BoundRows bound;
    SD_TRY(bound.bind(device, plan, *pattern, bytes));
    Entrant entrant;
    entrant.draw = [&] {
      return device.fill(bound.sums.address(), ~0U, bound.sums.size() / 4,
                         device.stream());
    };
    entrant.call = [&]() -> Result<Finding> {
      SD_TRY(bound.instance->call(device.stream()));
      return Finding();
    };
    entrant.check = [&]() -> Result<Finding> {
      SD_ASSIGN(std::vector<double> sums, bound.download(device, plan.type));
      for (int32_t row = 0; row < pattern->rows; ++row)
        if (sums[row] != std::reduce(terms.begin() + pattern->rowPtr[row],
                                     terms.begin() + pattern->rowPtr[row + 1]))
          return concat("row ", row, " is wrong");
      return Finding();
    };
    entrant.admit = [&]() -> Result<Finding> {
      SD_TRY(entrant.draw());
      SD_TRY(entrant.call());
      return entrant.check();
    };
    return judge(entrant);
  }

  void release() override {}

  Device &device;
  std::shared_ptr<const CsrPattern> pattern;
  std::mt19937 random{std::random_device()()};
};

struct RowFormat final : Format {
  RowFormat()
      : Format("rows", Split::Rows, {},
               "`layout = rows` is CSR, with a thread for each row.") {}

  std::vector<Strategy> strategies() const override {
    return {{"rows", [this](const Workload &, Designs &designs) {
               designs.push_back({{.layout = layout}});
             }}};
  }

  /// So that the tests have a legal design that is wrong.
  const Setting &skipsFirst =
      declare({"skips_first", Group::Schedule, Domain::flag(), false,
               "leave out each row's first entry"});
};

class RowSums final : public Operator {
public:
  RowSums()
      : Operator({.name = "rowsums"},
                 [](Device &device, const Patterns &patterns) {
                   return std::unique_ptr<Harness>(
                       std::make_unique<RowSumHarness>(device, patterns));
                 }) {
    registerFormat(format);
  }

private:
  std::string describe(const Signature &) const override {
    return "The sum of each row of A";
  }
  bool takes(const Format &other) const override { return &other == &format; }
  Design genericDesign(const Signature &) const override {
    return {{.layout = format.layout}};
  }

  Result<Program> generate(Plan &plan, const Design &design,
                           const DeviceInfo &) const override {
    const Settings &s = design.front();
    KernelBuilder k(concat("row_sums", plan.kernels.size()), s.block,
                    plan.type);
    k.gridLoop(k.scalar("rows"), [&](Int row) {
      LongSums sums(k, 1);
      Int begin = k.ints("a.rowPtr")[row] + format.skipsFirst.get(s);
      k.loop(begin, k.ints("a.rowPtr")[row + 1], 1, [&](Int p) {
        sums.stretch.add({k.reals("terms")[p]});
        sums.fold();
      });
      Real sum = sums.finish().get()[0];
      (k.reals("sums") + row).store(sum);
    });
    SD_ASSIGN(LaunchStep launch, k.finish(plan));
    launch.gridX = ceilDivText("rows", s.block);
    return Program{.packers = {{"csr", "a"}}, .onCall = {launch}};
  }

  Result<Program> generateGeneric(Plan &plan,
                                  const DeviceInfo &target) const override {
    return generate(plan, genericDesign(signatureOf(plan)), target);
  }

  Result<std::string> apply(Device &device, const Plan &plan,
                            const ApplyFiles &files) const override {
    SD_ASSIGN(CsrMatrix matrix, readMatrix(files.matrix));
    SD_ASSIGN(std::string bytes,
              convertFrom(files.matrix, matrix.values, plan.type));
    BoundRows bound;
    SD_TRY(bound.bind(device, plan, matrix, bytes));
    SD_TRY(bound.instance->call(device.stream()));
    SD_ASSIGN(std::vector<double> sums, bound.download(device, plan.type));
    SD_TRY(writeDense(files.output, {matrix.rows, 1, true, sums}, plan.type));
    return "";
  }

  RowFormat format;
};

} // namespace

SD_DEFINE_OPERATOR(rowSums, RowSums())
