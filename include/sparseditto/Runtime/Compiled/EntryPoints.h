//===- EntryPoints.h - What lowered programs call ---------------*- C++ -*-===//
//
// --sparseditto-lower emits calls to these functions. Their names carry the
// version of this interface, so a program fails to link with a runtime that it
// does not match. Integers and addresses are all 64 bits wide, and strides
// count elements. Any thread may call them.
//
// They return kFailedCall if they fail, also for a lack of memory, and else
// their result or 0. A call that fails uses up its descriptions and its list.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_RUNTIME_COMPILED_ENTRYPOINTS_H
#define SPARSEDITTO_RUNTIME_COMPILED_ENTRYPOINTS_H

#include "sparseditto/Runtime/Device.h"

extern "C" {

/// The cause of this thread's last failure.
const char *sparsedittoV2LastError();
/// For a program that gives up: prints that, and exits with status 1.
[[noreturn]] void sparsedittoV2Exit();

/// Returns `word`, which no pass can know.
int64_t sparsedittoV2Identity(int64_t word);

/// Starts the description of a sparse tensor in host memory. The numbers are
/// those of a StoredMatrix.
int64_t sparsedittoV2Describe(int64_t rows, int64_t cols, const void *values,
                              int64_t valueCount);

/// Adds the next level. `kind`, `dimension` and `scale` are a LevelFormat, and
/// the two arrays are each an IndexArray. A structured level has no positions,
/// and gives its `perParent` as their count.
int64_t sparsedittoV2AddLevel(int64_t description, int64_t kind,
                              int64_t dimension, int64_t scale, int64_t size,
                              const void *positions, int64_t positionCount,
                              int64_t positionStride, int64_t positionBytes,
                              const void *coordinates, int64_t coordinateCount,
                              int64_t coordinateStride,
                              int64_t coordinateBytes);

/// Says that the tensor's values are of an ElementType of 16 bits, and not of
/// the plan's type. That also holds for later values of the packed matrix.
int64_t sparsedittoV2DescribeHalf(int64_t description, int64_t type);

/// After the levels: gives all entries the low `bytes` bytes of `bits`.
int64_t sparsedittoV2RepeatValue(int64_t description, int64_t bits,
                                 int64_t bytes);

/// After that: converts the values from one ScalarType to another, which is
/// F32, F64, I32, or I1 for words of 0 and 1.
int64_t sparsedittoV2ConvertValues(int64_t description, int64_t from,
                                   int64_t to);

/// Uses up the description. `plan` holds the bytes of a plan file.
int64_t sparsedittoV2Pack(int64_t description, int64_t transposed,
                          const char *plan, int64_t planBytes);

/// Likewise, but the matrix stays after its release, and serves a later call
/// with equal arrays and plan. `site` differs among the calls in one module.
int64_t sparsedittoV2PackOnce(int64_t description, int64_t transposed,
                              const char *plan, int64_t planBytes,
                              int64_t site);

int64_t sparsedittoV2SetValues(int64_t packed, int64_t onDevice, void *values,
                               int64_t count, int64_t stride);

/// A product on device memory, which may not even have started on return. A
/// vector is a matrix of one column. `epilogue` is a sum of EpilogueSteps.
int64_t sparsedittoV2Enqueue(int64_t packed, double alpha, double beta, void *x,
                             int64_t xRows, int64_t xCols, int64_t xRowStride,
                             int64_t xColStride, void *y, int64_t yRows,
                             int64_t yCols, int64_t yRowStride,
                             int64_t yColStride, int64_t epilogue, void *bias,
                             int64_t biasCount, int64_t biasStride);

/// Must come between sparsedittoV2Enqueue and any use of its operands by
/// anything but these functions.
int64_t sparsedittoV2Wait();

/// Device memory for a host operand, which lies in it row by row without gaps.
/// An element of one byte is an i1, which takes four there.
int64_t sparsedittoV2Allocate(int64_t bytes);
int64_t sparsedittoV2Duplicate(void *copy);
int64_t sparsedittoV2Free(void *copy);
int64_t sparsedittoV2Upload(void *copy, int64_t elementBytes, void *host,
                            int64_t rows, int64_t cols, int64_t rowStride,
                            int64_t colStride);
int64_t sparsedittoV2Download(void *copy, int64_t elementBytes, void *host,
                              int64_t rows, int64_t cols, int64_t rowStride,
                              int64_t colStride);

int64_t sparsedittoV2Release(int64_t packed);

/// Multiplies two sparse matrices into a list, and uses up their descriptions.
/// `rows` and `cols` are the shape that the program expects of the product.
int64_t sparsedittoV2MultiplySparse(int64_t left, int64_t transposedLeft,
                                    int64_t right, int64_t transposedRight,
                                    int64_t rows, int64_t cols,
                                    const char *plan, int64_t planBytes);

/// Likewise, but the product stays on the device until sparsedittoV2FreeKept.
/// The plan is for the full product.
int64_t sparsedittoV2KeepSparse(int64_t left, int64_t transposedLeft,
                                int64_t right, int64_t transposedRight,
                                int64_t rows, int64_t cols, const char *plan,
                                int64_t planBytes);
/// A description for a factor of a full product, which may not transpose it.
int64_t sparsedittoV2DescribeKept(int64_t kept);
int64_t sparsedittoV2FreeKept(int64_t kept);

/// Adds a contiguous operand of `sddmm`, `attention` or `solve` to a
/// description, in the op's order. Sizes beyond its rank are -1.
int64_t sparsedittoV2AddOperand(int64_t description, int64_t onDevice,
                                int64_t elementBytes, void *data, int64_t first,
                                int64_t second, int64_t third);
/// These use up the description, and are finished on return. The pattern stays
/// on the device for the next call with the same plan and `site`.
int64_t sparsedittoV2Sample(int64_t description, const char *plan,
                            int64_t planBytes, int64_t site);
int64_t sparsedittoV2Solve(int64_t description, const char *plan,
                           int64_t planBytes, int64_t site);
int64_t sparsedittoV2Attend(int64_t description, const char *plan,
                            int64_t planBytes, int64_t site, int64_t hasWeights,
                            int64_t hasScale, double scale);

/// A list holds entries on their way into a tensor. `type` is a ScalarType.
int64_t sparsedittoV2ReadList(const char *path, int64_t rank, int64_t type);
/// An empty list. It takes its shape first, and then each entry's coordinates
/// and the bits of its value, or of that value's two parts.
int64_t sparsedittoV2StartList(int64_t type);
int64_t sparsedittoV2AddExtent(int64_t list, int64_t extent);
int64_t sparsedittoV2AddCoordinate(int64_t list, int64_t coordinate);
int64_t sparsedittoV2AddValue(int64_t list, int64_t bits, int64_t bytes);

/// Fails if `expected` is neither negative nor that extent.
int64_t sparsedittoV2Extent(int64_t list, int64_t dimension, int64_t expected);

/// Adds the next level of the sparse tensor that will hold the entries. The
/// numbers are those of a TensorLevel.
int64_t sparsedittoV2AddResultLevel(int64_t list, int64_t dimension,
                                    int64_t scale, int64_t block,
                                    int64_t unique, int64_t perBlock,
                                    int64_t positionBits,
                                    int64_t coordinateBits);

/// Sorts the entries by those levels, sums duplicates, and returns how many
/// remain. It fails if the levels cannot hold them.
int64_t sparsedittoV2OrderEntries(int64_t list);

/// Uses up the list. The coordinates are those of one entry after another.
int64_t sparsedittoV2TakeEntries(int64_t list, int64_t *coordinates,
                                 void *values);

/// The checks of a TensorLevel, for a tensor that is built without a list.
int64_t sparsedittoV2CheckExtent(int64_t depth, int64_t extent,
                                 int64_t dimension, int64_t scale,
                                 int64_t block, int64_t coordinateBits);
int64_t sparsedittoV2CheckCount(int64_t depth, int64_t count,
                                int64_t positionBits);
}

namespace sparseditto {

constexpr int64_t kFailedCall = -1;

enum EpilogueStep : uint8_t {
  AddColumnBias = 1,
  AddRowBias = 2,
  ApplyRelu = 4
};

/// While it lives, the entry points use `device`, and to wait is only to put
/// all work on its stream: the owner orders all other use of device operands
/// there. Otherwise they open a GPU, as openCallersCudaDevice does.
class ProgramDevice {
public:
  explicit ProgramDevice(Device &device);
  ProgramDevice(const ProgramDevice &) = delete;
  /// Frees the matrices that the program has not released. If it had host
  /// operands, prints what their copies took beside the products.
  ~ProgramDevice();

  /// Adds the owner's work to that of sparsedittoV2Enqueue. Work with equal
  /// keys must be interchangeable, and a key starts with a negative number.
  static Status enqueue(std::span<const int64_t> key, Work work);
};

/// Prints a compiled program's run-time error and exits with status 1. Only the
/// program, or the tool that runs it, may decide on that.
[[noreturn]] void stopProgram(std::string_view message);

template <typename T>
T orStop(Result<T> result) {
  if (!result)
    stopProgram(result.message());
  return std::move(*result);
}

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_COMPILED_ENTRYPOINTS_H
