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

static Design sparseDesignOf(SparseDesign kind) {
  using enum Accumulator;
  Settings merge = BinFormat::genericDesign().front(),
           wide = blockBin(Bitmap, 512, 2048, 1 << 17),
           dense = blockBin(Dense, 512, 0, 6144);
  merge.upto = 64;
  wide.wideSums = dense.wideSums = true;
  dense.split = Split::Rows;
  switch (kind) {
  case SparseDesign::ShortRows:
    return {merge, networkBin(32, 256), blockBin(Sort, 256, 2048, 0),
            blockBin(Bitmap, 512, 4096, 1 << 17), wide};
  case SparseDesign::Small:
    return {networkBin(16, 128), blockBin(Bitmap, 256, 2048, 1 << 16), wide};
  case SparseDesign::Narrow:
    return {networkBin(32, 256), blockBin(Dense, 256, 0, 6144), dense};
  case SparseDesign::Tiny:
    return {{.team = 256,
             .block = 256,
             .unroll = 4,
             .accumulator = Dense,
             .wideSums = true,
             .window = 1024,
             .copies = 8}};
  case SparseDesign::Wide:
    return {networkBin(16, 96), networkBin(32, 256),
            blockBin(Sort, 128, 1024, 0), blockBin(Bitmap, 256, 4096, 1 << 16),
            wide};
  case SparseDesign::Generic:
    return BinFormat::genericDesign();
  }
  llvm_unreachable("unknown design");
}

Result<Plan> sparseditto::generatePrecompiledSpGEMM(const PlanKey &key,
                                                    const DeviceInfo &target) {
  Design design = sparseDesignOf(SparseDesign(key.design));
  for (Settings &bin : design)
    bin.overlap = target.sm >= 90;
  return generatePlan(design, {std::string(kFullSpGEMM), key.type}, target);
}
