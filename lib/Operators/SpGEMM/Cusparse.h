//===- Cusparse.h - cuSPARSE's functions for SpGEMM -------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_OPERATORS_SPGEMM_CUSPARSE_H
#define SPARSEDITTO_LIB_OPERATORS_SPGEMM_CUSPARSE_H

#include "sparseditto/Measure/Cusparse.h"

namespace sparseditto::cusparse {

constexpr int kSpGEMMDefault = 0, kSpGEMMAlg1 = 3, kSpGEMMAlg2 = 4,
              kSpGEMMAlg3 = 5;

/// Apart from Api, so that a library without these still serves the rest.
struct SpGEMMApi {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;
  using Array = DeviceAddress;

  Fn<Handle *> createSpGEMM{library, "cusparseSpGEMM_createDescr"};
  Fn<Handle> destroySpGEMM{library, "cusparseSpGEMM_destroyDescr"};
  Fn<Handle, int64_t *, int64_t *, int64_t *> getSize{library,
                                                      "cusparseSpMatGetSize"};
  Fn<Handle, Array, Array, Array> setPointers{library,
                                              "cusparseCsrSetPointers"};

  /// The handle, two operations, alpha, A, B, beta, C, the type, the algorithm
  /// and the product's descriptor come first.
  template <typename... Rest>
  using Numeric = Fn<Handle, int, int, const void *, Handle, Handle,
                     const void *, Handle, int, int, Handle, Rest...>;
  Numeric<size_t *, Array> estimateWork{library,
                                        "cusparseSpGEMM_workEstimation"};
  Numeric<float, size_t *, Array, size_t *> estimateMemory{
      library, "cusparseSpGEMM_estimateMemory", kNotSupported};
  Numeric<size_t *, Array> compute{library, "cusparseSpGEMM_compute"};
  Numeric<> copy{library, "cusparseSpGEMM_copy"};
};

/// NVIDIA has deprecated these, so they may vanish before the others.
struct ReuseApi {
  SharedLibrary library;
  using Array = DeviceAddress;

  /// The handle, two operations, A, B, C, the algorithm and the product's
  /// descriptor come first.
  template <typename... Rest>
  using Symbolic = SharedLibrary::Function<Handle, int, int, Handle, Handle,
                                           Handle, int, Handle, Rest...>;
  Symbolic<size_t *, Array> estimateWork{library,
                                         "cusparseSpGEMMreuse_workEstimation"};
  Symbolic<size_t *, Array, size_t *, Array, size_t *, Array> count{
      library, "cusparseSpGEMMreuse_nnz"};
  Symbolic<size_t *, Array> copy{library, "cusparseSpGEMMreuse_copy"};
  SpGEMMApi::Numeric<> compute{library, "cusparseSpGEMMreuse_compute"};
};

} // namespace sparseditto::cusparse

#endif // SPARSEDITTO_LIB_OPERATORS_SPGEMM_CUSPARSE_H
