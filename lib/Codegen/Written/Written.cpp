//===- Written.cpp - From CUDA C++ to a plan ------------------------------===//

#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Codegen/SourceFamily.h"
#include "sparseditto/Runtime/PatternHash.h"

#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Regex.h"

#include <set>

using namespace sparseditto;
using llvm::StringRef;

static constexpr size_t kLongestSource = 1 << 20;

std::string Contract::stamp(const Patterns &patterns) const {
  return hashPatterns(*patterns.matrix, patterns.rhs.get());
}

std::vector<const LaunchStep *>
sparseditto::launchesOf(const Program &program) {
  std::vector<const LaunchStep *> launches;
  for (const auto *steps :
       {&program.onBind, &program.onValues, &program.onCount, &program.onCall})
    for (const Step &step : *steps)
      if (const auto *launch = std::get_if<LaunchStep>(&step))
        launches.push_back(launch);
  return launches;
}

/// The driver reads as many arguments as a kernel has parameters, and as many
/// bytes of each, from the host's memory.
static Status checkLaunch(const LaunchStep &launch, StringRef ptx, int sm) {
  static const llvm::Regex scalar("^\\.param \\.[usbf](8|16|32|64) [^[]*$");
  size_t entry = ptx.find(concat(".entry ", launch.kernel, "("));
  if (entry == StringRef::npos)
    return fail("the source has no extern \"C\" __global__ function '",
                launch.kernel, "'");
  StringRef kernel = ptx.substr(entry).split('(').second;
  llvm::SmallVector<StringRef> parameters;
  kernel.split(')').first.trim().split(parameters, ',', -1, false);
  if (parameters.size() != launch.arguments.size())
    return fail("'", launch.kernel, "' has ", parameters.size(),
                " parameters, and the plan passes ", launch.arguments.size());
  for (StringRef parameter : parameters)
    if (!scalar.match(parameter.trim()))
      return fail("'", launch.kernel, "' may take only pointers and numbers");
  if ((launch.overlap || launch.cluster > 1) && sm < 90)
    return fail("overlap and cluster need sm_90, and the target is sm_", sm);
  if (launch.overlap &&
      !kernel.split(".entry ").first.contains("griddepcontrol.wait"))
    return fail("'", launch.kernel,
                "' is launched with overlap, but never calls waitForGrid()");
  return ok();
}

/// A longer name that holds `name` does not count.
static size_t countMentions(StringRef ptx, StringRef name) {
  auto isOfName = [](char c) {
    return llvm::isAlnum(c) || StringRef("_$%.").contains(c);
  };
  size_t count = 0;
  while (!(ptx = ptx.drop_until(isOfName)).empty()) {
    StringRef word = ptx.take_while(isOfName);
    count += word == name;
    ptx = ptx.drop_front(word.size());
  }
  return count;
}

/// All memory must be the plan's, where it is counted and can be scrubbed.
static Status checkModule(StringRef ptx) {
  if (ptx.contains(".extern .func"))
    return fail("kernels may not call printf, malloc or any other function "
                "that the source does not define");
  static const llvm::Regex variable(
      "^(\\.visible |\\.weak )?\\.global [^=[;]* ([^ =[;]+)(\\[[0-9]+\\])?");
  for (StringRef line : llvm::split(ptx, '\n')) {
    llvm::SmallVector<StringRef> match;
    if (!line.contains(".global ") || !variable.match(line, &match))
      continue;
    // The toolkit's headers leave many constants and empty objects behind.
    bool isOfHeader = match[2].starts_with("_ZN") && match[3].size() <= 3;
    if (!isOfHeader && countMentions(ptx, match[2]) > 1)
      return fail("kernels may not have __device__ variables, such as '",
                  match[2].str(), "'; use alloc or __constant__");
  }
  return ok();
}

static const char *cudaNameOf(ElementType type) {
  return type == ElementType::F32   ? "float"
         : type == ElementType::F64 ? "double"
                                    : nameOf(type);
}

static std::string preludeFor(const Signature &signature,
                              const Constants &settings) {
  std::string text = concat(
      "#include <sparseditto.cuh>\nusing sd::releaseGrid, sd::waitForGrid;\n"
      "typedef ",
      cudaNameOf(signature.type),
      " real;\n[[maybe_unused]] constexpr int WIDTH = ", signature.width,
      ";\nnamespace sd { using Operand = ", cudaNameOf(signature.operandType()),
      "; using Output = ", cudaNameOf(signature.resultType()), "; }\n");
  // #if sees only the macro, and #pragma unroll only the constant.
  for (const auto &[name, value] : settings)
    text += concat("[[maybe_unused]] constexpr int ", name, " = ", value,
                   ";\n#define ", name, " ", value, "\n");
  return text + "#line 1 \"kernels.cu\"\n";
}

/// The gate has seen no other operands.
static void addGuards(Program &program, const Contract &contract,
                      const Signature &signature) {
  for (const auto &[name, value] : contract.constants(signature))
    program.callGuards.push_back(concat(name, " == ", value));
  for (StringRef name : contract.aligned)
    program.callGuards.push_back(name.str() + " % 256 == 0");
}

/// Leaves `plan` the generated kernels that it still launches, compiled. Its
/// tuned program holds the steps of `written`.
static Status keepUsedKernels(Plan &plan, const Program &written,
                              const DeviceInfo &target) {
  std::map<std::string, int> uses;
  for (const auto &program : {{plan.tuned}, plan.generic, plan.symbolic})
    if (program)
      for (const LaunchStep *launch : launchesOf(*program))
        ++uses[launch->kernel];
  for (const LaunchStep *launch : launchesOf(written))
    --uses[launch->kernel];
  for (const LaunchStep *launch : launchesOf(written))
    if (uses[launch->kernel] || launch->kernel.starts_with("sd_"))
      return fail("the name '", launch->kernel,
                  "' is kept for a kernel of SparseDitto's own");
  std::erase_if(plan.kernels,
                [&](const Kernel &own) { return !uses[own.name]; });
  return compilePlan(plan, target.sm);
}

Result<Plan> sparseditto::replaceWithSource(Plan plan,
                                            const std::string &source,
                                            const std::string &stamp,
                                            const Contract &contract,
                                            const DeviceInfo &target,
                                            const CudaCompiler &compile) {
  if (source.size() > kLongestSource)
    return fail("the source exceeds ", kLongestSource >> 10, " KiB");
  Signature signature = signatureOf(plan);
  SD_ASSIGN(const Program written, parseScript(source, signature, contract));
  Program completed = written;
  addGuards(completed, contract, signature);
  SD_TRY(contract.complete(completed, plan));
  SD_ASSIGN(SourceFamily family, SourceFamily::of(source));
  SD_ASSIGN(CompiledCuda code,
            compile(preludeFor(signature, family.own) + source, target.sm));
  SD_TRY(checkModule(code.ptx));
  std::set<std::string> names;
  for (const LaunchStep *launch : launchesOf(written)) {
    SD_TRY(checkLaunch(*launch, code.ptx, target.sm));
    names.insert(launch->kernel);
  }
  plan.tuned = std::move(completed);
  SD_TRY(keepUsedKernels(plan, written, target));
  for (const std::string &name : names)
    plan.kernels.push_back({name, "", code.ptx, target.sm, code.binary});
  plan.config = nameSource(source);
  plan.source = source;
  // Nothing tells in which order its sums are made.
  plan.deterministic = false;
  SD_TRY(contract.bind(plan, stamp, target));
  return plan;
}

std::string sparseditto::nameSource(const std::string &source) {
  return "cuda-" +
         llvm::toHex(llvm::BLAKE3::hash<6>(llvm::arrayRefFromStringRef(source)),
                     /*LowerCase=*/true);
}
