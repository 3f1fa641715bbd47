//===- Precompiled.cpp - Products on a caller's CSR arrays ----------------===//

#include "sparseditto/Operators/Precompiled.h"

#include "SpMM.h"
#include "sparseditto/Codegen/GivenIndices.h"
#include "sparseditto/Codegen/SpanCuts.h"

using namespace sparseditto;

/// The thresholds come from measurements on an H100.
Design sparseditto::spansDesign(int lanes, int vector) {
  return {{.layout = "spans",
           .split = Split::Entries,
           .block = lanes < 16 ? 128 : 256,
           .lanes = lanes,
           .vector = vector,
           .unroll = 4}};
}

namespace {
struct Tiling {
  OperandClass operands;
  int lanes, vector;
};
} // namespace

static std::vector<Tiling> tilingsOf(ElementType type) {
  int access = 16 / int(sizeOf(type));
  std::vector<Tiling> all = {{{1}, 1, 1}};
  for (int width : {8, 16, 32, 64})
    all.push_back({{width, access}, width / access, access});
  all.insert(all.end(), {{{INT64_MAX, access}, 32, 4},
                         {{4}, 4, 1},
                         {{16}, 8, 2},
                         {{INT64_MAX}, 32, 2}});
  return all;
}

/// Its bind steps are still in it.
static Result<Plan> generateProduct(ElementType type, const Tiling &tiling) {
  bool isVector = tiling.operands.widest == 1;
  Signature signature{isVector ? "spmv" : "spmm", type, isVector};
  Design design = spansDesign(tiling.lanes, tiling.vector);
  SD_TRY(operatorOf(signature).checkDesign(design, signature, {}));
  Plan plan = emptyPlan(signature);
  plan.config = printDesign(design);
  SD_TRY(addProduct(plan, plan.tuned, "product", design, signature, {},
                    int(tiling.operands.multiple)));
  plan.tuned.packers.clear();
  return plan;
}

/// Does the bind steps of `product` on the caller's arrays and stream.
static Result<Plan> generatePreparer(const Plan &product,
                                     const Tiling &tiling) {
  Plan plan = emptyPlan(signatureOf(product));
  Program &program = plan.tuned;
  std::string ownBytes;
  for (const Step &step : product.tuned.onBind) {
    if (const auto *size = std::get_if<SizeStep>(&step))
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
                    AssignStep{"p0.valueBase", "0"}};
  SD_TRY(addNarrowing(plan, program, "p0.rowPtr", "RowPtr", "rows + 1",
                      "workspace + rowPtrAt"));
  SD_TRY(addNarrowing(plan, program, "p0.colIdx", "ColIdx", "entries",
                      "workspace + colIdxAt"));
  Part part{spansDesign(tiling.lanes, tiling.vector)[0], signatureOf(plan),
            "p0"};
  SD_TRY(addIndexCheck(
      plan, program, [&](KernelBuilder &k) { spans::emitCuts(k, part); },
      "p0.spans + 1"));
  return plan;
}

Result<std::vector<PlanForOperands>>
sparseditto::generatePrecompiled(ElementType type) {
  std::vector<Tiling> tilings = tilingsOf(type);
  // The workspace of the widest tile has room for all others.
  const Tiling &widest = *std::ranges::max_element(
      tilings, {}, [](const Tiling &own) { return own.lanes * own.vector; });
  std::vector<PlanForOperands> set(1);
  for (const Tiling &tiling : tilings) {
    SD_ASSIGN(Plan plan, generateProduct(type, tiling));
    if (&tiling == &widest) {
      SD_ASSIGN(set[0].plan, generatePreparer(plan, tiling));
    }
    plan.tuned.onBind.clear();
    std::erase_if(plan.kernels, [](const Kernel &kernel) {
      return kernel.name != "product";
    });
    set.push_back({tiling.operands, std::move(plan)});
  }
  return set;
}
