//===- Precompiled.cpp - The plans of a product that has none -------------===//
//
// Each ends in a bin with wide sums, which takes any row. They fit into the
// shared memory of every chip.
//
//===----------------------------------------------------------------------===//

#include "Bins/Format.h"
#include "Operator.h"
#include "sparseditto/Agent/Generator.h"
#include "sparseditto/Runtime/Portfolio.h"

using namespace sparseditto;

static Settings networkBin(int team, int products) {
  return {.split = Split::Entries,
          .team = team,
          .block = 128,
          .upto = products,
          .accumulator = Accumulator::Sort,
          .table = products};
}

static Settings blockBin(Accumulator accumulator, int team, int table,
                         int window) {
  bool sorts = accumulator == Accumulator::Sort;
  return {.split = Split::Entries,
          .team = team,
          .combine = Combine::Atomic,
          .block = team,
          .unroll = sorts ? 2 : 4,
          .upto = sorts ? table : 0,
          .accumulator = accumulator,
          .table = table,
          .window = window};
}

/// The last bin of a design with dense sums.
static Settings wideDenseBin(int team, int window, int cluster) {
  Settings bin = blockBin(Accumulator::Dense, team, 0, window);
  bin.split = Split::Rows;
  bin.wideSums = true;
  bin.cluster = cluster;
  return bin;
}

static Design sparseDesignOf(SparseDesign kind, ElementType type, int sm) {
  using enum Accumulator;
  int perDouble = 8 / int(sizeOf(type));
  Settings merge = BinFormat::genericDesign().front(),
           last = blockBin(Bitmap, 512, 2048, 1 << 17),
           dense = blockBin(Dense, 256, 0, 6144);
  merge.upto = 64;
  last.wideSums = true;
  switch (kind) {
  case SparseDesign::Tiny:
    return {{.team = 256,
             .block = 256,
             .unroll = 4,
             .accumulator = Dense,
             .wideSums = true,
             .window = 1024,
             .copies = 8}};
  case SparseDesign::Narrow:
    return {networkBin(32, 256), dense, wideDenseBin(512, 6144, 1)};
  case SparseDesign::Clusters:
    dense.upto = 1 << 15;
    return {networkBin(32, 256), dense,
            wideDenseBin(512, 6144, sm >= 90 ? 8 : 1)};
  case SparseDesign::Medium:
    return {networkBin(16, 128), blockBin(Sort, 128, 1024, 0),
            blockBin(Dense, 512, 0, 10240 * perDouble),
            wideDenseBin(1024, 5120 * perDouble, 1)};
  case SparseDesign::Wide:
    return {networkBin(16, 128), networkBin(32, 256),
            blockBin(Sort, 128, 1024, 0), blockBin(Bitmap, 256, 4096, 1 << 16),
            last};
  case SparseDesign::Huge:
    return {merge,
            networkBin(16, 128),
            networkBin(32, 256),
            blockBin(Sort, 128, 1024, 0),
            blockBin(Sort, 512, 2048 * perDouble, 0),
            blockBin(Bitmap, 1024, 2048 * perDouble, 13 << 14),
            last};
  case SparseDesign::LightAndNarrow:
    return {networkBin(16, 128), blockBin(Bitmap, 256, 2048, 1 << 16), last};
  case SparseDesign::LightAndWide:
    return {merge, networkBin(32, 256), blockBin(Sort, 256, 2048, 0),
            blockBin(Bitmap, 512, 4096, 1 << 17), last};
  case SparseDesign::Masks:
    return {{.team = 32,
             .cut = 128,
             .streams = 2,
             .block = 64,
             .unroll = 2,
             .accumulator = Masks,
             .table = 384,
             .window = 4096},
            blockBin(Sort, 256, 2048, 0),
            blockBin(Bitmap, 256, 4096, 1 << 16),
            last};
  case SparseDesign::Generic:
    return BinFormat::genericDesign();
  }
  llvm_unreachable("unknown design");
}

Result<Plan> sparseditto::generatePrecompiledSpGEMM(const PlanKey &key,
                                                    const DeviceInfo &target) {
  Design design = sparseDesignOf(SparseDesign(key.design), key.type, target.sm);
  for (Settings &bin : design)
    bin.overlap = target.sm >= 90;
  return generatePlan(design, {std::string(kFullSpGEMM), key.type}, target);
}
