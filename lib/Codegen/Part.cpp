//===- Part.cpp - One part's share of a kernel ----------------------------===//

#include "sparseditto/Codegen/Part.h"

#include <numeric>

using namespace sparseditto;

int Part::accessWidth() const {
  return int(std::gcd(signature.width ? signature.width : widthMultiple,
                      std::min(settings.vector, 16 / operandBytes())));
}

Access Part::matrixAccess() const {
  switch (settings.cache) {
  case CachePolicy::Normal:
    return Access::Constant;
  case CachePolicy::Bypass:
    return Access::ConstantBypass;
  case CachePolicy::Stream:
    return Access::ConstantStream;
  }
  llvm_unreachable("unknown cache policy");
}

void sparseditto::beginKernel(KernelBuilder &k, const Settings &settings) {
  if (settings.occupancy)
    k.setOccupancy(settings.occupancy);
  if (settings.overlap)
    k.gridRelease();
}

void sparseditto::addAlignmentGuards(Program &program, const char *operand,
                                     int count, int64_t bytes) {
  program.callGuards.push_back(concat(operand, " % ", count * bytes, " == 0"));
  program.callGuards.push_back(concat("ld", operand, " % ", count, " == 0"));
}
