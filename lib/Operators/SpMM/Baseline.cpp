//===- Baseline.cpp - The vendor's fastest right products -----------------===//

#include "VendorCall.h"
#include "sparseditto/Measure/Cublas.h"
#include "sparseditto/Support/Memory.h"

#include <cstring>

using namespace sparseditto;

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

namespace {

/// The configurations of one library on the gate's task.
struct LibraryRace {
  /// Each returns why the configuration does not count, or nothing if it does.
  /// `prepare` makes the first call too.
  Result<std::string>
  enter(const std::string &config,
        llvm::function_ref<Result<Work>(const Operands &)> prepare);
  Result<std::string> enter(const Vendor &vendor, const VendorFormat &format,
                            const VendorAlgorithm &algorithm);
  Status runSparse(const Vendor &vendor, std::span<const VendorFormat> formats);
  Status runDense(const Cublas &cublas);

  Device &device;
  Gate &gate;
  CallContext &context;
  const CsrPattern &pattern;
  const Signature &signature;
  /// In CSR order.
  DeviceAddress values;
  /// The config is empty until one is right.
  Peer best;
};

} // namespace

Result<std::string>
LibraryRace::enter(const std::string &config,
                   llvm::function_ref<Result<Work>(const Operands &)> prepare) {
  SD_ASSIGN(Operands operands, gate.drawOperands());
  Result<Work> call = prepare(operands);
  if (!call)
    return call.message();
  Timing &least = best.timing;
  bool isFirst = best.config.empty();
  // Calls that do not overlap gain next to nothing from a kernel between them.
  double toBeat = isFirst ? 0 : std::max(least.streamUs, 1.2 * least.us);
  SD_ASSIGN(Timing timing, timeCalls(device, *call, toBeat));
  if (!isFirst && timing.us > toBeat)
    return "it is slower";
  SD_ASSIGN(timing, context.complete(*call, timing));
  SD_ASSIGN(Finding finding, gate.checkProduct());
  if (!finding.empty())
    return finding;
  Timing other = timing;
  if (isFirst || timing.us < least.us) {
    best.config = config;
    std::swap(least, other);
  }
  if (!isFirst) {
    least.streamUs = std::min(least.streamUs, other.streamUs);
    least.backToBackUs = std::min(least.backToBackUs, other.backToBackUs);
  }
  return "";
}

Result<std::string> LibraryRace::enter(const Vendor &vendor,
                                       const VendorFormat &format,
                                       const VendorAlgorithm &algorithm) {
  VendorCall call{vendor.api, vendor.handle, signature, algorithm.number};
  call.isPlanned = algorithm.isPlanned;
  return enter(concat(format.name, "/", algorithm.name),
               [&](const Operands &operands) -> Result<Work> {
                 SD_TRY(call.prepare(device, format, gate, pattern.entries(),
                                     values, operands,
                                     /*preprocess=*/algorithm.number != 0));
                 return Work([&] { return call.run(); });
               });
}

Status LibraryRace::runSparse(const Vendor &vendor,
                              std::span<const VendorFormat> formats) {
  for (const VendorAlgorithm &algorithm : kVendorAlgorithms)
    for (const VendorFormat &format : formats)
      if (format.kind == algorithm.kind &&
          algorithm.forVectors == (signature.width == 1) &&
          (!algorithm.isPlanned || vendor.plansSpMV()))
        SD_TRY(enter(vendor, format, algorithm));
  return ok();
}

Status LibraryRace::runDense(const Cublas &cublas) {
  int64_t bytes = sizeOf(signature.operandType());
  int64_t all = bytes * pattern.rows * pattern.cols;
  // A matrix that has no room as a dense one has no such baseline.
  Result<DeviceBuffer> matrix = device.allocate(all);
  if (!matrix || !checkMemory(all, "a dense matrix"))
    return ok();
  std::string entries(pattern.entries() * bytes, '\0');
  SD_TRY(device.download(entries.data(), values, std::ssize(entries),
                         device.stream()));
  for (bool byRows : {true, false}) {
    std::string dense(all, '\0');
    for (int64_t row = 0; row < pattern.rows; ++row)
      for (int64_t p = pattern.rowPtr[row]; p < pattern.rowPtr[row + 1]; ++p) {
        int64_t column = pattern.colIdx[p];
        int64_t place =
            byRows ? row * pattern.cols + column : column * pattern.rows + row;
        std::memcpy(&dense[place * bytes], &entries[p * bytes], bytes);
      }
    SD_TRY(device.upload(matrix->address(), dense.data(), all));
    for (Cublas::Routine routine : Cublas::routinesFor(signature))
      SD_TRY(enter(concat(byRows ? "rows/" : "columns/", nameOf(routine)),
                   [&](const Operands &operands) -> Result<Work> {
                     SD_ASSIGN(Work call,
                               cublas.product(routine, signature,
                                              {matrix->address(), pattern.rows,
                                               pattern.cols, byRows},
                                              operands));
                     SD_TRY(call());
                     return call;
                   }));
  }
  return ok();
}

Result<Baseline> sparseditto::measureSpMM(Device &device, const Vendor &vendor,
                                          Gate &gate, CallContext &context,
                                          const CsrPattern &pattern,
                                          const Signature &signature,
                                          std::vector<VendorFormat> &formats) {
  const DenseForm &dense = signature.dense;
  if (!pattern.entries())
    return fail("the matrix has no entries");
  if (!dense.algebra.isPlain())
    return fail("cuSPARSE has only sums of products");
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

  LibraryRace start{device, gate, context, pattern, signature, values};
  LibraryRace toolkit = start;
  // Where the default call is wrong, another algorithm may still be right.
  SD_ASSIGN(std::string usualFault,
            toolkit.enter(vendor, formats[0], {.name = "default"}));
  double defaultUs = toolkit.best.timing.streamUs;
  SD_TRY(toolkit.runSparse(vendor, formats));
  if (toolkit.best.config.empty())
    return fail(
        "no configuration of cuSPARSE is right; with its default call, ",
        usualFault);

  std::vector<Peer> peers;
  auto addPeer = [&](const char *library, std::optional<std::string> version,
                     const Peer &best) {
    if (!best.config.empty())
      peers.push_back(
          {library, version.value_or("-"), best.config, best.timing});
  };
  if (const Vendor *newer = vendor.newer.get()) {
    LibraryRace race = start;
    SD_TRY(race.runSparse(*newer, formats));
    addPeer(Peer::kSparse, newer->version(), race.best);
  }
  if (50 * pattern.entries() >= int64_t(pattern.rows) * pattern.cols)
    if (const Cublas *cublas = vendor.cublas()) {
      LibraryRace race = start;
      SD_TRY(race.runDense(*cublas));
      addPeer(Peer::kDense, cublas->version(), race.best);
    }
  return Baseline{toolkit.best.config, toolkit.best.timing, defaultUs,
                  vendor.version(), std::move(peers)};
}
