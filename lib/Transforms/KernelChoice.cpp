//===- KernelChoice.cpp - Which kernels an op gets ------------------------===//

#include "KernelChoice.h"
#include "sparseditto/Codegen/Compile.h"

using namespace mlir;
using namespace sparseditto;

static Result<DeviceInfo> describeChip(StringRef name) {
  int sm = 0;
  const Chip *chip =
      name.starts_with("sm_") && !name.drop_front(3).getAsInteger(10, sm)
          ? nearestChip(sm)
          : nullptr;
  if (!chip)
    return fail("chip=", name.str(),
                " is not supported; expected sm_80 or a later one");
  // A newer chip may have less shared memory than an older one.
  if (chip->sm != sm)
    chip = std::ranges::min_element(kChips, {}, &Chip::sharedKibibytes);
  return DeviceInfo{.name = name.str(),
                    .emulated = false,
                    .sm = sm,
                    .sharedBytesPerBlock = int64_t(chip->sharedKibibytes)
                                           << 10};
}

Status sparseditto::checkChip(StringRef chip) {
  if (!chip.empty())
    SD_TRY(describeChip(chip));
  return ok();
}

Result<KernelChoice>
sparseditto::choiceOf(TunableOp op, StringRef chip,
                      const std::optional<DeviceInfo> &device) {
  ConfigAttr config = op.getConfigAttr();
  if (!config)
    emitRemark(op.getLoc(), "this op is not tuned, so it gets the generic "
                            "config; see --sparseditto-tune");
  TuningAttr record = op.getTuningAttr();
  DeviceInfo target =
      device.value_or(record ? record.getTarget() : DeviceInfo());
  if (!chip.empty()) {
    SD_ASSIGN(target, describeChip(chip));
    if (record && record.getSm() == target.sm)
      target.sharedBytesPerBlock = record.getSharedBytes();
  }
  Signature signature = signatureOf(op);
  Design design = config ? config.getDesign() : genericDesign(signature);
  SD_TRY(checkConfig(op, design, target));
  return KernelChoice{std::move(design), std::move(signature),
                      std::move(target)};
}
