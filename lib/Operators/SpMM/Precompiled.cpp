//===- Precompiled.cpp - The plans of a matrix that has none --------------===//

#include "SpMM.h"
#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Codegen/GivenIndices.h"
#include "sparseditto/Codegen/SpanCuts.h"
#include "sparseditto/Runtime/DevicePacking.h"
#include "sparseditto/Runtime/Portfolio.h"

using namespace sparseditto;

/// The thresholds come from measurements on an H100.
Design sparseditto::spansDesign(int lanes, int vector) {
  bool isVector = lanes * vector == 1;
  return {{.layout = "spans",
           .split = Split::Entries,
           .block = isVector     ? 64
                    : lanes < 16 ? 128
                                 : 256,
           .lanes = lanes,
           .vector = vector,
           .unroll = isVector ? 8 : 4,
           .cache = isVector ? CachePolicy::Bypass : CachePolicy::Normal}};
}

/// It has no packer, and no steps that fill the values.
static Result<Plan> generateProduct(ElementType type, const Tiling &tiling,
                                    const Design &design,
                                    const DeviceInfo &target,
                                    int semiring = 0) {
  bool isVector = tiling.tile() == 1;
  Signature signature =
      Signature::of(isVector ? "spmv" : "spmm", type, isVector);
  signature.dense.algebra = {kBuiltInSemirings[semiring]};
  SD_TRY(checkDesign(design, signature, target));
  Plan plan = emptyPlan(signature);
  plan.config = printDesign(design);
  SD_TRY(addProduct(plan, plan.tuned, "product", design, signature, target,
                    tiling.multiple));
  plan.tuned.packers.clear();
  std::erase_if(plan.kernels,
                [](const Kernel &kernel) { return kernel.name != "product"; });
  return plan;
}

static Result<Plan> generateSpans(ElementType type, const Tiling &tiling,
                                  const DeviceInfo &target, int semiring = 0) {
  Design design = spansDesign(tiling.lanes, tiling.vector);
  // It reads the caller's values only after its wait.
  design[0].overlap = target.sm >= 90;
  return generateProduct(type, tiling, design, target, semiring);
}

/// Does the bind steps of a product on the caller's arrays and stream.
static Result<Plan> generatePreparer(ElementType type,
                                     const DeviceInfo &target) {
  // The records and the strip of the widest tile serve all others.
  Tiling tiling = std::ranges::max(spanDesigns(type), {}, &Tiling::tile);
  SD_ASSIGN(Plan product, generateSpans(type, tiling, target));
  Plan plan = emptyPlan(signatureOf(product));
  Program &program = plan.tuned;
  std::string ownBytes;
  for (const Step &step : product.tuned.onBind) {
    if (const auto *size = std::get_if<SizeStep>(&step);
        size && size->buffer == "p0.workspace")
      ownBytes = size->bytes;
    if (std::holds_alternative<AssignStep>(step))
      program.onCount.push_back(step);
  }
  // Any narrow copies of the indices follow the format's own workspace.
  program.onCount.insert(
      program.onCount.end(),
      {AssignStep{"rowPtrAt", ownBytes},
       AssignStep{"colIdxAt", "rowPtrAt + hasWideRowPtr * (rows + 1) * 4"},
       AssignStep{"workspaceBytes", "colIdxAt + hasWideColIdx * entries * 4"}});
  program.onCall = {AssignStep{"p0.workspace", "workspace"},
                    AssignStep{"p0.pieces", "0"},
                    AssignStep{"p0.valueBase", "0"}};
  SD_TRY(addNarrowing(plan, program, "p0.rowPtr", "RowPtr", "rows + 1",
                      "workspace + rowPtrAt"));
  SD_TRY(addNarrowing(plan, program, "p0.colIdx", "ColIdx", "entries",
                      "workspace + colIdxAt"));
  Part part{spansDesign(tiling.lanes, tiling.vector)[0], signatureOf(plan),
            "p0"};
  SD_TRY(addIndexCheck(
      plan, program,
      {[&](KernelBuilder &k) {
         if (target.sm >= 90)
           k.gridRelease();
         spans::emitCuts(k, part);
       },
       "p0.spans + 1",
       [&](KernelBuilder &k) { spans::emitEmptyCuts(k, part); }}));
  return plan;
}

static Result<Plan> generateSlices(ElementType type, const SliceDesign &own,
                                   const DeviceInfo &target) {
  bool isVector = own.tile() == 1;
  // The runtime chooses the cut and the sort. The kernel depends only on
  // whether there is one.
  Settings s{.layout = "sell",
             .index = IndexCode(own.index),
             .sort = !own.hasImplicitRows,
             .blockRows = own.blockRows,
             .run = own.run,
             .cut = own.run,
             .streams = own.streams,
             .block = kSliceWarps * kWarpSize,
             .lanes = own.lanes,
             .vector = own.vector,
             .unroll = own.unroll,
             .occupancy = own.occupancy,
             .cache =
                 own.isStreamed ? CachePolicy::Stream : CachePolicy::Normal,
             .keep = own.isStreamed,
             .streamResult = !isVector,
             .lookahead = !isVector,
             .overlap = target.sm >= 90};
  SD_ASSIGN(Plan plan, generateProduct(type, own, {s}, target));
  int64_t bytes = sizeOf(plan.type);
  std::string sums =
      "p0.partialCount * (" + ceilDivText("widest", own.tile()) + ")";
  plan.tuned.onBind = {
      AssignStep{kStripName, "1024"},
      SizeStep{"values", concat("valueCount * ", bytes)},
      SizeStep{"p0.partials",
               concat(sums, " * ", bytes * own.tile() * own.blockRows)},
      SizeStep{"p0.arrivals", sums + " * 4"}, ClearStep{"p0.arrivals"}};
  return plan;
}

Result<Plan> sparseditto::generatePrecompiledSpMM(const PlanKey &key,
                                                  const DeviceInfo &target) {
  if (key.role == Role::Prepare)
    return generatePreparer(key.type, target);
  if (key.role == Role::MultiplySlices)
    return generateSlices(key.type, sliceDesigns(key.type)[key.design], target);
  SD_ASSIGN(Plan plan,
            generateSpans(key.type,
                          spanDesigns(key.type, key.variant)[key.design],
                          target, key.variant));
  plan.tuned.onBind.clear();
  return plan;
}
