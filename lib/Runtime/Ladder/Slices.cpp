//===- Slices.cpp - Packing sliced ELL on the GPU -------------------------===//
//
// The buffers and scalars are those of the packer "sell", which the same kernel
// reads. Only no slice spans two groups of kRowsArrangedTogether rows, and the
// values are gathered without a map.
//
//===----------------------------------------------------------------------===//

#include "Rung.h"

#include "../Packers/Packer.h"
#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Runtime/DevicePacking.h"

#include <algorithm>
#include <bit>
#include <numeric>

using namespace sparseditto;
using namespace sparseditto::ladder;

static int64_t log2Of(int64_t power) {
  return std::countr_zero(uint64_t(power));
}

namespace {

class SlicePacker {
public:
  SlicePacker(const LoadedPlan &packer, const CsrArrays &arrays,
              const SliceChoice &choice)
      : device(packer.device), arrays(arrays), choice(choice),
        design(sliceDesigns(arrays.type)[choice.design]),
        calls{packer, device.stream()} {}
  /// Kernels may still be using the buffers, after a failure.
  ~SlicePacker() { (void)device.synchronize(device.stream()); }

  Result<std::unique_ptr<Rung>> pack(const LoadedPlan &product, int64_t width);

private:
  void describe();
  /// False if the matrix is unfit.
  Result<bool> mergeWindows();
  Status measure();
  bool isCompact() const;
  Status checkRoom(int64_t bytes);
  Status arrange();
  Status findBases();
  Status readTallies() {
    return device.download(&total, tallies.address(), sizeof(total),
                           device.stream());
  }
  Status keep(const std::string &name, int64_t bytes) {
    SD_ASSIGN(packed->buffers[name], calls.allocate(name, bytes));
    return ok();
  }

  Device &device;
  const CsrArrays &arrays;
  const SliceChoice &choice;
  const SliceDesign &design;
  KernelCalls calls;
  std::shared_ptr<PackedPattern> packed = std::make_shared<PackedPattern>();
  int64_t slots = 32 / design.lanes, cut = 0;
  /// Windows count as rows.
  int64_t height = design.blockRows, rows = ceilDiv(arrays.rows, height);
  DeviceBuffer tallies, groupSizes, windowTallies, mergedColumns;
  SliceTallies total = {};
  int64_t longSlices = 0, slices = 0, cells = 0;
};

} // namespace

void SlicePacker::describe() {
  int64_t chain = std::min(longestChain(sumTypeOf(arrays.type)), 512);
  if (isDelta(design.index))
    chain = std::min(chain, kMostFarCells / slots / design.streams);
  cut = std::clamp<int64_t>(choice.cut, design.run, chain);
  calls.names = {{"rows", rows},
                 {"height", height},
                 {"givenRows", arrays.rows},
                 {"givenRowPtr", arrays.rowPtr},
                 {"givenColIdx", arrays.colIdx},
                 {"cols", arrays.cols},
                 {"entries", arrays.entries},
                 {"rowPtr", arrays.rowPtr},
                 {"colIdx", arrays.colIdx},
                 {"slotShift", log2Of(slots)},
                 {"streamShift", log2Of(design.streams)},
                 {"runShift", log2Of(design.run)},
                 {"index", int(design.index)},
                 {"listsRows", !design.hasImplicitRows},
                 {"cut", cut},
                 {"sort", choice.sort},
                 // A row is not shared among blocks while one can take it.
                 {"patience", 2 * cut > chain ? 1 : 2},
                 {"p0.windows", 0},
                 {"p0.far", 0}};
}

Result<bool> SlicePacker::mergeWindows() {
  WindowTallies found = {};
  SD_ASSIGN(windowTallies, calls.allocate("windowTallies", sizeof(found)));
  SD_TRY(device.fill(windowTallies.address(), 0, sizeof(found) / 4,
                     device.stream()));
  SD_TRY(keep("rowPtr", 4 * (rows + 1)));
  int64_t rowPtr = calls.names["rowPtr"];
  SD_TRY(calls.run("merge_windows", 32 * rows,
                   {{"windows", rows}, {"stride", 1}, {"table", rowPtr}}));
  SD_TRY(calls.run("scan_table", 1,
                   {{"tableWidth", rows}, {"totals", rowPtr + 4 * rows}}));
  SD_TRY(device.copyToHost(&found, windowTallies));
  SD_TRY(
      device.download(&found.columns, rowPtr + 4 * rows, 4, device.stream()));
  if (found.isUnfit)
    return false;
  SD_TRY(checkRoom(4 * int64_t(found.columns)));
  SD_ASSIGN(mergedColumns,
            calls.allocate("colIdx", 4 * int64_t(found.columns)));
  SD_TRY(calls.run("merge_windows", 32 * rows, {{"writes", 1}}));
  return true;
}

Status SlicePacker::measure() {
  int64_t groups = ceilDiv(rows, kRowsArrangedTogether);
  SD_ASSIGN(tallies, calls.allocate("tallies", 2 * sizeof(SliceTallies)));
  SD_ASSIGN(groupSizes, calls.allocate("table", 8 * groups));
  SD_TRY(
      device.fill(tallies.address(), 0, tallies.size() / 4, device.stream()));
  SD_TRY(calls.run("arrange_slices", rows, {{"writes", 0}}));
  SD_TRY(calls.run(
      "scan_table", 2 * calls.stepOf("scan_table").block,
      {{"tableWidth", groups},
       {"totals", tallies.address() + offsetof(SliceTallies, slices)}}));
  SD_TRY(readTallies());
  longSlices = std::accumulate(total.longSlices, std::end(total.longSlices),
                               int64_t(kSliceWarps - 1)) /
               kSliceWarps * kSliceWarps;
  slices = longSlices + total.slices;
  cells = (int64_t(total.longSteps) + total.steps) * slots * design.streams *
          design.run;
  return ok();
}

bool SlicePacker::isCompact() const {
  if (design.hasImplicitRows)
    return !longSlices && 4 * cells <= 5 * arrays.entries + 4096;
  return cells * height <=
         std::min(kMaxExtent, 3 * (arrays.entries + arrays.rows) + (1 << 16));
}

Status SlicePacker::checkRoom(int64_t bytes) {
  // Asking for the free memory takes longer than packing so much.
  constexpr int64_t kNegligibleBytes = 16 << 20;
  if (bytes <= kNegligibleBytes)
    return ok();
  SD_ASSIGN(int64_t free, device.freeBytes());
  return bytes > free / 4 ? fail("not enough memory for a layout of ", bytes,
                                 " bytes beside the program")
                          : ok();
}

Status SlicePacker::arrange() {
  packed->scalars = {{"p0.sliceCount", slices},
                     {"p0.joinCount", longSlices / kSliceWarps},
                     {"p0.partialCount", total.partials},
                     {"p0.valueBase", 0},
                     {"valueCount", cells * height}};
  for (const auto &[name, value] : packed->scalars)
    calls.names[name] = value;
  SD_TRY(keep("p0.slices", slices * sizeof(SellSlice)));
  SD_TRY(keep("p0.joins", longSlices / kSliceWarps * sizeof(SellJoin)));
  SD_TRY(
      keep("p0.rows", design.hasImplicitRows
                          ? 0
                          : 4 * (rows * height + longSlices * (height + 1))));
  return calls.run("arrange_slices", rows, {{"writes", 1}});
}

Status SlicePacker::findBases() {
  SD_TRY(keep("p0.windows", slices * sizeof(DeltaWindow)));
  SD_TRY(calls.run("find_bases", 32 * slices));
  return readTallies();
}

Result<std::unique_ptr<Rung>> SlicePacker::pack(const LoadedPlan &product,
                                                int64_t width) {
  // Then the kernels can count slices and their steps in 32 bits.
  if (arrays.rows + arrays.entries > kMaxExtent / 2)
    return nullptr;
  describe();
  if (height > 1) {
    SD_ASSIGN(bool isFit, mergeWindows());
    if (!isFit)
      return nullptr;
  }
  SD_TRY(measure());
  if (!isCompact())
    return nullptr;
  SD_TRY(checkRoom(cells * (4 + height * sizeOf(sumTypeOf(arrays.type))) +
                   4 * arrays.rows + 24 * slices));
  SD_TRY(arrange());
  if (isDelta(design.index)) {
    SD_TRY(findBases());
    if (total.farCells > arrays.entries / 4)
      return nullptr;
    SD_TRY(keep("p0.far", 4 * int64_t(total.farCells)));
  }
  SD_TRY(keep("p0.indices", cells * bytesOf(design.index)));
  SD_TRY(calls.run("write_indices", 32 * slices));

  Program program = product.plan.tuned;
  LaunchStep writeValues =
      calls.stepOf(height > 1 ? "write_window_values" : "write_values");
  writeValues.gridX = concat(ceilDiv(32 * slices, writeValues.block));
  program.onValues = {writeValues};
  Instance::Kernels kernels = product.kernels;
  kernels[writeValues.kernel] = calls.loaded.kernels.at(writeValues.kernel);
  calls.names["widest"] = width;
  auto rung = std::make_unique<Rung>();
  rung->config = concat(product.plan.config, " with cut = ", cut,
                        ", sort = ", choice.sort);
  SD_ASSIGN(rung->program,
            Instance::create(device, product.plan, program, packed, calls.names,
                             std::move(kernels), Instance::Memory::Pooled));
  return rung;
}

Result<std::unique_ptr<Rung>> ladder::packSlices(PrecompiledKernels &kernels,
                                                 const CsrArrays &arrays,
                                                 int64_t width,
                                                 const SliceChoice &choice) {
  SD_ASSIGN(LoadedPlan *const packer,
            kernels.find({Role::PackSlices, sumTypeOf(arrays.type)}));
  SD_ASSIGN(LoadedPlan *const product,
            kernels.find({Role::MultiplySlices, arrays.type, choice.design}));
  return SlicePacker(*packer, arrays, choice).pack(*product, width);
}
