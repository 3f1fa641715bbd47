//===- Baseline.cpp - The fastest right cuSPARSE configuration ------------===//

#include "Baseline.h"
#include "sparseditto/Measure/Timer.h"

using namespace sparseditto;
using namespace sparseditto::cusparse;

/// The usual winners come first, so that the rest can be dismissed quickly.
static constexpr struct {
  VendorFormat::Kind kind;
  bool forVectors;
  int number;
  const char *name;
} kAlgorithms[] = {{VendorFormat::Csr, true, 2, "alg1"},
                   {VendorFormat::Coo, true, 1, "alg1"},
                   {VendorFormat::SlicedEll, true, 5, "alg1"},
                   {VendorFormat::Csr, true, 3, "alg2"},
                   {VendorFormat::Coo, true, 4, "alg2"},
                   {VendorFormat::Bsr, true, 6, "alg1"},
                   {VendorFormat::Csr, false, 12, "alg3"},
                   {VendorFormat::Coo, false, 5, "alg4"},
                   {VendorFormat::Coo, false, 1, "alg1"},
                   {VendorFormat::Csr, false, 6, "alg2"},
                   {VendorFormat::Csr, false, 4, "alg1"},
                   {VendorFormat::Coo, false, 2, "alg2"},
                   {VendorFormat::Coo, false, 3, "alg3"},
                   {VendorFormat::Bsr, false, 14, "alg1"},
                   {VendorFormat::BlockedEll, false, 13, "alg1"}};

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

namespace {

/// One format and algorithm on the gate's operands.
struct VendorCall {
  /// Fails if cuSPARSE does not offer this combination, or has no room for it.
  Status prepare(Device &device, const VendorFormat &format, const Gate &gate,
                 int64_t entries, DeviceAddress csrValues,
                 const Operands &operands, bool preprocess);
  Status run() const {
    return checkCode(invoke(Api::Multiply, workspace.address()));
  }
  int invoke(Api::Phase phase, uintptr_t last) const {
    int64_t one = bitsAs(signature.type, 1), zero = 0;
    int type = dataTypeOf(signature.type);
    return isVector
               ? api.spmv[phase](handle, kNonTranspose, &one, a.get(), x.get(),
                                 &zero, y.get(), type, algorithm, last)
               : api.spmm[phase](handle, kNonTranspose, kNonTranspose, &one,
                                 a.get(), x.get(), &zero, y.get(), type,
                                 algorithm, last);
  }

  const Api &api;
  Handle handle;
  const Signature &signature;
  int algorithm;
  bool isVector = signature.width == 1;
  DeviceBuffer workspace;
  Descriptor a{api.destroySparse},
      x{isVector ? api.destroyVector : api.destroyDense},
      y{isVector ? api.destroyVector : api.destroyDense};
};

} // namespace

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
  SD_TRY(checkCode(
      invoke(Api::WorkspaceSize, reinterpret_cast<uintptr_t>(&bytes))));
  SD_ASSIGN(workspace, device.allocate(int64_t(bytes)));
  // Algorithms that have no preprocessing refuse it, and run all the same.
  if (preprocess)
    invoke(Api::Preprocess, workspace.address());
  return run();
}

/// Rounds the gate's f32 `values` to `half`, and returns a copy in that type.
static Result<DeviceBuffer> narrowValues(Device &device, DeviceAddress values,
                                         int64_t count, ElementType half) {
  std::string wide(count * sizeof(float), '\0');
  SD_TRY(
      device.download(wide.data(), values, std::ssize(wide), device.stream()));
  SD_ASSIGN(std::string narrow,
            convertValues(widenValues(wide, ElementType::F32), half));
  SD_ASSIGN(wide, convertValues(widenValues(narrow, half), ElementType::F32));
  SD_TRY(device.upload(values, wide.data(), std::ssize(wide)));
  return device.copyToDevice(narrow);
}

Result<Baseline> sparseditto::measureSpMM(Device &device, const Vendor &vendor,
                                          Gate &gate, const CsrPattern &pattern,
                                          const Signature &signature,
                                          std::vector<VendorFormat> &formats) {
  const DenseForm &dense = signature.dense;
  if (!pattern.entries())
    return fail("the matrix has no entries");
  if (dense.epilogue)
    return fail("cuSPARSE has no epilogue");
  // A fixed seed, so that the converted formats serve every width.
  SD_ASSIGN(DeviceAddress values, gate.drawValues(1));
  DeviceBuffer narrowed;
  if (dense.half) {
    SD_ASSIGN(narrowed,
              narrowValues(device, values, pattern.entries(), *dense.half));
    values = narrowed.address();
  }
  if (formats.empty()) {
    SD_ASSIGN(formats, convertForVendor(device, pattern, values,
                                        signature.operandType()));
  }

  Baseline best{.version = vendor.version()};
  // Returns why the configuration does not count, or nothing if it does.
  auto race = [&](const VendorFormat &format, int algorithm, const char *name,
                  bool preprocess) -> Result<std::string> {
    SD_ASSIGN(Operands operands, gate.drawOperands());
    VendorCall call{vendor.api, vendor.handle, signature, algorithm};
    if (Status ready = call.prepare(device, format, gate, pattern.entries(),
                                    values, operands, preprocess);
        !ready)
      return ready.message();
    double toBeat = best.timing.streamUs;
    SD_ASSIGN(Timing timing,
              timeCalls(device, [&] { return call.run(); }, toBeat));
    if (toBeat > 0 && timing.us > toBeat)
      return "it is slower";
    SD_ASSIGN(Finding finding, gate.checkProduct());
    if (!finding.empty())
      return finding;
    double streamUs =
        toBeat > 0 ? std::min(toBeat, timing.streamUs) : timing.streamUs;
    if (best.config.empty() || timing.us < best.timing.us) {
      best.config = concat(format.name, "/", name);
      best.timing = timing;
    }
    best.timing.streamUs = streamUs;
    return "";
  };

  // Where the default call is wrong, another algorithm may still be right.
  SD_ASSIGN(std::string usualFault, race(formats[0], 0, "default", false));
  best.defaultUs = best.timing.streamUs;
  for (const auto &algorithm : kAlgorithms)
    for (const VendorFormat &format : formats)
      if (format.kind == algorithm.kind &&
          algorithm.forVectors == (signature.width == 1))
        SD_TRY(race(format, algorithm.number, algorithm.name, true));
  if (best.config.empty())
    return fail(
        "no configuration of cuSPARSE is right; with its default call, ",
        usualFault);
  return best;
}
