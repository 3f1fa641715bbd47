//===- Clocks.cpp - sd-run clocks -----------------------------------------===//

#include "sparseditto/Study/Tasks.h"

#include "sparseditto/Measure/ClockModel.h"
#include "sparseditto/Support/Printable.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace sparseditto;
using llvm::formatv;

/// The times of the plan's design, for each matrix, GPU and memory clock. The
/// model knows only the SM clock, so all else must be equal.
static Result<std::map<std::string, std::vector<ClockSample>>>
findSamples(const ClocksRequest &request) {
  SD_ASSIGN(Plan plan, readPlan(request.planFile));
  if (!plan.source.empty())
    return fail("'", request.planFile,
                "' has a written kernel, and those have no records");
  SD_ASSIGN(Design design, parseDesign(plan.config));
  std::map<std::string, std::vector<ClockSample>> samples;
  for (const std::string &file : request.recordFiles) {
    SD_ASSIGN(std::vector<TuningRecord> records, readRecords(file));
    for (const TuningRecord &record : records) {
      const Signature &task = record.problem.signature;
      const Features &f = record.problem.features;
      if (task.op != plan.op || task.type != plan.type ||
          task.dense != plan.dense || (plan.width && task.width != plan.width))
        continue;
      for (auto [time, clocks] : llvm::zip(record.times, record.clocks))
        if (time.first == design && clocks.smMhz && !clocks.moved)
          samples[formatv("{0}, {1:F0} x {2:F0} with {3:F0} entries and {4:F0} "
                          "multiplications, on {5} with its memory at {6} MHz",
                          taskName(task), f.rows, f.cols, f.entries, f.products,
                          record.problem.target.name, clocks.memoryMhz)]
              .push_back({double(clocks.smMhz), time.second});
    }
  }
  if (samples.empty())
    return fail("no record has a time of this plan's design with its clocks");
  return samples;
}

static void printFit(const ClockModel &model, const ClocksRequest &request) {
  llvm::raw_ostream &out = llvm::outs();
  auto caution = [&](double mhz) {
    return mhz < model.lowestMhz || mhz > model.highestMhz
               ? ", beyond the measured clocks"
               : "";
  };
  out << llvm::format("  t = %.5g f^(-%.3f) + %.4g, for us and MHz, fitted "
                      "from %.0f to %.0f MHz with an error of %.1f%%\n",
                      model.a, model.b, model.c, model.lowestMhz,
                      model.highestMhz, 100 * model.error);
  for (double mhz : request.clocks)
    out << formatv("  at {0:F0} MHz: {1:F2} us, predicted{2}\n", mhz,
                   model.usAt(mhz), caution(mhz));
  if (!request.deadlineUs)
    return;
  out << formatv("  for {0:F2} us: ", *request.deadlineUs);
  std::optional<double> mhz = model.lowestClockFor(*request.deadlineUs);
  if (!mhz)
    out << "no clock is enough, predicted\n";
  else if (*mhz < model.lowestMhz / 2)
    out << formatv("every measured clock is enough, down to {0:F0} MHz\n",
                   model.lowestMhz);
  else
    out << formatv("at least {0:F0} MHz, predicted{1}\n", std::ceil(*mhz),
                   caution(*mhz));
}

Status sparseditto::runClocks(const ClocksRequest &request) {
  SD_ASSIGN(auto samples, findSamples(request));
  bool hasFit = false;
  for (const auto &[title, own] : samples) {
    llvm::outs() << printable(title) << ": " << own.size() << " times\n";
    Result<ClockModel> model = ClockModel::fit(own);
    hasFit |= bool(model);
    if (model)
      printFit(*model, request);
    else
      llvm::outs() << "  no prediction: " << model.message() << "\n";
  }
  if (!hasFit)
    return fail("there are too few distinct clocks to predict anything");
  llvm::outs()
      << "This way of fitting has been tested on synthetic records only.\n";
  return ok();
}
