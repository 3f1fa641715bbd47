//===- FeedBack.cpp - The kernel between two products ---------------------===//

#include "FeedBack.h"
#include "sparseditto/Measure/GatePieces.h"

using namespace sparseditto;

/// With a `mask` of 0 it changes nothing, which the compiler cannot know.
static void emitFeedBack(KernelBuilder &k) {
  Int xWords = k.wideScalar("xWords"), yWords = k.wideScalar("yWords");
  k.gridLoop(max(xWords, yWords), [&](Int i) {
    Int change = (k.ints("y") + i).load({.active = i < yWords});
    change = change & k.scalar("mask");
    Bool hasX = i < xWords;
    Int word = (k.ints("x") + i).load({.active = hasX});
    k.when(hasX | (change != 0),
           [&] { (k.ints("x") + i).store(word ^ change); });
  });
}

Result<Work> sparseditto::makeFeedBack(Device &device,
                                       const CsrPattern &pattern,
                                       const Signature &signature,
                                       const Operands &operands) {
  constexpr int kBlock = 256, kBlocksForEachMultiprocessor = 32;
  struct Launch {
    std::unique_ptr<LoadedKernel> kernel;
    LaunchShape shape;
    std::map<std::string, int64_t> names;
    std::vector<void *> arguments;
  };
  auto launch = std::make_shared<Launch>();
  Plan plan;
  LaunchStep step;
  SD_TRY(gate::buildKernels({{&step, "feed_back", emitFeedBack}}, kBlock,
                            ElementType::F32, device.info(), plan));
  SD_ASSIGN(launch->kernel, device.load(plan.kernels[0]));
  int64_t xWords = pattern.cols * operands.width *
                   sizeOf(signature.operandType()) / 4,
          yWords = pattern.rows * operands.width *
                   sizeOf(signature.resultType()) / 4;
  launch->names = {{"x", operands.x},
                   {"y", operands.y},
                   {"xWords", xWords},
                   {"yWords", yWords},
                   {"mask", 0}};
  for (const std::string &name : step.arguments)
    launch->arguments.push_back(&launch->names.at(name));
  launch->shape.block = kBlock;
  launch->shape.gridX = uint32_t(std::clamp<int64_t>(
      (std::max(xWords, yWords) + kBlock - 1) / kBlock, 1,
      int64_t(kBlocksForEachMultiprocessor) * device.info().multiprocessors));
  return Work([launch, &device] {
    return launch->kernel->launch(launch->shape, launch->arguments,
                                  device.stream());
  });
}
