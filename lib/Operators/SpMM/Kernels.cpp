//===- Kernels.cpp - The program of an SpMV or SpMM -----------------------===//

#include "SpMM.h"
#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/DenseTile.h"

using namespace sparseditto;

/// The longest rows come first, so that their blocks start first.
static std::vector<Part> partsOf(const Design &design,
                                 const Signature &signature,
                                 int widthMultiple = 1) {
  std::vector<Part> parts;
  int shortest = 0;
  for (const Settings &settings : design) {
    parts.insert(parts.begin(),
                 {settings, signature, concat("p", parts.size()), shortest,
                  settings.upto ? settings.upto : INT32_MAX, widthMultiple});
    shortest = settings.upto < INT32_MAX ? settings.upto + 1 : INT32_MAX;
  }
  return parts;
}

bool SpMMOperator::takes(const Format &format) const {
  return dynamic_cast<const DenseOperandFormat *>(&format);
}

Status SpMMOperator::checkDesign(const Design &design,
                                 const Signature &signature,
                                 const DeviceInfo &target) const {
  if (signature.width == 1 && design.front().tile() > 1)
    return fail("a vector has one column, so lanes and vector must be 1");
  int64_t shared = 0;
  for (const Part &part : partsOf(design, signature)) {
    const DenseOperandFormat &format = denseFormatOf(part.settings);
    SD_TRY(format.checkPart(part));
    if (part.defersAllRows() && !signature.width)
      return fail("in ", signature.form(),
                  ", combine = atomic needs an operand of a fixed width");
    shared += format.sharedBytes(part);
  }
  int blocks = std::max(1, design.front().occupancy);
  int64_t available =
      (target.sharedBytesPerBlock + kReservedShared) / blocks - kReservedShared;
  if (shared > available)
    return fail("a block needs ", shared, " bytes of shared memory, and ",
                available, " are available");
  return ok();
}

Design SpMMOperator::genericDesign(const Signature &signature) const {
  if (!signature.width)
    return spansDesign(16, 2);
  int tile =
      int(std::bit_ceil(unsigned(std::min<int64_t>(signature.width, 128))));
  int vector = std::min(tile, 4);
  return spansDesign(tile / vector, vector);
}

static void addOperandGuards(const std::vector<Part> &parts, Program &program) {
  int access = 1;
  for (const Part &part : parts)
    access = std::max(access, part.accessWidth());
  std::vector<std::string> &guards = program.callGuards;
  const Part &first = parts.front();
  if (int64_t width = first.signature.width)
    guards.push_back(concat("width == ", width));
  else if (access > 1)
    guards.push_back(concat("width % ", access, " == 0"));
  if (access == 1)
    return;
  int ofResult = std::min(access, 16 / first.resultBytes());
  addAlignmentGuards(program, "x", access, first.operandBytes());
  addAlignmentGuards(program, "y", ofResult, first.resultBytes());
  if (first.signature.dense.epilogue)
    guards.push_back(concat("hasColumnBias * bias % ",
                            ofResult * first.resultBytes(), " == 0"));
}

/// Gives each part its range of blocks.
static void emitParts(KernelBuilder &k, llvm::ArrayRef<Part> parts,
                      llvm::ArrayRef<PartLaunch> launches, Int block) {
  const Part &part = parts.front();
  if (parts.size() == 1)
    return denseFormatOf(part.settings).emit(k, part, block);
  const PartLaunch &launch = launches.front();
  Int count = (k.scalar(launch.items) + (launch.itemsPerBlock - 1)) /
              launch.itemsPerBlock;
  k.when(
      block < count, [&] { denseFormatOf(part.settings).emit(k, part, block); },
      [&] {
        emitParts(k, parts.drop_front(), launches.drop_front(), block - count);
      });
}

Status sparseditto::addProduct(Plan &plan, Program &program,
                               const char *kernelName, const Design &design,
                               const Signature &signature,
                               const DeviceInfo &target, int widthMultiple) {
  std::vector<Part> parts = partsOf(design, signature, widthMultiple);
  addOperandGuards(parts, program);
  std::vector<PartLaunch> launches;
  std::vector<Step> finishing;
  for (const Part &part : parts) {
    const DenseOperandFormat &format = denseFormatOf(part.settings);
    launches.push_back(format.prepare(part, target, program));
    SD_TRY(format.addBindSteps(part, plan, program));
    SD_TRY(format.addLaterSteps(part, plan, finishing));
    if (part.settings.combine == Combine::Atomic) {
      SD_ASSIGN(finishing.emplace_back(), addAtomicRows(part, plan, program));
    }
  }
  const Algebra &algebra = signature.dense.algebra;
  if (algebra.countsAbsent)
    program.packers.push_back({"gaps", kGapsPrefix});

  const Settings &s = design.front();
  KernelBuilder k(kernelName, s.block, signature.type, algebra);
  beginKernel(k, s);
  emitParts(k, parts, launches, k.blockId());
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.gridX = launch.sharedBytes = "0";
  for (const PartLaunch &own : launches) {
    launch.gridX +=
        " + " + ceilDivText(own.items, int64_t(own.itemsPerBlock) * s.cluster) +
        concat(" * ", s.cluster);
    launch.sharedBytes += " + " + own.sharedBytes;
  }
  launch.gridY = parts.front().tiles();
  launch.cluster = s.cluster;
  launch.overlap = s.overlap;
  program.onCall.emplace_back(launch);
  llvm::append_range(program.onCall, finishing);
  return ok();
}

static Result<Program> generateProgram(Plan &plan, const char *kernelName,
                                       const Design &design,
                                       const Signature &signature,
                                       const DeviceInfo &target) {
  Program program;
  SD_TRY(addValueSteps(plan, program,
                       denseFormatOf(design.front()).narrowsValues()));
  SD_TRY(addProduct(plan, program, kernelName, design, signature, target));
  return program;
}

Result<Program> SpMMOperator::generate(Plan &plan, const Design &design,
                                       const DeviceInfo &target) const {
  return generateProgram(plan, "product", design, signatureOf(plan), target);
}

/// It takes any width, stride and alignment too.
Result<Program> SpMMOperator::generateGeneric(Plan &plan,
                                              const DeviceInfo &target) const {
  Signature anyWidth{plan.op, plan.type, 0, 0, plan.dense};
  return generateProgram(
      plan, "generic_product",
      genericDesign(plan.width == 1 ? signatureOf(plan) : anyWidth), anyWidth,
      target);
}
