//===- VendorCall.cpp - One of cuSPARSE's products ------------------------===//

#include "VendorCall.h"

using namespace sparseditto;
using namespace sparseditto::cusparse;

static Status checkCode(int code) {
  return code ? fail("cuSPARSE failed with status ", code) : ok();
}

static int describeSparse(const Api &api, Handle *a, const VendorFormat &f,
                          const Gate &gate, int64_t entries,
                          DeviceAddress csrValues, int dataType) {
  DeviceAddress offsets = f.offsets.address(), columns = f.columns.address(),
                values = f.values.address();
  int64_t indices = f.columns.size() / 4;
  switch (f.kind) {
  case VendorFormat::Csr:
    return api.createCsr(a, f.rows, f.cols, entries, gate.rowPointers(),
                         gate.columnIndices(), csrValues, kIndex32, kIndex32,
                         kBaseZero, dataType);
  case VendorFormat::Coo:
    return api.createCoo(a, f.rows, f.cols, entries, offsets,
                         gate.columnIndices(), csrValues, kIndex32, kBaseZero,
                         dataType);
  case VendorFormat::SlicedEll:
    return api.createSlicedEll(a, f.rows, f.cols, entries, indices, f.size,
                               offsets, columns, values, kIndex32, kIndex32,
                               kBaseZero, dataType);
  case VendorFormat::Bsr:
    return api.createBsr(a, f.rows / f.size, f.cols / f.size, indices, f.size,
                         f.size, offsets, columns, values, kIndex32, kIndex32,
                         kBaseZero, dataType, kRowMajor);
  case VendorFormat::BlockedEll:
    return api.createBlockedEll(a, f.rows, f.cols, f.size,
                                indices / (f.rows / f.size) * f.size, columns,
                                values, kIndex32, kBaseZero, dataType);
  }
  return -1;
}

Status VendorCall::plan(Device &device) {
  int type = dataTypeOf(signature.type);
  size_t bytes = 0;
  SD_TRY(checkCode(api.spmvOpBytes(handle, kNonTranspose, a.get(), x.get(),
                                   y.get(), y.get(), type, algorithm, &bytes)));
  SD_ASSIGN(workspace, device.allocate(int64_t(bytes)));
  SD_TRY(checkCode(api.createSpmvOp(handle, analysis.reset(), kNonTranspose,
                                    a.get(), x.get(), y.get(), y.get(), type,
                                    algorithm, workspace.address())));
  SD_TRY(checkCode(api.createSpmvOpPlan(handle, analysis.get(), planned.reset(),
                                        nullptr, 0)));
  return run();
}

Status VendorCall::run() const {
  if (isPlanned) {
    int64_t one = bitsAs(signature.type, 1), zero = 0;
    return checkCode(api.spmvOp(handle, planned.get(), &one, &zero, x.get(),
                                y.get(), y.get()));
  }
  return checkCode(invoke(Api::Multiply, workspace.address()));
}

int VendorCall::invoke(Api::Phase phase, uintptr_t last) const {
  int64_t one = bitsAs(signature.type, 1), zero = 0;
  int type = dataTypeOf(signature.type);
  return isVector
             ? api.spmv[phase](handle, kNonTranspose, &one, a.get(), x.get(),
                               &zero, y.get(), type, algorithm, last)
             : api.spmm[phase](handle, kNonTranspose, kNonTranspose, &one,
                               a.get(), x.get(), &zero, y.get(), type,
                               algorithm, last);
}

Status VendorCall::prepare(Device &device, const VendorFormat &format,
                           const Gate &gate, int64_t entries,
                           DeviceAddress csrValues, const Operands &operands,
                           bool preprocess) {
  auto describeDense = [&](Descriptor &dense, int64_t rows, DeviceAddress data,
                           int code) {
    return checkCode(
        isVector ? api.createVector(dense.reset(), rows, data, code)
                 : api.createDense(dense.reset(), rows, operands.width,
                                   operands.width, data, code, kRowMajor));
  };
  // The first is that of the matrix and of x.
  int dataType = dataTypeOf(signature.operandType()),
      resultType = dataTypeOf(signature.resultType());
  size_t bytes = 0;
  SD_TRY(checkCode(describeSparse(api, a.reset(), format, gate, entries,
                                  csrValues, dataType)));
  SD_TRY(describeDense(x, format.cols, operands.x, dataType));
  SD_TRY(describeDense(y, format.rows, operands.y, resultType));
  if (isPlanned)
    return plan(device);
  SD_TRY(checkCode(
      invoke(Api::WorkspaceSize, reinterpret_cast<uintptr_t>(&bytes))));
  SD_ASSIGN(workspace, isPooled ? device.allocatePooled(int64_t(bytes))
                                : device.allocate(int64_t(bytes)));
  // Algorithms that have no preprocessing refuse it, and run all the same.
  if (preprocess)
    invoke(Api::Preprocess, workspace.address());
  return run();
}
