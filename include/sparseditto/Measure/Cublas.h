//===- Cublas.h - Dense products, as a baseline -----------------*- C++ -*-===//

#ifndef SPARSEDITTO_MEASURE_CUBLAS_H
#define SPARSEDITTO_MEASURE_CUBLAS_H

#include "sparseditto/Codegen/Signature.h"
#include "sparseditto/Runtime/Instance.h"
#include "sparseditto/Support/SharedLibrary.h"

namespace sparseditto {

/// cuBLAS, opened on a device. It works on that device's own stream.
class Cublas {
public:
  enum class Routine : uint8_t {
    Gemm,
    /// It does not round partial sums to a result of 16 bits.
    WideGemm,
    Gemv
  };
  /// In the operand's type, with no gaps between its rows or columns.
  struct Matrix {
    DeviceAddress values;
    int rows, cols;
    bool byRows;
  };

  static Result<std::unique_ptr<Cublas>> open(Device &device,
                                              SharedLibrary library);
  ~Cublas();

  std::optional<std::string> version() const;
  static std::vector<Routine> routinesFor(const Signature &signature);
  /// The work of y = A x. It is valid until the next product is asked for.
  Result<Work> product(Routine routine, const Signature &signature, Matrix a,
                       const Operands &operands) const;

private:
  using Handle = void *;
  using Array = DeviceAddress;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;

  explicit Cublas(SharedLibrary opened) : library(std::move(opened)) {}

  SharedLibrary library;
  Fn<int, int *> getProperty{library, "cublasGetProperty"};
  Fn<Handle *> create{library, "cublasCreate_v2"};
  Fn<Handle> destroy{library, "cublasDestroy_v2"};
  Fn<Handle, Stream> setStream{library, "cublasSetStream_v2"};
  Fn<Handle, Array, size_t> setWorkspace{library, "cublasSetWorkspace_v2"};
  Fn<Handle, int> setMathMode{library, "cublasSetMathMode"};
  Fn<Handle, int, int, int, int, int, const void *, Array, int, int, Array, int,
     int, const void *, Array, int, int, int, int>
      gemm{library, "cublasGemmEx"};
  Fn<Handle, int, int, int, const void *, Array, int, Array, int, const void *,
     Array, int>
      gemv[2] = {{library, "cublasSgemv_v2"}, {library, "cublasDgemv_v2"}};
  Handle handle = nullptr;
  /// Without it, each call in a graph would allocate.
  DeviceBuffer workspace;
};

const char *nameOf(Cublas::Routine routine);

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_CUBLAS_H
