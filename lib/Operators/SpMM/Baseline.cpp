//===- Baseline.cpp - The fastest right cuSPARSE configuration ------------===//

#include "VendorCall.h"
#include "sparseditto/Measure/Timer.h"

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

Result<Baseline> sparseditto::measureSpMM(Device &device, const Vendor &vendor,
                                          Gate &gate, const CsrPattern &pattern,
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
  for (const auto &algorithm : kVendorAlgorithms)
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
