//===- Reference.cpp - The right results of attention ---------------------===//

#include "Reference.h"
#include "sparseditto/Runtime/Accuracy.h"
#include "sparseditto/Support/Parallel.h"

#include <mutex>
#include <random>

using namespace sparseditto;
using namespace sparseditto::attention;

static constexpr double kTolerance = toleranceOf(ElementType::F32);

namespace {

/// A right number, and how far another may be from it.
struct Bounded {
  double value = 0, error = 0;
  void add(const Bounded &term, double factor) {
    value += term.value * factor;
    error +=
        (term.error + kTolerance * std::abs(term.value)) * std::abs(factor);
  }
};

class Reference {
public:
  Reference(const AttentionOperands &call, const HostArrays &arrays)
      : call(call), arrays(arrays), score(*Score::parse(call.score)),
        derivatives{score.derivative(Score::kQuery),
                    score.derivative(Score::kKey),
                    score.derivative(Score::kWeight)} {}

  /// Each names the array that is wrong, or returns null.
  const char *checkRow(const CsrPattern &pattern, int32_t row,
                       int64_t head) const;
  const char *checkColumn(const TransposedPattern &turned, int32_t col,
                          int64_t head) const;

private:
  struct Place {
    int64_t row, col, entry, head;
  };
  using Sums = std::vector<Bounded>;

  const double *rowOf(const HostArrays::Numbers &array, int64_t index,
                      int64_t head, int64_t width) const {
    return array.data() + (index * call.heads + head) * width;
  }
  double evaluate(const Formula &formula, const Place &at,
                  int64_t column) const {
    int64_t width = call.keyWidth;
    return formula.evaluate(
        {rowOf(arrays.queries, at.row, at.head, width)[column],
         rowOf(arrays.keys, at.col, at.head, width)[column],
         score.hasWeights() ? rowOf(arrays.weights, 0, at.head, width)[column]
                            : 0,
         call.slope});
  }
  Bounded scoreOf(const Place &at) const;
  double keptOf(const Place &at) const;
  /// From the forward pass's statistics.
  Bounded weightOf(const Place &at) const;
  Bounded gradientOf(const Place &at, const Bounded &weight) const;
  void addDerivative(Sums &sums, int leaf, const Place &at,
                     const Bounded &ofScore) const {
    for (int64_t i = 0; i < call.keyWidth; ++i)
      sums[i].add(ofScore, call.scale * evaluate(derivatives[leaf], at, i));
  }
  bool agree(const Sums &want, const HostArrays::Numbers &array, int64_t index,
             int64_t head, ElementType type) const;

  const AttentionOperands &call;
  const HostArrays &arrays;
  Score score;
  Formula derivatives[3];
};

} // namespace

Bounded Reference::scoreOf(const Place &at) const {
  Bounded sum;
  for (int64_t i = 0; i < call.keyWidth; ++i)
    sum.add({evaluate(score.term, at, i)}, call.scale);
  if (!arrays.bias.empty())
    sum.value += call.hasBiasPerHead ? *rowOf(arrays.bias, at.entry, at.head, 1)
                                     : arrays.bias[at.entry];
  if (std::isfinite(sum.value))
    sum.error += 0x1p-23 * std::abs(sum.value);
  return sum;
}

double Reference::keptOf(const Place &at) const {
  return dropoutHash<uint32_t>(arrays.seed, arrays.seed >> 32, at.entry,
                               at.head) < dropoutThreshold(call.dropout)
             ? 0
             : 1 / (1 - call.dropout);
}

Bounded Reference::weightOf(const Place &at) const {
  Bounded own = scoreOf(at);
  const double *statistics = rowOf(arrays.statistics, at.row, at.head, 2);
  double weight = std::exp(own.value - statistics[0]) * statistics[1];
  return {weight, weight * (own.error + kTolerance) + 1e-30};
}

Bounded Reference::gradientOf(const Place &at, const Bounded &weight) const {
  const double *ofResult = rowOf(arrays.ofResult, at.row, at.head, call.width),
               *result = rowOf(arrays.result, at.row, at.head, call.width),
               *value = rowOf(arrays.values, at.col, at.head, call.width);
  double kept = keptOf(at);
  Bounded difference;
  for (int64_t i = 0; i < call.width; ++i) {
    difference.add({value[i] * kept}, ofResult[i]);
    difference.add({-result[i]}, ofResult[i]);
  }
  return {weight.value * difference.value,
          weight.value * difference.error +
              weight.error * std::abs(difference.value)};
}

bool Reference::agree(const Sums &want, const HostArrays::Numbers &array,
                      int64_t index, int64_t head, ElementType type) const {
  double rounding = type == ElementType::BF16  ? 0x1p-8
                    : type == ElementType::F16 ? 0x1p-11
                                               : 0,
         least = type == ElementType::F16 ? 0x1p-25 : 1e-30;
  const double *got = rowOf(array, index, head, std::ssize(want));
  return llvm::all_of(want, [&](const Bounded &own) {
    return std::abs(*got++ - own.value) <=
           own.error + rounding * (std::abs(own.value) + own.error) + least;
  });
}

const char *Reference::checkRow(const CsrPattern &pattern, int32_t row,
                                int64_t head) const {
  std::vector<Place> places;
  Sums scores;
  double highest = -INFINITY;
  for (int32_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p) {
    places.push_back({row, pattern.colIdx[p], p, head});
    highest =
        std::max(highest, scores.emplace_back(scoreOf(places.back())).value);
  }
  double total = 0, drift = 0;
  for (Bounded &own : scores) {
    own.value = std::isinf(own.value) ? 0 : std::exp(own.value - highest);
    total += own.value;
    drift += own.value * own.error;
  }

  Sums result(call.width), ofQuery(call.keyWidth), ofWeights(call.keyWidth);
  Bounded all;
  for (auto [at, own] : llvm::zip_equal(places, scores)) {
    double share = total ? own.value / total : 0;
    Bounded right{
        share, share * (own.error + (total ? drift / total : 0) + kTolerance)};
    const double *value = rowOf(arrays.values, at.col, head, call.width);
    double kept = keptOf(at);
    for (int64_t i = 0; i < call.width; ++i)
      result[i].add(right, kept * value[i]);
    Bounded weight = weightOf(at), ofScore = gradientOf(at, weight);
    all.add(weight, 1);
    addDerivative(ofQuery, 0, at, ofScore);
    if (score.hasWeights())
      addDerivative(ofWeights, 2, at, ofScore);
    if (!arrays.ofBias.empty() &&
        !agree({ofScore}, arrays.ofBias, at.entry, head, ElementType::F32))
      return "the bias's gradient";
  }
  if (!agree(result, arrays.result, row, head, call.type))
    return "the result";
  if (!(std::abs(all.value - (total > 0)) <= all.error))
    return "the sum of the weights";
  if (!agree(ofQuery, arrays.ofQueries, row, head, call.type))
    return "the queries' gradient";
  if (score.hasWeights() &&
      !agree(ofWeights, arrays.ofWeights, row, head, call.type))
    return "the weights' gradient";
  return nullptr;
}

const char *Reference::checkColumn(const TransposedPattern &turned, int32_t col,
                                   int64_t head) const {
  Sums ofKey(call.keyWidth), ofValue(call.width);
  for (int32_t p = turned.rowPtr[col]; p < turned.rowPtr[col + 1]; ++p) {
    Place at{turned.colIdx[p], col, turned.sources[p], head};
    Bounded weight = weightOf(at);
    addDerivative(ofKey, 1, at, gradientOf(at, weight));
    const double *ofResult = rowOf(arrays.ofResult, at.row, head, call.width);
    double kept = keptOf(at);
    for (int64_t i = 0; i < call.width; ++i)
      ofValue[i].add(weight, kept * ofResult[i]);
  }
  if (!agree(ofKey, arrays.ofKeys, col, head, call.type))
    return "the keys' gradient";
  return agree(ofValue, arrays.ofValues, col, head, call.type)
             ? nullptr
             : "the values' gradient";
}

Finding attention::findError(const CsrPattern &pattern,
                             const TransposedPattern &turned,
                             const AttentionOperands &call,
                             const HostArrays &arrays, int64_t mostTerms) {
  for (const auto *array :
       {&arrays.result, &arrays.statistics, &arrays.ofQueries, &arrays.ofKeys,
        &arrays.ofValues, &arrays.ofWeights, &arrays.ofBias})
    if (llvm::any_of(*array, [](double own) { return std::isnan(own); }))
      return "an element is a NaN, or was not written";
  Reference reference(call, arrays);
  double terms = double(pattern.entries() + pattern.rows + pattern.cols) *
                 double(call.heads * (call.keyWidth + call.width));
  std::mt19937 random(std::random_device{}());
  std::bernoulli_distribution isDrawn(std::min(1.0, double(mostTerms) / terms));
  Finding finding;
  std::mutex mutex;
  for (const CsrPattern *own :
       {&pattern, static_cast<const CsrPattern *>(&turned)}) {
    std::vector<int32_t> drawn;
    int32_t longest = 0;
    for (int32_t row = 0; row < own->rows; ++row) {
      if (own->rowLength(row) > own->rowLength(longest))
        longest = row;
      if (isDrawn(random))
        drawn.push_back(row);
    }
    if (own->rows && !llvm::is_contained(drawn, longest))
      drawn.push_back(longest);
    parallelFor(
        std::ssize(drawn) * call.heads, 16, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            int32_t index = drawn[i / call.heads];
            int64_t head = i % call.heads;
            if (const char *wrong =
                    own == &pattern
                        ? reference.checkRow(pattern, index, head)
                        : reference.checkColumn(turned, index, head)) {
              std::scoped_lock lock(mutex);
              finding = concat(wrong, " is wrong in row ", index, " of head ",
                               head, ", at width ", call.width);
            }
          }
        });
    if (!finding.empty())
      break;
  }
  return finding;
}
