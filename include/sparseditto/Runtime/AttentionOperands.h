//===- AttentionOperands.h - The arrays of one call -------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_ATTENTIONOPERANDS_H
#define SPARSEDITTO_RUNTIME_ATTENTIONOPERANDS_H

#include "sparseditto/Runtime/Plan.h"

namespace sparseditto {

/// The scores that have precompiled kernels. GAT's keys have one column.
constexpr std::string_view kDotScore = "dot", kGatScore = "gat",
                           kGatv2Score = "gatv2";
constexpr std::string_view kBuiltInScores[] = {kDotScore, kGatScore,
                                               kGatv2Score};

/// The most columns of all heads together, which a grid must span.
constexpr int64_t kWidestAttention = 1 << 15;

struct AttentionShape {
  /// Of all arrays but the bias, its gradient and the statistics, which are
  /// f32.
  ElementType type = ElementType::F32;
  /// One of kBuiltInScores, or a formula as a plan has it.
  std::string score{kDotScore};
  /// Of each head: the columns of queries and keys, and those of values.
  int64_t heads = 1, keyWidth = 1, width = 1;

  /// `width` is 0 for a plan that takes any.
  static AttentionShape of(const Plan &plan);
  /// The inverse, which gives a plan with no operator and no programs.
  Plan emptyPlan() const;
  Status check() const;
};

/// Contiguous, in device memory. Dense arrays are [rows or columns of the
/// pattern, heads, width].
struct AttentionOperands : AttentionShape {
  /// The weights are [heads, keyWidth], and only for a score that reads them.
  DeviceAddress queries = 0, keys = 0, values = 0, weights = 0;
  /// Null, or a number for each entry, or for each entry and head.
  DeviceAddress bias = 0;
  bool hasBiasPerHead = false;
  double scale = 1, slope = 0;
  /// The share of the weights that are dropped, and the 64 bits that choose
  /// them, which may be null if that is 0.
  double dropout = 0;
  DeviceAddress seed = 0;
  /// The forward pass writes these two, and the backward pass reads them. The
  /// statistics are two numbers for each row and head.
  DeviceAddress result = 0, statistics = 0;
  /// Aligned to 16 bytes. Its contents mean nothing between calls.
  DeviceAddress workspace = 0;
};

struct AttentionGradients {
  DeviceAddress ofResult = 0, ofQueries = 0, ofKeys = 0, ofValues = 0;
  /// Like the queries: each row's share in the gradient of the weights.
  DeviceAddress ofWeights = 0;
  /// Null, or a number for each entry and head.
  DeviceAddress ofBias = 0;
};

/// The multipliers of the hash that drops weights.
constexpr uint32_t kDropoutFactors[] = {0x7feb352d, 0x846ca68b, 0x9e3779b9};

/// `Word` computes modulo 2^32. A weight stays if this is at least the
/// threshold.
template <typename Word>
Word dropoutHash(Word seedLow, Word seedHigh, Word entry, Word head) {
  auto mix = [](Word x) -> Word {
    x = (x ^ (x >> 16)) * kDropoutFactors[0];
    x = (x ^ (x >> 15)) * kDropoutFactors[1];
    return x ^ (x >> 16);
  };
  return mix(mix(entry ^ seedLow) + (head * kDropoutFactors[2] + seedHigh)) >>
         8;
}
inline uint32_t dropoutThreshold(double dropout) {
  return uint32_t(dropout * 0x1p24);
}

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_ATTENTIONOPERANDS_H
