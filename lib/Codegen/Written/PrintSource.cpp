//===- PrintSource.cpp - From a generated plan to CUDA C++ ----------------===//

#include "../Cuda/Syntax.h"
#include "sparseditto/Codegen/SourceFamily.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace sparseditto;
using llvm::StringRef;

namespace {

class ScriptPrinter {
public:
  ScriptPrinter(const Plan &plan, Constants constants)
      : plan(plan), constants(std::move(constants)) {}

  /// Makes constants of the scalars that are, and drops their steps.
  void takeConstants(Program &program);

  std::string print(const Program &program) const;
  /// A source may not reuse the name of a kernel that other programs have.
  std::string nameOf(const std::string &kernel) const;
  /// Those that every launch of `kernel` passes in the same place.
  Constants constantsOf(const std::string &kernel) const;

  /// For each kernel, whether it needs each argument.
  std::map<std::string, std::vector<bool>> needs;

private:
  std::string tidy(StringRef expression) const;
  std::string print(const PackerCall &call) const;
  std::string print(const LaunchStep &step) const;
  std::string print(const ClearStep &step) const {
    return "clear(" + step.buffer + ")";
  }
  std::string print(const ReadStep &step) const {
    return concat(step.scalar, " = read", 8 * step.bytes, "(", step.buffer,
                  ", ", tidy(step.index), ")");
  }
  std::string print(const SizeStep &step) const {
    return step.buffer + " = alloc(" + tidy(step.bytes) + ")";
  }
  std::string print(const ReceiveStep &step) const {
    return llvm::join(step.scalars, ", ") + " = receive()";
  }
  std::string print(const GuardStep &step) const {
    return "require(" + tidy(step.condition) + ")";
  }
  std::string print(const AssignStep &step) const {
    return step.scalar + " = " + tidy(step.value);
  }

  const Plan &plan;
  Constants constants;
};

} // namespace

std::string ScriptPrinter::tidy(StringRef expression) const {
  std::string text = substitute(expression, constants);
  if (Result<int64_t> value = evaluateConstant(text); value && *value >= 0)
    return concat(*value);
  static const llvm::Regex idle[] = {llvm::Regex("(^|\\()0 \\+ ()"),
                                     llvm::Regex("() [*/] 1($|[ )])"),
                                     llvm::Regex("() \\+ 0($|\\)| [-+])")};
  for (const llvm::Regex &part : idle)
    while (part.match(text))
      text = part.sub("\\1\\2", text);
  return text;
}

void ScriptPrinter::takeConstants(Program &program) {
  for (auto *steps : {&program.onBind, &program.onCount, &program.onCall})
    std::erase_if(*steps, [&](const Step &step) {
      const auto *own = std::get_if<AssignStep>(&step);
      Result<int64_t> value = own ? evaluateConstant(tidy(own->value)) : fail();
      return value && *value >= 0 &&
             constants.emplace(own->scalar, *value).second;
    });
}

std::string ScriptPrinter::nameOf(const std::string &kernel) const {
  for (const std::optional<Program> &other : {plan.generic, plan.symbolic})
    if (other &&
        std::ranges::count(launchesOf(*other), kernel, &LaunchStep::kernel))
      return "own_" + kernel;
  return kernel;
}

Constants ScriptPrinter::constantsOf(const std::string &kernel) const {
  Constants own = constants;
  const LaunchStep *first = nullptr;
  for (const LaunchStep *launch : launchesOf(plan.tuned))
    if (launch->kernel == kernel) {
      first = first ? first : launch;
      for (auto [name, usual] : llvm::zip(launch->arguments, first->arguments))
        if (name != usual) {
          own.erase(name);
          own.erase(usual);
        }
    }
  return own;
}

std::string ScriptPrinter::print(const PackerCall &call) const {
  const PackerInfo *packer = findPacker(call.packer);
  Constants usual = packer ? usualParameters(*packer, plan.type) : Constants();
  std::string text =
      concat(call.prefix.empty() ? "a" : call.prefix, " = pack(", call.packer);
  for (const auto &[name, value] : call.parameters)
    if (!usual.contains(name) || usual[name] != value)
      text += concat(", ", name, "=", value);
  return text + ")";
}

std::string ScriptPrinter::print(const LaunchStep &step) const {
  std::string grid = tidy(step.gridX), height = tidy(step.gridY),
              shared = tidy(step.sharedBytes);
  std::vector<std::string> arguments;
  for (auto [name, isNeeded] : llvm::zip(step.arguments, needs.at(step.kernel)))
    if (isNeeded)
      arguments.push_back(tidy(name));
  return concat(nameOf(step.kernel), "<<<",
                height == "1" ? grid : concat("dim3(", grid, ", ", height, ")"),
                ", ", step.block, shared == "0" ? "" : ", " + shared, ">>>(",
                arguments.size() > 4 ? "\n      " : "",
                llvm::join(arguments, ", "), ")",
                step.cluster > 1 ? concat(" cluster=", step.cluster) : "",
                step.overlap ? " overlap" : "");
}

std::string ScriptPrinter::print(const Program &program) const {
  std::string text = "/* plan\nany pattern\n";
  for (auto [name, steps] : {std::pair("bind", &program.onBind),
                             {"values", &program.onValues},
                             {"count", &program.onCount},
                             {"call", &program.onCall}}) {
    std::vector<std::string> lines;
    if (steps == &program.onBind) {
      for (const PackerCall &call : program.packers)
        lines.push_back(print(call));
      for (const std::string &guard : program.bindGuards)
        lines.push_back(print(GuardStep{guard}));
    }
    for (const Step &step : *steps)
      lines.push_back(
          std::visit([&](const auto &own) { return print(own); }, step));
    if (!lines.empty())
      text += concat(name, ":\n  ", llvm::join(lines, "\n  "), "\n");
  }
  return text + "*/\n";
}

/// The tuned program without the steps that every written one gets anyway.
static Result<Program> ownSteps(const Plan &plan, const Contract *contract) {
  Program program = plan.tuned, usual{program.packers};
  Plan scratch = emptyPlan(signatureOf(plan));
  if (contract)
    SD_TRY(contract->complete(usual, scratch));
  for (auto steps : {&Program::onBind, &Program::onValues})
    for (const Step &step : usual.*steps)
      std::erase(program.*steps, step);
  return program;
}

Result<std::string> sparseditto::printSource(const Plan &plan,
                                             const Contract *contract, int sm) {
  if (!plan.source.empty())
    return plan.source;
  if (plan.tuned.onCall.empty())
    return fail("the plan has no kernels");
  SD_ASSIGN(Program program, ownSteps(plan, contract));
  ScriptPrinter script(plan, contract ? contract->constants(signatureOf(plan))
                                      : Constants());
  script.takeConstants(program);
  std::string text = "#include <sparseditto.cuh>\nusing namespace sd;\n";
  for (const LaunchStep *launch : launchesOf(program)) {
    if (script.needs.contains(launch->kernel))
      continue;
    auto kernel =
        std::ranges::find(plan.kernels, launch->kernel, &Kernel::name);
    if (kernel == plan.kernels.end())
      return fail("the plan has no kernel '", launch->kernel, "'");
    SD_ASSIGN(auto function,
              syntax::readKernel(*kernel, launch->arguments,
                                 script.constantsOf(launch->kernel), sm));
    syntax::condense(*function);
    syntax::reroll(*function);
    syntax::simplify(*function);
    script.needs[launch->kernel].assign(function->parameters.begin(),
                                        function->parameters.end());
    text += "\n" + syntax::print(*function, script.nameOf(launch->kernel));
  }
  return script.print(program) + text;
}
