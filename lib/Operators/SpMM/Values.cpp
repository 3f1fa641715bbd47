//===- Values.cpp - Putting a matrix's values in their places -------------===//

#include "SpMM.h"
#include "sparseditto/Codegen/Part.h"

using namespace sparseditto;

/// A kernel with one thread for each of `count` items.
static Result<LaunchStep>
buildElementwise(Plan &plan, const std::string &name, const char *count,
                 llvm::function_ref<void(KernelBuilder &, Int)> body) {
  constexpr int kBlock = 256, kItemsPerThread = 4;
  KernelBuilder k(name, kBlock, plan.type, plan.dense.algebra);
  k.gridLoop(k.scalar(count), [&](Int i) { body(k, i); });
  return finishLaunch(k, plan,
                      ceilDivText(count, int64_t(kBlock) * kItemsPerThread));
}

/// Any i32 may be a value, but of more numbers than there are entries, one is
/// not. These steps leave such a number in `hole`.
static Result<std::vector<Step>> findHole(Plan &plan, Program &program) {
  program.onBind.insert(program.onBind.begin(),
                        {AssignStep{"takenWords", "entries / 32 + 1"},
                         SizeStep{"taken", "takenWords * 4"},
                         SizeStep{"hole", "4"}});
  SD_ASSIGN(LaunchStep mark,
            buildElementwise(
                plan, "mark_values", "entries", [](KernelBuilder &k, Int i) {
                  Int value = k.ints("input")[i];
                  Int bit = k.integer(1) << value % 32;
                  Buffer<Int> word = k.ints("taken") + value / 32;
                  k.when(value / 32 < k.scalar("takenWords"), [&] {
                    // Equal values would all contend for one word.
                    k.when((word.load({Access::Coherent}) & bit) == 0,
                           [&] { word.fetchOr(bit); });
                  });
                }));
  SD_ASSIGN(LaunchStep choose,
            buildElementwise(
                plan, "choose_hole", "takenWords", [](KernelBuilder &k, Int i) {
                  Int free = k.ints("taken")[i] ^ -1;
                  Int own = narrow(i) * 32 + 31 - leadingZeros(free);
                  Buffer<Int> hole = k.ints("hole");
                  k.when((free != 0) & (own > hole.load({Access::Coherent})),
                         [&] { hole.raise(own); });
                }));
  return std::vector<Step>{ClearStep{"taken"}, ClearStep{"hole"}, mark, choose};
}

Status sparseditto::addValueSteps(Plan &plan, Program &program, bool narrows) {
  ElementType rounded = plan.dense.valueType(plan.type),
              stored = narrows ? rounded : plan.type;
  // A plan's programs share the kernels that they name alike.
  std::string suffix = stored == plan.type ? "" : concat("_", nameOf(stored));
  auto store = [&](Int place, Real value) {
    (place.k->reals("values").asReals(stored) + place)
        .store(convert(value, stored));
  };
  SD_ASSIGN(
      LaunchStep fillHoles,
      buildElementwise(plan, "fill_holes" + suffix, "valueCount",
                       [&](KernelBuilder &k, Int i) { store(i, k.hole()); }));
  SD_ASSIGN(
      LaunchStep scatter,
      buildElementwise(plan, "set_values" + suffix, "entries",
                       [&](KernelBuilder &k, Int i) {
                         Int place = k.ints("destination")[i];
                         Real value = convert(k.reals("input")[i], rounded);
                         store(place, k.withoutHole(convert(value, plan.type)));
                       }));
  std::vector<Step> onValues;
  if (plan.dense.algebra.numbers == Numbers::I32) {
    SD_ASSIGN(onValues, findHole(plan, program));
    onValues.emplace_back(fillHoles);
  } else {
    program.onBind.insert(program.onBind.begin(), fillHoles);
  }
  onValues.emplace_back(scatter);
  program.onBind.insert(
      program.onBind.begin(),
      SizeStep{"values", concat("valueCount * ", sizeOf(stored))});
  program.onValues.insert(program.onValues.begin(), onValues.begin(),
                          onValues.end());
  return ok();
}
