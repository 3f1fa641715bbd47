//===- Cusparse.h - The cuSPARSE API that we use ----------------*- C++ -*-===//
//
// Declared here so that building needs no CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_MEASURE_CUSPARSE_H
#define SPARSEDITTO_MEASURE_CUSPARSE_H

#include "sparseditto/Matrix/Csr.h"
#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/SharedLibrary.h"
#include <utility>

namespace sparseditto {
namespace cusparse {

using Handle = void *;

constexpr int kNonTranspose = 0, kTranspose = 1, kIndex32 = 2, kBaseZero = 0,
              kRowMajor = 2;
constexpr int kReal32 = 0, kReal64 = 1, kReal16 = 2, kRealBf16 = 14;
constexpr int kFillMode = 0, kDiagonalType = 1;
constexpr int kAllocationFailed = 2, kNotSupported = 10,
              kInsufficientResources = 11;

inline int dataTypeOf(ElementType type) {
  const int codes[] = {kReal32, kReal64, kReal16, kRealBf16};
  return codes[int(type)];
}

/// A baseline can do without the functions that have a status for their
/// absence. CUDA 12.0 lacks sliced ELL and BSR, and up to 12.3 SpMV has no
/// preprocessing.
struct Api {
  SharedLibrary library;
  template <typename... Parameters>
  using Fn = SharedLibrary::Function<Parameters...>;
  using Size = int64_t;
  using Array = DeviceAddress;

  Fn<int, int *> getProperty{library, "cusparseGetProperty", kNotSupported};
  Fn<Handle *> create{library, "cusparseCreate"};
  Fn<Handle> destroy{library, "cusparseDestroy"};
  Fn<Handle, Stream> setStream{library, "cusparseSetStream"};

  Fn<Handle *, Size, Size, Size, Array, Array, Array, int, int, int, int>
      createCsr{library, "cusparseCreateCsr"};
  Fn<Handle *, Size, Size, Size, Array, Array, Array, int, int, int> createCoo{
      library, "cusparseCreateCoo"};
  Fn<Handle *, Size, Size, Size, Size, Size, Array, Array, Array, int, int, int,
     int>
      createSlicedEll{library, "cusparseCreateSlicedEll", kNotSupported};
  Fn<Handle *, Size, Size, Size, Size, Size, Array, Array, Array, int, int, int,
     int, int>
      createBsr{library, "cusparseCreateBsr", kNotSupported};
  Fn<Handle *, Size, Size, Size, Size, Array, Array, int, int, int>
      createBlockedEll{library, "cusparseCreateBlockedEll", kNotSupported};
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
                  {library, "cusparseSpMV_preprocess", kNotSupported},
                  {library, "cusparseSpMV"}};
  Spmm spmm[3] = {{library, "cusparseSpMM_bufferSize"},
                  {library, "cusparseSpMM_preprocess", kNotSupported},
                  {library, "cusparseSpMM"}};
  Spmm sddmm[3] = {{library, "cusparseSDDMM_bufferSize", kNotSupported},
                   {library, "cusparseSDDMM_preprocess", kNotSupported},
                   {library, "cusparseSDDMM", kNotSupported}};

  // These have other parameters before 12.9; see Vendor::plansSpMV.
  Fn<Handle, int, Handle, Handle, Handle, Handle, int, int, size_t *>
      spmvOpBytes{library, "cusparseSpMVOp_bufferSize", kNotSupported};
  Fn<Handle, Handle *, int, Handle, Handle, Handle, Handle, int, int, Array>
      createSpmvOp{library, "cusparseSpMVOp_createDescr", kNotSupported};
  Fn<Handle, Handle, Handle *, const void *, size_t> createSpmvOpPlan{
      library, "cusparseSpMVOp_createPlan", kNotSupported};
  Fn<Handle, Handle, const void *, const void *, Handle, Handle, Handle> spmvOp{
      library, "cusparseSpMVOp", kNotSupported};
  Fn<Handle> destroySpmvOp{library, "cusparseSpMVOp_destroyDescr",
                           kNotSupported},
      destroySpmvOpPlan{library, "cusparseSpMVOp_destroyPlan", kNotSupported};

  Fn<Handle, int, void *, size_t> setAttribute{
      library, "cusparseSpMatSetAttribute", kNotSupported};
  Fn<Handle *> createSpsv{library, "cusparseSpSV_createDescr", kNotSupported},
      createSpsm{library, "cusparseSpSM_createDescr", kNotSupported};
  Fn<Handle> destroySpsv{library, "cusparseSpSV_destroyDescr", kNotSupported},
      destroySpsm{library, "cusparseSpSM_destroyDescr", kNotSupported};
  template <typename... Last>
  using Spsv = Fn<Handle, int, const void *, Handle, Handle, Handle, int, int,
                  Handle, Last...>;
  template <typename... Last>
  using Spsm = Fn<Handle, int, int, const void *, Handle, Handle, Handle, int,
                  int, Handle, Last...>;
  Spsv<uintptr_t> spsvSetUp[2] = {
      {library, "cusparseSpSV_bufferSize", kNotSupported},
      {library, "cusparseSpSV_analysis", kNotSupported}};
  Spsm<uintptr_t> spsmSetUp[2] = {
      {library, "cusparseSpSM_bufferSize", kNotSupported},
      {library, "cusparseSpSM_analysis", kNotSupported}};
  Spsv<> spsv{library, "cusparseSpSV_solve", kNotSupported};
  Spsm<> spsm{library, "cusparseSpSM_solve", kNotSupported};
};

template <typename Function, typename... Arguments>
Status invoke(const Function &function, Arguments... arguments) {
  switch (int code = function(arguments...)) {
  case 0:
    return ok();
  case kAllocationFailed:
    return fail(function.name, " is out of memory");
  case kNotSupported:
    return fail(function.name, " does not support the product");
  case kInsufficientResources:
    return fail(function.name, " has insufficient resources");
  default:
    return fail(function.name, " failed with status ", code);
  }
}

/// Owns a descriptor.
class Descriptor {
public:
  explicit Descriptor(const Api::Fn<Handle> &destroy) : destroy(destroy) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() { reset(); }

  /// Where to create the next one.
  Handle *reset() {
    if (handle)
      destroy(std::exchange(handle, nullptr));
    return &handle;
  }
  Handle get() const { return handle; }

private:
  const Api::Fn<Handle> &destroy;
  Handle handle = nullptr;
};

} // namespace cusparse

class Cublas;

/// cuSPARSE, opened on a device, and the vendor's other libraries.
class Vendor {
public:
  /// The toolkit's. `newer` is the file that $SPARSEDITTO_CUSPARSE names.
  static Result<std::unique_ptr<Vendor>> open(Device &device);
  static Result<std::unique_ptr<Vendor>> open(Device &device,
                                              SharedLibrary library);
  ~Vendor();

  std::optional<std::string> version() const;
  /// Whether it has the cusparseSpMVOp that `api` declares.
  bool plansSpMV() const;
  /// It is opened on first use, and null if it does not load.
  const Cublas *cublas() const;

  const cusparse::Api api;
  /// It works on the device's own stream.
  cusparse::Handle handle = nullptr;
  /// Another cuSPARSE, if there is one.
  std::unique_ptr<Vendor> newer;
  /// How `cublas` finds that library.
  std::function<Result<SharedLibrary>()> findCublas;

private:
  Vendor(Device &device, SharedLibrary library);

  Device &device;
  mutable std::optional<std::unique_ptr<Cublas>> dense;
};

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_CUSPARSE_H
