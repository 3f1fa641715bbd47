//===- Precompiled.cpp - All that the runtime embeds ----------------------===//

#include "sparseditto/Operators/Precompiled.h"

#include "Attention/Attention.h"
#include "SDDMM/SDDMM.h"
#include "Solve/Solve.h"
#include "SpGEMM/Operator.h"
#include "SpMM/SpMM.h"
#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Codegen/CoordinateKernels.h"
#include "sparseditto/Codegen/DevicePacking.h"
#include "sparseditto/Runtime/Portfolio.h"

using namespace sparseditto;

Result<Plan> sparseditto::generatePrecompiled(const PlanKey &key, int sm) {
  // A later chip runs the same code, and may have less shared memory.
  int64_t kibibytes =
      std::ranges::min(kChips, {}, &Chip::sharedKibibytes).sharedKibibytes;
  DeviceInfo target{.sm = sm ? sm : DeviceInfo().sm,
                    .sharedBytesPerBlock = kibibytes << 10};
  Plan plan = emptyPlan({"spmm", key.type, 0});
  switch (key.role) {
  case Role::Transpose:
    SD_TRY(addTransposing(plan));
    return plan;
  case Role::SampleRows:
    SD_TRY(addRowSampling(plan));
    return plan;
  case Role::PackSlices:
    SD_TRY(addWindowMerging(plan));
    SD_TRY(addSliceArranging(plan));
    SD_TRY(addSliceFilling(plan));
    return plan;
  case Role::ReduceCoordinates:
    SD_TRY(addCoordinateKernels(plan, CoordinateDesign::ofNumber(key.design)));
    return plan;
  case Role::MultiplyDots:
    return generatePrecompiledSDDMM(key);
  case Role::Attend:
    return generatePrecompiledAttention(key);
  case Role::FindLevels:
    SD_TRY(addLevelKernels(plan));
    return plan;
  case Role::Solve:
    return generatePrecompiledSolve(key);
  case Role::MultiplySparse:
    return generatePrecompiledSpGEMM(key, target);
  default:
    return generatePrecompiledSpMM(key, target);
  }
}

std::vector<PlanKey> sparseditto::precompiledKeys() {
  std::vector<PlanKey> keys;
  for (ElementType type : {ElementType::F32, ElementType::F64, ElementType::F16,
                           ElementType::BF16}) {
    size_t ofValues = !isHalf(type);
    for (auto [role, designs] :
         {std::pair(Role::Prepare, ofValues),
          {Role::MultiplySpans, spanDesigns(type).size()},
          {Role::Transpose, ofValues},
          {Role::MultiplySparse, ofValues * sparseDesigns().size()},
          {Role::SampleRows, type == ElementType::F32},
          {Role::MultiplyDots, dotDesigns(type).size()},
          {Role::ReduceCoordinates, ofValues * CoordinateDesign::kCount},
          {Role::FindLevels, ofValues},
          {Role::Solve, ofValues * std::size(kSolveDesigns)},
          {Role::PackSlices, ofValues},
          {Role::MultiplySlices, sliceDesigns(type).size()}})
      for (size_t design = 0; design < designs; ++design)
        keys.push_back({role, type, int(design)});
    for (int score = 0; score < std::ssize(kBuiltInScores); ++score)
      for (int design = 0; design < std::ssize(attentionDesigns(type));
           ++design)
        keys.push_back({Role::Attend, type, design, score});
    for (size_t ring = 1; ring < ofValues * std::size(kBuiltInSemirings);
         ++ring)
      for (size_t design = 0; design < spanDesigns(type, int(ring)).size();
           ++design)
        keys.push_back({Role::MultiplySpans, type, int(design), int(ring)});
  }
  return keys;
}
