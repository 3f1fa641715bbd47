// Compiles only if our declarations of CUDA's libraries agree with NVIDIA's
// headers. symbols.inc has a line SYMBOL(name) for each function that we use.

#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <cuda.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <cusparse.h>
#include <nvrtc.h>
#if __has_include(<nvml.h>)
#include <nvml.h>
constexpr bool kHasNvml = true;
#else
constexpr bool kHasNvml = false;
#endif
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
constexpr bool kHasCublas = true;
// C++ has a second function of this name.
constexpr cublasStatus_t (*kGemmEx)(
    cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const void *, const void *, cudaDataType, int, const void *, cudaDataType,
    int, const void *, void *, cudaDataType, int, cublasComputeType_t,
    cublasGemmAlgo_t) = cublasGemmEx;
#define cublasGemmEx kGemmEx
#else
constexpr bool kHasCublas = false;
#endif

#include "sparseditto/Support/Result.h"

#include <algorithm>
#include <tuple>
#include <vector>

/// What the calling convention sees of a type.
template <typename T>
constexpr int kKind = int(sizeof(T)) * (std::is_floating_point_v<T> ? -1 : 1);

/// The kind of a type. For a pointer, those of the number or of the fields of
/// the CUPTI structure that it points to follow.
template <typename T>
constexpr std::vector<int> shapeOf() {
  using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
  std::vector<int> shape = {kKind<T>};
  if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Target>) {
    shape.push_back(kKind<Target>);
  } else if constexpr (
      requires(Target t) { t.unused; } || requires(Target t) { t.pPriv; }) {
    Target value = {};
    // For a field it gets a format, an indent, the type, the name and the
    // value.
    __builtin_dump_struct(&value, [&]<typename... Parts>(Parts...) {
      if constexpr (sizeof...(Parts) == 5)
        shape.push_back(kKind<std::tuple_element_t<4, std::tuple<Parts...>>>);
    });
  }
  return shape;
}

/// An address may be declared with no target, and a later toolkit may add
/// fields to the end of a structure.
constexpr bool agree(const std::vector<int> &ours,
                     const std::vector<int> &theirs) {
  return std::ranges::mismatch(ours, theirs).in1 == ours.end() ||
         theirs == std::vector{ours[0]};
}

template <typename... Ours, typename Code, typename... Theirs>
constexpr bool takes(Code (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs))
    return false;
  else
    return shapeOf<Code>() == shapeOf<int>() &&
           (agree(shapeOf<Ours>(), shapeOf<Theirs>()) && ...);
}

void differsFromTheToolkit();

template <typename... Parameters>
struct CheckedName {
  consteval CheckedName(const char *text) {
    std::string_view name = text;
    bool isRight = (name.starts_with("nvml") && !kHasNvml) ||
                   (name.starts_with("cublas") && !kHasCublas) ||
                   (name.starts_with("cusparseSpMVOp") && CUSPARSE_VERSION < 12900);
#define SYMBOL(symbol)                                                         \
  if (name == #symbol)                                                         \
    isRight = takes<Parameters...>(symbol);
#include "symbols.inc"
    if (!isRight)
      differsFromTheToolkit();
  }
};

// This stands in for the real class, and checks each function that it is given.
#define SPARSEDITTO_SUPPORT_SHAREDLIBRARY_H
namespace sparseditto {
struct SharedLibrary {
  template <typename... Parameters>
  struct Function {
    Function(SharedLibrary &, CheckedName<Parameters...>, int whenAbsent = 0);
    int operator()(Parameters...) const;
    const char *name;
  };
  static Result<SharedLibrary> open(const std::vector<std::string> &);
  Status checkComplete() const;
  std::string folder() const;
};
std::vector<std::string> cudaToolkitFolders();
} // namespace sparseditto

#include "Codegen/Written/Nvrtc.cpp"
#include "Measure/Cublas.cpp"
#include "Measure/Cupti.h"
#include "Measure/Monitor.cpp"
#include "Operators/SpGEMM/Cusparse.h"

cupti::Api cuptiApi{};
cusparse::Api cusparseApi{};
cusparse::SpGEMMApi spgemmApi{};
cusparse::ReuseApi reuseApi{};

#ifdef MISTAKES
SharedLibrary library;
SharedLibrary::Function<int *> tooFew{library, "cuDeviceGet"};
SharedLibrary::Function<int *, int64_t> tooWide{library, "cuDeviceGet"};
SharedLibrary::Function<int64_t *, int> otherTarget{library, "cuDeviceGet"};
SharedLibrary::Function<cupti::Evaluate *> otherFields{
    library, "cuptiRangeProfilerSetConfig"};
#endif

#define SAME(ours, theirs) static_assert(int(ours) == int(theirs))
#define SAME_PLACE(Ours, ours, Theirs, theirs)                                 \
  SAME(sizeof(Ours), sizeof(Theirs));                                          \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs))

namespace sparseditto::cuda {
SAME(MultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(L2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(SharedMemoryOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(SharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(LocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME(Registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME(kMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
SAME(sparseditto::RelaxedCapture::kMode, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(kHostMemoryMapped, CU_MEMHOSTALLOC_DEVICEMAP);
SAME(kNotReady, CUDA_ERROR_NOT_READY);
SAME(kNotSupported, CUDA_ERROR_NOT_SUPPORTED);
SAME(LaunchAttribute::ClusterDimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(LaunchAttribute::ProgrammaticSerialization,
     CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME(16, sizeof(CUuuid));
SAME_PLACE(LaunchAttribute, value, CUlaunchAttribute, value);
SAME_PLACE(LaunchConfig, block, CUlaunchConfig, blockDimX);
SAME_PLACE(LaunchConfig, sharedBytes, CUlaunchConfig, sharedMemBytes);
SAME_PLACE(LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_PLACE(LaunchConfig, attributes, CUlaunchConfig, attrs);
SAME_PLACE(LaunchConfig, attributeCount, CUlaunchConfig, numAttrs);
} // namespace sparseditto::cuda

namespace sparseditto::cusparse {
SAME(kNonTranspose, CUSPARSE_OPERATION_NON_TRANSPOSE);
SAME(kTranspose, CUSPARSE_OPERATION_TRANSPOSE);
SAME(kIndex32, CUSPARSE_INDEX_32I);
SAME(kFillMode, CUSPARSE_SPMAT_FILL_MODE);
SAME(kDiagonalType, CUSPARSE_SPMAT_DIAG_TYPE);
SAME(true, CUSPARSE_FILL_MODE_UPPER);
SAME(true, CUSPARSE_DIAG_TYPE_UNIT);
SAME(kBaseZero, CUSPARSE_INDEX_BASE_ZERO);
SAME(kRowMajor, CUSPARSE_ORDER_ROW);
SAME(kReal32, CUDA_R_32F);
SAME(kReal64, CUDA_R_64F);
SAME(kReal16, CUDA_R_16F);
SAME(kRealBf16, CUDA_R_16BF);
SAME(kAllocationFailed, CUSPARSE_STATUS_ALLOC_FAILED);
SAME(kNotSupported, CUSPARSE_STATUS_NOT_SUPPORTED);
SAME(kInsufficientResources, CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
SAME(kSpGEMMDefault, CUSPARSE_SPGEMM_DEFAULT);
SAME(kSpGEMMAlg1, CUSPARSE_SPGEMM_ALG1);
SAME(kSpGEMMAlg2, CUSPARSE_SPGEMM_ALG2);
SAME(kSpGEMMAlg3, CUSPARSE_SPGEMM_ALG3);
} // namespace sparseditto::cusparse

SAME(cupti::kUserRange, CUPTI_UserRange);
SAME(cupti::kUserReplay, CUPTI_UserReplay);
SAME(cupti::kNotPermitted, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
SAME(cupti::kNotPermittedInVirtualMachine,
     CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES);

#if __has_include(<nvml.h>)
SAME(Monitor::kSm, NVML_CLOCK_SM);
SAME(Monitor::kMemory, NVML_CLOCK_MEM);
#endif
