//===- Estimates.cpp - Guesses about a product kernel ---------------------===//
//
// Stored weights rely on these staying as they are.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Codegen/DenseOperandFormat.h"

using namespace sparseditto;

int sparseditto::registersOf(const Workload &w, const Settings &s) {
  if (std::optional<int> own = denseFormatOf(s).ownRegisters(w, s))
    return *own;
  int words = int(w.elementBytes) / 4, cells = s.unroll * s.run * s.streams;
  int held = s.split == Split::Entries ? s.cut : cells * (s.prefetch ? 2 : 1);
  int sums =
      s.streams * s.blockRows * s.vector * denseFormatOf(s).sumsPerElement();
  int gathered = std::max(1, s.vector * int(w.gatheredBytes) / 4);
  return 12 + held * (1 + words * s.blockRows * s.blockCols) + words * sums +
         cells * s.blockCols * gathered;
}

int sparseditto::fittingOccupancy(const Workload &w, const Design &design) {
  int registers = 0;
  for (const Settings &part : design)
    registers = std::max(registers, registersOf(w, part));
  // The guess is high by about 8, since not all gathers need be live at once.
  for (int threads : {2048, 1536, 1024})
    if (registers <= 65536 / threads / 8 * 8 + 8)
      return std::min(32, threads / design.front().block);
  return 0;
}

double sparseditto::indexBytes(const Workload &w, const Settings &s) {
  switch (s.index) {
  case IndexCode::I32:
    return 4;
  case IndexCode::I16:
    return 2;
  case IndexCode::Delta16:
    return 2 + 4 * (1 - w.f.near16);
  case IndexCode::Delta8:
    return 1 + 4 * (1 - w.f.near8);
  case IndexCode::Diagonal:
    return 0;
  case IndexCode::Gap8:
    return 1;
  }
  llvm_unreachable("unknown index code");
}

double sparseditto::entriesPerCell(const Workload &w, const Settings &s) {
  return s.blockCols > 1 ? s.blockRows * s.blockCols * w.blockFill(s.blockCols)
                         : w.windowReuse(s.blockRows);
}
