//===- Choice.cpp - The model that picks a precompiled design -------------===//

#include "sparseditto/Runtime/Choice.h"

#include "sparseditto/Runtime/SpGEMM.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace sparseditto;

namespace {

/// A neural network with one hidden layer.
struct Network {
  /// The options, from the one with the least predicted time on.
  std::vector<int> rank(Traits traits) const {
    // It knows nothing beyond what it has seen.
    for (size_t i = 0; i < traits.size(); ++i)
      traits[i] = std::clamp(traits[i], least[i], most[i]);
    std::vector<float> units = apply(hidden, traits);
    for (float &unit : units)
      unit = std::max(unit, 0.0F);
    std::vector<float> losses = apply(output, units);
    std::vector<int> order(losses.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](int own) { return std::pair(losses[own], own); });
    return order;
  }

  /// A layer has a row of biases, and then one of weights for each input.
  static std::vector<float> apply(std::span<const float> layer,
                                  std::span<const float> inputs) {
    size_t count = layer.size() / (inputs.size() + 1);
    std::vector<float> sums(layer.data(), layer.data() + count);
    for (float input : inputs) {
      layer = layer.subspan(count);
      for (size_t i = 0; input != 0 && i < count; ++i)
        sums[i] += input * layer[i];
    }
    return sums;
  }

  std::span<const float> least, most, hidden, output;
};

#include "Networks.inc"

} // namespace

static float logOf(double count) { return std::log2(float(count) + 1); }

static double meanRowOf(const auto &matrix) {
  return double(matrix.entries) / double(std::max<int64_t>(matrix.rows, 1));
}

Traits sparseditto::traitsOf(const ProductShape &shape,
                             const PatternSample &sample,
                             const DeviceInfo &device) {
  const RowSample &rows = sample.rows;
  float entries = logOf(double(shape.entries)),
        cols = logOf(double(shape.cols)), meanRow = logOf(meanRowOf(shape)),
        l2 = logOf(double(device.l2Bytes)),
        rowBytes = logOf(double(shape.width * sizeOf(shape.type))),
        multiprocessors = logOf(device.multiprocessors);
  Traits traits = {rowBytes,
                   cols,
                   meanRow,
                   logOf(double(shape.rows)) + rowBytes - multiprocessors,
                   entries + rowBytes - multiprocessors,
                   entries + logOf(double(4 + sizeOf(sumTypeOf(shape.type)))) -
                       l2,
                   cols + rowBytes - l2,
                   entries - cols,
                   rows[kLength] - meanRow,
                   rows[kLongest],
                   rows[kSpan],
                   rows[kSpan] + rowBytes - l2,
                   rows[kCloseness]};
  if (shape.width > 1)
    traits.insert(traits.end(), {sample.reuseOf3, sample.reuseOf4,
                                 sample.reuseOf3 / sample.reuseOf4});
  return traits;
}

Traits sparseditto::traitsOf(const DeviceCsr &a, const DeviceCsr &b,
                             const std::optional<RowSample> &sample) {
  float entries = logOf(double(a.entries)), cols = logOf(double(b.cols)),
        meanRow = logOf(meanRowOf(a)), segment = logOf(meanRowOf(b));
  Traits traits = {logOf(double(a.rows)),
                   cols,
                   meanRow,
                   meanRow + segment,
                   entries + segment,
                   meanRow + segment - cols};
  if (!sample)
    return traits;
  const RowSample &rows = *sample;
  traits.insert(traits.end(),
                {rows[kLength], rows[kLongest], rows[kSegment], rows[kProducts],
                 rows[kHeaviest], rows[kResultSpan], rows[kResultCloseness],
                 rows[kMeetings], entries + rows[kSegment],
                 rows[kProducts] - rows[kResultSpan],
                 rows[kHeaviest] - meanRow - segment,
                 // About the entries of the result.
                 entries + rows[kSegment] -
                     logOf(rows[kMeetings] * std::exp2(rows[kLength]))});
  return traits;
}

std::vector<SliceChoice> sparseditto::chooseSlices(const ProductShape &shape,
                                                   const PatternSample &sample,
                                                   const DeviceInfo &device) {
  std::vector<SliceOption> options = sliceOptions(shape, device);
  std::vector<SliceChoice> choices;
  for (int number : (shape.width == 1 ? kSpmvNetwork : kSpmmNetwork)
                        .rank(traitsOf(shape, sample, device)))
    if (const auto &choice = options[number].choice;
        choice && !std::ranges::count(choices, *choice))
      choices.push_back(*choice);
  return choices;
}

std::optional<int>
sparseditto::chooseSparse(const DeviceCsr &a, const DeviceCsr &b,
                          const std::optional<RowSample> &sample,
                          const DeviceInfo &device) {
  // Beside so many multiplications a sample costs nothing.
  if (!sample && double(a.entries) * meanRowOf(b) > 2e7)
    return std::nullopt;
  std::span<const SparseDesign> designs = sparseDesigns();
  for (int number : (sample ? kSampledSpgemmNetwork : kSpgemmNetwork)
                        .rank(traitsOf(a, b, sample))) {
    // Without a sample, taking one is the last option.
    if (number == std::ssize(designs))
      return std::nullopt;
    if (designs[number].takes(a.rows, b.cols, device))
      return number;
  }
  return 0;
}
