//===- StoredValues.cpp - A tensor's values in another type ---------------===//

#include "StoredValues.h"
#include "sparseditto/Matrix/Half.h"

#include <cstring>

using namespace sparseditto;

std::vector<char> sparseditto::repeatValue(int64_t bits, int64_t bytes,
                                           int64_t count) {
  std::vector<char> values(count * bytes);
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(&values[i * bytes], &bits, bytes);
  return values;
}

static double valueAt(const void *values, int64_t i, ScalarType type) {
  switch (type) {
  case ScalarType::F32:
    return static_cast<const float *>(values)[i];
  case ScalarType::F64:
    return static_cast<const double *>(values)[i];
  case ScalarType::I1:
    return static_cast<const uint8_t *>(values)[i] & 1;
  case ScalarType::I32:
    return static_cast<const int32_t *>(values)[i];
  default:
    return widenHalf(static_cast<const uint16_t *>(values)[i],
                     type == ScalarType::F16 ? ElementType::F16
                                             : ElementType::BF16);
  }
}

std::vector<char> sparseditto::convertStored(const void *values, int64_t count,
                                             ScalarType from, ScalarType to) {
  auto convertEach = [&](auto convert) {
    std::vector<char> bytes(count * sizeof(convert(0.0)));
    for (int64_t i = 0; i < count; ++i) {
      auto own = convert(valueAt(values, i, from));
      std::memcpy(&bytes[i * sizeof(own)], &own, sizeof(own));
    }
    return bytes;
  };
  switch (to) {
  case ScalarType::F32:
    return convertEach([](double value) { return float(value); });
  case ScalarType::F64:
    return convertEach([](double value) { return value; });
  case ScalarType::I1:
    return convertEach([](double value) { return int32_t(value != 0); });
  default:
    return convertEach([](double value) {
      return value >= INT32_MIN && value <= INT32_MAX ? int32_t(value) : 0;
    });
  }
}
