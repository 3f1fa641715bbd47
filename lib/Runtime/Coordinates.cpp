//===- Coordinates.cpp - Reducing over a list of entries ------------------===//

#include "sparseditto/Runtime/Coordinates.h"

#include "Packers/Packer.h"

#include <algorithm>

using namespace sparseditto;

namespace {

class Launcher {
public:
  static Result<Launcher> create(const CoordinateReduction &r,
                                 PrecompiledKernels &kernels, Stream stream) {
    DeviceAddress bits = r.width / r.heads * sizeOf(r.type) | r.b | r.c |
                         r.cGradient | r.bGradient |
                         (r.isExtreme() ? r.counts : 0);
    CoordinateDesign design{bits % 16 == 0, r.isExtreme()};
    SD_ASSIGN(LoadedPlan *const loaded,
              kernels.find({Role::ReduceCoordinates, r.type, design.number()}));
    using Kind = CoordinateReduction::Kind;
    Instance::Inputs names = {{"rows", r.rows},
                              {"cols", r.cols},
                              {"entries", r.entries},
                              {"heads", r.heads},
                              {"width", r.width},
                              {"indexBytes", r.indexBytes},
                              {"rowIdx", r.rowIdx},
                              {"colIdx", r.colIdx},
                              {"values", r.values},
                              {"hasValues", r.values != 0},
                              {"isMean", r.kind == Kind::Mean},
                              {"isMin", r.kind == Kind::Min},
                              {"b", r.b},
                              {"c", r.c},
                              {"counts", r.counts},
                              {"cGradient", r.cGradient},
                              {"bGradient", r.bGradient},
                              {"valuesGradient", r.valuesGradient}};
    return Launcher(r, {*loaded, stream, std::move(names)},
                    design.vector(r.type));
  }

  /// A team gets enough lanes for so many columns, up to a warp.
  Status runTeams(std::string_view kernel, int64_t columns) {
    int bits = std::bit_width(
        uint64_t(std::clamp<int64_t>(columns / vector, 1, 32) - 1));
    calls.names["laneBits"] = bits;
    return calls.run(kernel, ceilDiv(r.entries, kTeamEntries) << bits);
  }
  /// Of an array with `width` columns.
  Status fillRows(DeviceAddress start, int64_t rows, uint32_t word) {
    return calls.loaded.device.fill(
        start, word, rows * r.width * sizeOf(r.type) / 4, calls.stream);
  }

  const CoordinateReduction &r;
  KernelCalls calls;
  const int vector;

private:
  Launcher(const CoordinateReduction &r, KernelCalls calls, int vector)
      : r(r), calls(std::move(calls)), vector(vector) {}
};

} // namespace

Status CoordinateReduction::reduce(PrecompiledKernels &kernels,
                                   Stream stream) const {
  SD_ASSIGN(Launcher launcher, Launcher::create(*this, kernels, stream));
  SD_TRY(launcher.fillRows(c, rows, isExtreme() ? kNoTerm : 0));
  if (isExtreme()) {
    SD_TRY(launcher.runTeams("raise_keys", width));
    return launcher.calls.run("decode_keys", rows * width / launcher.vector);
  }
  if (kind == Kind::Mean) {
    SD_TRY(kernels.device.fill(counts, 0, rows, stream));
    SD_TRY(launcher.runTeams("count_entries", 1));
  }
  return launcher.runTeams("add_terms", width);
}

Status CoordinateReduction::derive(PrecompiledKernels &kernels,
                                   Stream stream) const {
  SD_ASSIGN(Launcher launcher, Launcher::create(*this, kernels, stream));
  if (isExtreme())
    SD_TRY(launcher.runTeams("count_ties", width));
  if (bGradient) {
    SD_TRY(launcher.fillRows(bGradient, cols, 0));
    SD_TRY(launcher.runTeams("derive_operand", width));
  }
  return valuesGradient ? launcher.runTeams("derive_values", width / heads)
                        : ok();
}

Status CoordinateReduction::locate(PrecompiledKernels &kernels, bool adds,
                                   Stream stream) const {
  SD_ASSIGN(Launcher launcher, Launcher::create(*this, kernels, stream));
  SD_TRY(kernels.device.fill(counts, ~0U, rows * width, stream));
  launcher.calls.names["adds"] = adds;
  return launcher.runTeams("find_positions", width);
}
