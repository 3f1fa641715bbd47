//===- Sampling.cpp - Features of a pattern, from the GPU -----------------===//

#include "sparseditto/Runtime/Choice.h"

#include "../Packers/Packer.h"
#include "sparseditto/Runtime/Ladder.h"
#include "sparseditto/Runtime/Precompiled.h"
#include "sparseditto/Runtime/SpGEMM.h"

using namespace sparseditto;

Result<RowSample> sparseditto::sampleProduct(PrecompiledKernels &kernels,
                                             const DeviceCsr &a,
                                             const DeviceCsr &b,
                                             Stream stream) {
  RowSample sample = {};
  if (!a.rows)
    return sample;
  SD_ASSIGN(LoadedPlan *const plan,
            kernels.find({Role::SampleRows, ElementType::F32}));
  std::array<int64_t, size_t(kSamplingBlocks) * kTraitWords> words;
  SD_TRY(plan->use([&](Instance &sampler) -> Status {
    sampler.set("rows", a.rows);
    sampler.set("entries", a.entries);
    sampler.set("aRowPtr", int64_t(a.rowPtr));
    sampler.set("aColIdx", int64_t(a.colIdx));
    sampler.set("hasRight", b.rows > 0);
    sampler.set("givenRowPtr", int64_t(b.rowPtr));
    sampler.set("givenColIdx", int64_t(b.colIdx));
    SD_TRY(sampler.call(stream));
    SD_ASSIGN(DeviceAddress mailbox, sampler.lookUp("mailbox"));
    return kernels.device.receive(mailbox, words, stream);
  }));
  for (int block = 0; block < kSamplingBlocks; ++block)
    for (int trait = 0; trait < kRowTraits; ++trait) {
      int64_t word = words[block * kTraitWords + trait / kTraitsInWord];
      float own = float((word >> trait % kTraitsInWord * kTraitBits) %
                        (1 << kTraitBits)) /
                  kTraitUnit;
      sample[trait] = trait < kLongest ? sample[trait] + own / kSampledEntries
                                       : std::max(sample[trait], own);
    }
  return sample;
}

Result<PatternSample> sparseditto::samplePattern(PrecompiledKernels &kernels,
                                                 const CsrArrays &arrays,
                                                 bool withWindows,
                                                 Stream stream) {
  constexpr int64_t kSampledWindows = 1024;
  DeviceCsr own{arrays.rows, arrays.cols, arrays.entries, arrays.rowPtr,
                arrays.colIdx};
  if (!withWindows) {
    SD_ASSIGN(RowSample rows, sampleProduct(kernels, own, {}, stream));
    return PatternSample{rows};
  }
  SD_ASSIGN(LoadedPlan *const packer,
            kernels.find({Role::PackSlices, sumTypeOf(arrays.type)}));
  Device &device = kernels.device;
  KernelCalls calls{*packer,
                    stream,
                    {{"givenRows", arrays.rows},
                     {"givenRowPtr", arrays.rowPtr},
                     {"givenColIdx", arrays.colIdx},
                     {"samples", 1}}};
  std::array<WindowTallies, 2> found;
  SD_ASSIGN(DeviceBuffer tallies, device.allocatePooled(sizeof(found)));
  auto enqueue = [&]() -> Result<RowSample> {
    SD_TRY(device.fill(tallies.address(), 0, sizeof(found) / 4, stream));
    for (int64_t height : {3, 4}) {
      // An odd stride does not fall in step with blocks.
      int64_t windows = ceilDiv(arrays.rows, height),
              stride = windows / kSampledWindows | 1;
      windows = ceilDiv(windows, stride);
      SD_TRY(calls.run(
          "merge_windows", 32 * windows,
          {{"height", height},
           {"stride", stride},
           {"windows", windows},
           {"windowTallies",
            tallies.address() + (height - 3) * sizeof(WindowTallies)}}));
    }
    return sampleProduct(kernels, own, {}, stream);
  };
  // It is waited for even after a failure, which frees the tallies.
  Result<RowSample> rows = enqueue();
  SD_TRY(
      device.download(found.data(), tallies.address(), tallies.size(), stream));
  if (!rows)
    return rows.failure();
  auto reuseOf = [](const WindowTallies &counts) {
    return counts.isUnfit || !counts.columns
               ? 1
               : float(counts.entries) / float(counts.columns);
  };
  return PatternSample{*rows, reuseOf(found[0]), reuseOf(found[1])};
}
