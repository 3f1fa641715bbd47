//===- Cublas.cpp - Dense products, as a baseline -------------------------===//

#include "sparseditto/Measure/Cublas.h"
#include "sparseditto/Measure/Cusparse.h"

using namespace sparseditto;

static Status checkCublas(int code) {
  return code ? fail("cuBLAS failed with status ", code) : ok();
}

const char *sparseditto::nameOf(Cublas::Routine routine) {
  const char *names[] = {"gemm", "gemm-wide", "gemv"};
  return names[int(routine)];
}

Result<std::unique_ptr<Cublas>> Cublas::open(Device &device,
                                             SharedLibrary library) {
  // What NVIDIA recommends for an H100, and more than for any older GPU.
  constexpr int64_t kWorkspaceBytes = 32 << 20;
  std::unique_ptr<Cublas> self(new Cublas(std::move(library)));
  SD_TRY(self->library.checkComplete());
  SD_ASSIGN(self->workspace, device.allocate(kWorkspaceBytes));
  SD_TRY(checkCublas(self->create(&self->handle)));
  SD_TRY(checkCublas(self->setStream(self->handle, device.stream())));
  SD_TRY(checkCublas(self->setWorkspace(self->handle, self->workspace.address(),
                                        kWorkspaceBytes)));
  return self;
}

Cublas::~Cublas() {
  if (handle)
    destroy(handle);
}

std::optional<std::string> Cublas::version() const {
  int major, minor, patch;
  if (getProperty(0, &major) || getProperty(1, &minor) ||
      getProperty(2, &patch))
    return std::nullopt;
  return concat(major, ".", minor, ".", patch);
}

std::vector<Cublas::Routine> Cublas::routinesFor(const Signature &signature) {
  if (signature.dense.halfResult)
    return {Routine::Gemm, Routine::WideGemm};
  if (signature.width == 1 && !signature.dense.half)
    return {Routine::Gemv, Routine::Gemm};
  return {Routine::Gemm};
}

/// cuBLAS stores by columns, so it sees x, y and a matrix by rows transposed.
Result<Work> Cublas::product(Routine routine, const Signature &signature,
                             Matrix a, const Operands &operands) const {
  constexpr int kCompute32 = 68, kCompute64 = 70, kDefaultAlgorithm = -1,
                kNoNarrowSums = 16;
  SD_TRY(checkCublas(
      setMathMode(handle, routine == Routine::WideGemm ? kNoNarrowSums : 0)));
  bool isDouble = signature.type == ElementType::F64;
  int64_t one = bitsAs(signature.type, 1), zero = 0;
  int height = a.byRows ? a.cols : a.rows, width = int(operands.width);
  if (routine == Routine::Gemv)
    return Work([=, this] {
      return checkCublas(gemv[isDouble](
          handle, a.byRows, height, a.byRows ? a.rows : a.cols, &one, a.values,
          height, operands.x, 1, &zero, operands.y, 1));
    });
  int in = cusparse::dataTypeOf(signature.operandType()),
      out = cusparse::dataTypeOf(signature.resultType()),
      compute = isDouble ? kCompute64 : kCompute32;
  if (width == 1)
    return Work([=, this] {
      return checkCublas(gemm(handle, a.byRows, 0, a.rows, 1, a.cols, &one,
                              a.values, in, height, operands.x, in, a.cols,
                              &zero, operands.y, out, a.rows, compute,
                              kDefaultAlgorithm));
    });
  return Work([=, this] {
    return checkCublas(gemm(handle, 0, !a.byRows, width, a.rows, a.cols, &one,
                            operands.x, in, width, a.values, in, height, &zero,
                            operands.y, out, width, compute,
                            kDefaultAlgorithm));
  });
}
