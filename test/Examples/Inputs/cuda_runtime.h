//===- cuda_runtime.h - The CUDA runtime that multigrid.cu uses -----------===//
//
// On the emulator, through libSparseDittoEmulated.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_TEST_EXAMPLES_CUDA_RUNTIME_H
#define SPARSEDITTO_TEST_EXAMPLES_CUDA_RUNTIME_H

#include <cstddef>
#include <cstdint>

extern "C" {
void sparsedittoTestStart();
void *sparsedittoTestAllocate(int64_t bytes);
bool sparsedittoTestUpload(void *to, const void *from, int64_t bytes);
bool sparsedittoTestDownload(void *to, const void *from, int64_t bytes);
void sparsedittoTestFree(void *address);
}

enum cudaError_t { cudaSuccess, cudaErrorUnknown };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum { cudaStreamNonBlocking = 1 };
using cudaStream_t = void *;

inline const char *cudaGetErrorString(cudaError_t) { return "bad memory"; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  sparsedittoTestStart();
  *stream = nullptr;
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaMalloc(void **address, size_t bytes) {
  *address = sparsedittoTestAllocate(bytes);
  return *address ? cudaSuccess : cudaErrorUnknown;
}
inline void cudaFree(void *address) { sparsedittoTestFree(address); }
inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t) {
  auto copy = kind == cudaMemcpyHostToDevice ? sparsedittoTestUpload
                                             : sparsedittoTestDownload;
  return copy(to, from, bytes) ? cudaSuccess : cudaErrorUnknown;
}

#endif // SPARSEDITTO_TEST_EXAMPLES_CUDA_RUNTIME_H
