//===- Startup.cpp - sd-run bench --startup -------------------------------===//

#include "Ratios.h"
#include "sparseditto/Study/Tasks.h"
#include "sparseditto/Study/Tsv.h"

#include "sparseditto/Emulator/Emulator.h"
#include "sparseditto/Measure/Cusparse.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Printable.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;

namespace {

struct StartupRow {
  void visitColumns(auto visit) {
    visit("matrix", matrix, -1);
    visit("op", op, -1);
    visit("calls", calls, -1);
    visit("cusparse_us", times.cusparseUs, 1);
    visit("ours_us", times.oursUs, 1);
    visit("step", times.step, 0);
    visit("bytes", times.bytes, 0);
    visit("csr_bytes", times.csrBytes, 0);
    visit("cusparse", times.cusparse, -1);
    visit("cusparse_version", version, -1);
    visit("dtype", dtype, -1);
    visit("device", device, -1);
    visit("pack_us", times.packUs, 1);
    visit("default_us", times.defaultUs, 2);
  }

  std::string matrix, op, dtype, device, version;
  double calls = 0;
  Startup times;
  bool isDense = true;
};

} // namespace

static void printStartup(llvm::ArrayRef<StartupRow> rows) {
  std::map<std::pair<std::string, double>, std::vector<double>> groups;
  for (const StartupRow &row : rows)
    if (double ratio = row.times.cusparseUs / row.times.oursUs; ratio > 0)
      groups[{row.isDense ? "dense operands" : row.op, row.calls}].push_back(
          ratio);
  for (const auto &[group, ratios] : groups)
    summaryStream() << llvm::formatv(
        "{0,7:F0} calls, {1}: {2:F2} times cuSPARSE's speed over {3} tasks, "
        "and {4:F2} at least\n",
        group.second, group.first, geometricMean(ratios), ratios.size(),
        std::ranges::min(ratios));
  std::vector<double> packings;
  for (const StartupRow &row : rows)
    if (double calls = row.times.packUs / row.times.defaultUs;
        !std::isnan(calls))
      packings.push_back(calls);
  std::ranges::sort(packings);
  if (!packings.empty())
    summaryStream() << llvm::formatv(
        "packing takes a median of {0:F1} default SpMVs over {1} matrices\n",
        packings[packings.size() / 2], packings.size());
}

static Status measureFile(const StartupRequest &request,
                          llvm::ArrayRef<SuiteTask> tasks, Device &device,
                          PrecompiledKernels &kernels, const Vendor *vendor,
                          std::vector<StartupRow> &rows) {
  SD_ASSIGN(TaskOperands operands, TaskOperands::read(tasks[0].file.path));
  for (const auto &[file, task] : tasks) {
    auto harness =
        operatorOf(task).makeHarness(device, operands.patternsOf(task));
    bool isDense = operatorOf(task).operand != Operand::Sparse;
    for (int64_t calls : isDense ? request.calls : std::vector<int64_t>{1}) {
      Result<Startup> times =
          harness->measureStartup(kernels, vendor, task, calls);
      if (!times)
        return fail(printable(file.name), " ", taskName(task), ": ",
                    times.message());
      rows.push_back({file.name, taskName(task), task.form(),
                      device.info().name,
                      vendor ? vendor->version().value_or("-") : "-",
                      double(calls), *times, isDense});
    }
  }
  sayProgress(printable(tasks[0].file.name));
  return ok();
}

Status sparseditto::runStartup(const StartupRequest &request) {
  SD_ASSIGN(std::vector<MatrixFile> files, findMatrices(request.set));
  SD_TRY(checkWritable(request.resultFile));
  SD_ASSIGN(auto device, openDevice(request.set.device));
  noteMissingGpu(request.set.device, device->info());
  std::unique_ptr<Vendor> vendor;
  if (device->info().emulated) {
    sayProgress("on the emulator kernels are checked, but nothing is measured");
  } else {
    SD_ASSIGN(vendor, Vendor::open(*device));
  }
  SD_ASSIGN(auto kernels,
            PrecompiledKernels::beside(*device, precompiledPlans()));
  std::vector<StartupRow> rows;
  std::vector<Status> outcomes;
  for (const std::vector<SuiteTask> &tasks :
       request.sample ? drawTasks(request.set, files, request.sample)
                      : listTasks(request.set, files)) {
    outcomes.push_back(
        measureFile(request, tasks, *device, *kernels, vendor.get(), rows));
    // So that a run which is cut short leaves what it has measured.
    if (!rows.empty() && !isStream(request.resultFile))
      SD_TRY(writeFile(request.resultFile, {printRows(rows)}));
  }
  if (isStream(request.resultFile))
    SD_TRY(writeFile(request.resultFile, {printRows(rows)}));
  printStartup(rows);
  return joinFailures(outcomes);
}
