//===- PlanText.cpp - A plan as text, for people --------------------------===//

#include "sparseditto/Codegen/PlanText.h"
#include "sparseditto/Support/Printable.h"

using namespace sparseditto;

static std::string print(const LaunchStep &step) {
  return concat(
      "launch ", step.kernel, "(", llvm::join(step.arguments, ", "), ") on ",
      step.gridX, step.gridY == "1" ? "" : " by " + step.gridY, " blocks of ",
      step.block, " threads",
      step.cluster > 1 ? concat(", in clusters of ", step.cluster) : "",
      step.sharedBytes == "0"
          ? ""
          : concat(", with ", step.sharedBytes, " shared bytes"),
      step.overlap ? ", overlapping the launch before" : "");
}
static std::string print(const ClearStep &step) {
  return "clear " + step.buffer;
}
static std::string print(const ReadStep &step) {
  return concat("read ", step.scalar, " from ", step.buffer, "[", step.index,
                "], of ", step.bytes, " bytes");
}
static std::string print(const SizeStep &step) {
  return concat("size ", step.buffer, " to ", step.bytes, " bytes");
}
static std::string print(const ReceiveStep &step) {
  return "receive " + llvm::join(step.scalars, ", ");
}
static std::string print(const GuardStep &step) {
  return "guard " + step.condition;
}
static std::string print(const AssignStep &step) {
  return concat("assign ", step.scalar, " = ", step.value);
}
static std::string print(const PackerCall &call) {
  std::vector<std::string> parameters;
  for (const auto &[name, value] : call.parameters)
    parameters.push_back(concat(name, " = ", value));
  return concat("pack ", call.prefix, " as ", call.packer, "(",
                llvm::join(parameters, ", "), ")");
}

/// What runs on one occasion, in its order.
static std::string printPart(const char *when,
                             llvm::ArrayRef<PackerCall> packers,
                             llvm::ArrayRef<std::string> guards,
                             llvm::ArrayRef<Step> steps) {
  std::string text;
  auto add = [&](const auto &step) {
    text += "    " + printable(print(step)) + "\n";
  };
  llvm::for_each(packers, add);
  for (const std::string &guard : guards)
    add(GuardStep{guard});
  for (const Step &step : steps)
    std::visit(add, step);
  return text.empty() ? "" : concat("  ", when, ":\n", text);
}

static std::string printProgram(const char *name, const Program &program) {
  std::string text =
      concat("\n", name, " program\n",
             printPart("at binding", program.packers, program.bindGuards,
                       program.onBind),
             printPart("for new values", {}, {}, program.onValues));
  if (program.onCount.empty())
    return text +
           printPart("in each call", {}, program.callGuards, program.onCall);
  return text +
         printPart("in each call, to count the result's entries", {},
                   program.callGuards, program.onCount) +
         printPart("then, to write them", {}, {}, program.onCall);
}

std::string sparseditto::printSteps(const Plan &plan) {
  std::string text =
      printable(concat(plan.op, " in ", describeForm(plan.dense, plan.type),
                       plan.width > 1 ? concat(", at width ", plan.width) : "",
                       plan.deterministic ? ", deterministic" : ""));
  text += "\n";
  auto note = [&](const std::string &key, const std::string &value) {
    if (!value.empty())
      text += printable(concat("  ", key, ": ", value)) + "\n";
  };
  note("config", plan.config);
  note("only for the pattern", plan.pattern);
  for (const auto &[key, value] : plan.origin)
    note(key, value);
  if (plan.symbolic)
    text += printProgram("symbolic", *plan.symbolic);
  text += printProgram("tuned", plan.tuned);
  if (plan.generic)
    text += printProgram("generic", *plan.generic);
  return text;
}

std::string sparseditto::printCode(llvm::StringRef code) {
  return llvm::join(
             llvm::map_range(llvm::split(code.rtrim(), '\t'), printableLines),
             "\t") +
         "\n";
}

static std::string printKernels(const Plan &plan, std::string Kernel::*form,
                                const char *absence, const char *between) {
  std::vector<std::string> pieces;
  for (const Kernel &kernel : plan.kernels)
    pieces.push_back(concat("// kernel ", printable(kernel.name),
                            (kernel.*form).empty()
                                ? concat(absence, "\n")
                                : "\n" + printCode(kernel.*form)));
  return llvm::join(pieces, between);
}

std::string sparseditto::printKernelIr(const Plan &plan) {
  return printKernels(plan, &Kernel::ir, " was written in CUDA, and has no IR",
                      "\n// -----\n\n");
}

std::string sparseditto::printKernelPtx(const Plan &plan) {
  return printKernels(plan, &Kernel::ptx, " has no PTX of its own", "\n");
}
