//===- AtomicRows.cpp - The launches around atomic additions --------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"
#include "sparseditto/Codegen/DenseTile.h"

using namespace sparseditto;

/// A launch with a slot for each of `count` records of `words` words in `list`.
/// A record starts with a row, which gets `sumsOf(record)`.
static Result<LaunchStep>
buildStore(const Part &part, Plan &plan, const char *name, const char *list,
           const char *count, int words,
           llvm::function_ref<Reals(const DenseTile &, const Ints &)> sumsOf) {
  const Settings &s = part.settings;
  constexpr int kBlock = 256;
  KernelBuilder k(concat(name, part.prefix), kBlock, part.signature.type,
                  part.signature.dense.algebra);
  if (s.overlap)
    k.gridRelease();
  DenseTile tile(k, part);
  Int i = k.blockId() * (kBlock / s.lanes);
  i = i + k.threadId() / s.lanes;
  Bool exists = i < k.scalar(part.name(count));
  Ints record = k.ints(part.name(list))
                    .stride(i, int64_t(4) * words)
                    .loadMany(words, Part::descriptorLoad(exists));
  part.awaitOperands(k);
  k.when(exists, [&] { tile.store(record[0], sumsOf(tile, record)); });
  SD_ASSIGN(LaunchStep launch, k.finish(plan));
  launch.gridX = ceilDivText(part.name(count), kBlock / s.lanes);
  launch.gridY = part.tiles();
  launch.overlap = s.overlap;
  return launch;
}

Result<LaunchStep> sparseditto::addAtomicRows(const Part &part, Plan &plan,
                                              Program &program) {
  program.packers.back().parameters.insert(
      {{"depth", longestSum(part.signature.type)},
       {"defer_all", part.defersAllRows()}});
  std::string sums = part.name("sums"), count = part.name("sumCount");
  program.onBind.emplace_back(SizeStep{
      sums, concat(count, " * ", part.widthLimit() * part.elementBytes())});
  program.onBind.emplace_back(ClearStep{sums});
  if (!part.signature.width)
    program.callGuards.push_back(
        concat("(", count, " > 0) * width <= ", part.widthLimit()));
  if (!part.defersAllRows()) {
    SD_ASSIGN(
        program.onCall.emplace_back(),
        buildStore(part, plan, "scale_rows_", "atomicRows", "atomicRowCount", 1,
                   [&](const DenseTile &, const Ints &record) {
                     return Reals(part.settings.vector, record[0].k->neutral());
                   }));
  }
  return buildStore(part, plan, "finish_rows_", "deferredRows",
                    "deferredRowCount", 4,
                    [](const DenseTile &tile, const Ints &record) {
                      return tile.takeSums(record[1], record[2]);
                    });
}
