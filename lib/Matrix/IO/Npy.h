//===- Npy.h - NumPy's array format -----------------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_MATRIX_IO_NPY_H
#define SPARSEDITTO_LIB_MATRIX_IO_NPY_H

#include "Stream.h"

#include <vector>

namespace sparseditto::io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// An array whose elements are in row-major order, whatever the file's was.
template <typename T>
struct NpyArray {
  std::vector<int64_t> shape;
  std::vector<T> elements;
  bool isBoolean = false;
};

/// Reads an array of any real type. T is double, or int32_t if the elements
/// must be whole numbers that fit in it.
template <typename T>
Result<NpyArray<T>> readNpy(Stream &stream);

/// Reads one short ASCII string.
Result<std::string> readNpyString(Stream &stream);

/// What precedes the elements of a row-major array of NumPy's type `descr`.
std::string npyHeader(std::string_view descr, std::span<const int64_t> shape);

} // namespace sparseditto::io

#endif // SPARSEDITTO_LIB_MATRIX_IO_NPY_H
