//===- Choice.h - The model that picks a precompiled design -----*- C++ -*-===//
//
// Small neural networks predict how much slower than the best each design of
// Portfolio.h is. bench/portfolio.py fits them to the times that
// bench/Portfolio.cpp records.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_CHOICE_H
#define SPARSEDITTO_RUNTIME_CHOICE_H

#include "sparseditto/Runtime/DevicePacking.h"
#include "sparseditto/Runtime/Portfolio.h"

#include <array>

namespace sparseditto {

class PrecompiledKernels;
struct CsrArrays;
struct DeviceCsr;

/// By RowTrait.
using RowSample = std::array<float, kRowTraits>;

struct PatternSample {
  RowSample rows = {};
  /// The entries of so many neighbouring rows, for each column that they use.
  /// Only operands of several columns need these windows.
  float reuseOf3 = 1, reuseOf4 = 1;
};

/// These run on the GPU and wait for `stream`. Equal patterns give equal
/// results.
Result<PatternSample> samplePattern(PrecompiledKernels &kernels,
                                    const CsrArrays &arrays, bool withWindows,
                                    Stream stream);
Result<RowSample> sampleProduct(PrecompiledKernels &kernels, const DeviceCsr &a,
                                const DeviceCsr &b, Stream stream);

/// What the networks see.
using Traits = std::vector<float>;
Traits traitsOf(const ProductShape &shape, const PatternSample &sample,
                const DeviceInfo &device);
/// Without a sample it has only the first few.
Traits traitsOf(const DeviceCsr &a, const DeviceCsr &b,
                const std::optional<RowSample> &sample);

/// The most promising first. A packer may still find that one does not suit.
std::vector<SliceChoice> chooseSlices(const ProductShape &shape,
                                      const PatternSample &sample,
                                      const DeviceInfo &device);

/// The number of one of the sparseDesigns. Without a sample there is none if
/// one is likely to save more time than it takes.
std::optional<int> chooseSparse(const DeviceCsr &a, const DeviceCsr &b,
                                const std::optional<RowSample> &sample,
                                const DeviceInfo &device);

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_CHOICE_H
