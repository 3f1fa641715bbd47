//===- Baseline.cpp - The fastest right cuSPARSE configuration ------------===//

#include "Baseline.h"
#include "VendorFormats.h"
#include "sparseditto/Measure/Timer.h"

using namespace sparseditto;
using namespace sparseditto::cusparse;

struct VendorSpMM::Format {
  /// Nothing for CSR.
  std::optional<VendorFormat::Kind> kind;
  std::string name;
  int64_t size, rows, cols;
  DeviceBuffer offsets, columns, values;
};

struct VendorSpMM::Algorithm {
  std::optional<VendorFormat::Kind> kind;
  bool forVectors;
  int number;
  const char *name;
};

/// One format and algorithm, ready to run.
class VendorSpMM::Call {
public:
  Call(Device &device, const Vendor &vendor, ElementType type,
       const DenseForm &dense, int algorithm, bool isVector)
      : api(vendor.api), handle(vendor.handle), device(device), type(type),
        dataType(dataTypeOf(dense.operandType(type))),
        resultType(dataTypeOf(dense.resultType(type))), algorithm(algorithm),
        isVector(isVector) {}

  /// Fails if cuSPARSE does not offer this combination, or has no room for it.
  Status prepare(const Format &format, const Gate &gate, int64_t entries,
                 DeviceAddress csrValues, const Operands &operands,
                 bool preprocess);
  Status run() const {
    return check(invoke(Api::Multiply, workspace.address()));
  }

private:
  static Status check(int code) {
    return code ? fail("cuSPARSE failed with status ", code) : ok();
  }
  int describe(const Format &format, const Gate &gate, int64_t entries,
               DeviceAddress csrValues);
  int invoke(Api::Phase phase, uintptr_t last) const {
    int64_t one = bitsAs(type, 1), zero = 0;
    return isVector ? api.spmv[phase](handle, kNonTranspose, &one, a.get(),
                                      x.get(), &zero, y.get(), dataTypeOf(type),
                                      algorithm, last)
                    : api.spmm[phase](handle, kNonTranspose, kNonTranspose,
                                      &one, a.get(), x.get(), &zero, y.get(),
                                      dataTypeOf(type), algorithm, last);
  }

  const Api &api;
  Handle handle;
  Device &device;
  ElementType type;
  /// The first is that of the matrix and of x.
  int dataType, resultType, algorithm;
  bool isVector;
  DeviceBuffer workspace;
  Descriptor a{api.destroySparse},
      x{isVector ? api.destroyVector : api.destroyDense},
      y{isVector ? api.destroyVector : api.destroyDense};
};

int VendorSpMM::Call::describe(const Format &f, const Gate &gate,
                               int64_t entries, DeviceAddress csrValues) {
  if (!f.kind)
    return api.createCsr(a.reset(), f.rows, f.cols, entries, gate.rowPointers(),
                         gate.columnIndices(), csrValues, kIndex32, kIndex32,
                         kBaseZero, dataType);
  DeviceAddress offsets = f.offsets.address(), columns = f.columns.address(),
                values = f.values.address();
  int64_t indices = f.columns.size() / 4;
  switch (*f.kind) {
  case VendorFormat::Coo:
    return api.createCoo(a.reset(), f.rows, f.cols, entries, offsets,
                         gate.columnIndices(), csrValues, kIndex32, kBaseZero,
                         dataType);
  case VendorFormat::SlicedEll:
    return api.createSlicedEll(a.reset(), f.rows, f.cols, entries, indices,
                               f.size, offsets, columns, values, kIndex32,
                               kIndex32, kBaseZero, dataType);
  case VendorFormat::Bsr:
    return api.createBsr(a.reset(), f.rows / f.size, f.cols / f.size, indices,
                         f.size, f.size, offsets, columns, values, kIndex32,
                         kIndex32, kBaseZero, dataType, kRowMajor);
  case VendorFormat::BlockedEll:
    return api.createBlockedEll(a.reset(), f.rows, f.cols, f.size,
                                indices / (f.rows / f.size) * f.size, columns,
                                values, kIndex32, kBaseZero, dataType);
  }
  return -1;
}

Status VendorSpMM::Call::prepare(const Format &format, const Gate &gate,
                                 int64_t entries, DeviceAddress csrValues,
                                 const Operands &operands, bool preprocess) {
  auto describeDense = [&](Handle *dense, int64_t rows, DeviceAddress data,
                           int code) {
    return isVector ? api.createVector(dense, rows, data, code)
                    : api.createDense(dense, rows, operands.width,
                                      operands.width, data, code, kRowMajor);
  };
  size_t bytes = 0;
  SD_TRY(check(describe(format, gate, entries, csrValues)));
  SD_TRY(check(describeDense(x.reset(), format.cols, operands.x, dataType)));
  SD_TRY(check(describeDense(y.reset(), format.rows, operands.y, resultType)));
  SD_TRY(
      check(invoke(Api::WorkspaceSize, reinterpret_cast<uintptr_t>(&bytes))));
  SD_ASSIGN(workspace, device.allocate(int64_t(bytes)));
  // Algorithms that have no preprocessing refuse it, and run all the same.
  if (preprocess)
    invoke(Api::Preprocess, workspace.address());
  return run();
}

Result<DeviceBuffer> VendorSpMM::narrowValues(DeviceAddress values,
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

Status VendorSpMM::uploadFormats(const CsrPattern &pattern, ElementType type,
                                 DeviceAddress values) {
  std::string onHost(pattern.entries() * sizeOf(type), '\0');
  SD_TRY(device.download(onHost.data(), values, std::ssize(onHost),
                         device.stream()));
  std::vector<std::shared_ptr<Format>> all = {std::make_shared<Format>(
      Format{std::nullopt, "csr", 1, pattern.rows, pattern.cols})};
  for (const VendorFormat &host : convertForVendor(pattern, onHost, type)) {
    Format format{host.kind, host.name(), host.size, host.rows, host.cols};
    SD_ASSIGN(format.offsets, device.copyToDevice(host.offsets));
    SD_ASSIGN(format.columns, device.copyToDevice(host.columns));
    SD_ASSIGN(format.values, device.copyToDevice(host.values));
    all.push_back(std::make_shared<Format>(std::move(format)));
  }
  formats = std::move(all);
  return ok();
}

Result<Baseline> VendorSpMM::measure(const Vendor &vendor, Gate &gate,
                                     const CsrPattern &pattern,
                                     ElementType type, int64_t width,
                                     const DenseForm &dense) {
  // The usual winners come first, so that the rest can be dismissed quickly.
  static const Algorithm algorithms[] = {
      {std::nullopt, true, 2, "alg1"},
      {VendorFormat::Coo, true, 1, "alg1"},
      {VendorFormat::SlicedEll, true, 5, "alg1"},
      {std::nullopt, true, 3, "alg2"},
      {VendorFormat::Coo, true, 4, "alg2"},
      {VendorFormat::Bsr, true, 6, "alg1"},
      {std::nullopt, false, 12, "alg3"},
      {VendorFormat::Coo, false, 5, "alg4"},
      {VendorFormat::Coo, false, 1, "alg1"},
      {std::nullopt, false, 6, "alg2"},
      {std::nullopt, false, 4, "alg1"},
      {VendorFormat::Coo, false, 2, "alg2"},
      {VendorFormat::Coo, false, 3, "alg3"},
      {VendorFormat::Bsr, false, 14, "alg1"},
      {VendorFormat::BlockedEll, false, 13, "alg1"}};
  if (!pattern.entries())
    return fail("the matrix has no entries");
  if (dense.epilogue)
    return fail("cuSPARSE has no epilogue");
  // A fixed seed, so that the converted formats serve every width.
  SD_ASSIGN(DeviceAddress values, gate.drawValues(1));
  DeviceBuffer narrowed;
  if (dense.half) {
    SD_ASSIGN(narrowed, narrowValues(values, pattern.entries(), *dense.half));
    values = narrowed.address();
  }
  if (formats.empty())
    SD_TRY(uploadFormats(pattern, dense.operandType(type), values));

  Baseline best{.version = vendor.version()};
  // Returns why the configuration does not count, or nothing if it does.
  auto race = [&](const Format &format, int algorithm, const char *name,
                  bool preprocess) -> Result<std::string> {
    SD_ASSIGN(Operands operands, gate.drawOperands());
    Call call(device, vendor, type, dense, algorithm, width == 1);
    if (Status ready = call.prepare(format, gate, pattern.entries(), values,
                                    operands, preprocess);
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
  SD_ASSIGN(std::string usualFault, race(*formats[0], 0, "default", false));
  best.defaultUs = best.timing.streamUs;
  for (const Algorithm &algorithm : algorithms)
    for (const auto &format : formats)
      if (format->kind == algorithm.kind &&
          algorithm.forVectors == (width == 1))
        SD_TRY(race(*format, algorithm.number, algorithm.name, true));
  if (best.config.empty())
    return fail(
        "no configuration of cuSPARSE is right; with its default call, ",
        usualFault);
  return best;
}
