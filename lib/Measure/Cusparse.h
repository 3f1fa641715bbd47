//===- Cusparse.h - The cuSPARSE API that we use ----------------*- C++ -*-===//
//
// Declared here so that building needs no CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_LIB_MEASURE_CUSPARSE_H
#define SPARSEDITTO_LIB_MEASURE_CUSPARSE_H

#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/SharedLibrary.h"

namespace sparseditto::cusparse {

using Handle = void *;

constexpr int kNonTranspose = 0, kIndex32 = 2, kBaseZero = 0, kRowMajor = 2;
constexpr int kReal32 = 0, kReal64 = 1;

struct Api {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;
  using Size = int64_t;
  using Array = DeviceAddress;

  Fn<Handle *> create{library, "cusparseCreate"};
  Fn<Handle> destroy{library, "cusparseDestroy"};
  Fn<Handle, Stream> setStream{library, "cusparseSetStream"};

  Fn<Handle *, Size, Size, Size, Array, Array, Array, int, int, int, int>
      createCsr{library, "cusparseCreateCsr"};
  Fn<Handle *, Size, Size, Size, Array, Array, Array, int, int, int> createCoo{
      library, "cusparseCreateCoo"};
  Fn<Handle *, Size, Size, Size, Size, Size, Array, Array, Array, int, int, int,
     int>
      createSlicedEll{library, "cusparseCreateSlicedEll"};
  Fn<Handle *, Size, Size, Size, Size, Size, Array, Array, Array, int, int, int,
     int, int>
      createBsr{library, "cusparseCreateBsr"};
  Fn<Handle *, Size, Size, Size, Size, Array, Array, int, int, int>
      createBlockedEll{library, "cusparseCreateBlockedEll"};
  Fn<Handle> destroySparse{library, "cusparseDestroySpMat"};
  Fn<Handle *, Size, Array, int> createVector{library, "cusparseCreateDnVec"};
  Fn<Handle> destroyVector{library, "cusparseDestroyDnVec"};
  Fn<Handle *, Size, Size, Size, Array, int, int> createDense{
      library, "cusparseCreateDnMat"};
  Fn<Handle> destroyDense{library, "cusparseDestroyDnMat"};

  /// The last parameter is the workspace, or where to put its size.
  using Spmv = Fn<Handle, int, const void *, Handle, Handle, const void *,
                  Handle, int, int, uintptr_t>;
  using Spmm = Fn<Handle, int, int, const void *, Handle, Handle, const void *,
                  Handle, int, int, uintptr_t>;
  enum Phase : uint8_t { WorkspaceSize, Preprocess, Multiply };
  Spmv spmv[3] = {{library, "cusparseSpMV_bufferSize"},
                  {library, "cusparseSpMV_preprocess"},
                  {library, "cusparseSpMV"}};
  Spmm spmm[3] = {{library, "cusparseSpMM_bufferSize"},
                  {library, "cusparseSpMM_preprocess"},
                  {library, "cusparseSpMM"}};
};

} // namespace sparseditto::cusparse

#endif // SPARSEDITTO_LIB_MEASURE_CUSPARSE_H
