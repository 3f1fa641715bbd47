//===- Workspace.cpp - What the tuning passes share -----------------------===//

#include "Workspace.h"

using namespace sparseditto;

Result<Tuner *> Workspace::tuner(const std::string &device) {
  if (!startedTuner) {
    SD_ASSIGN(startedTuner, Tuner::create(device));
  }
  return startedTuner.get();
}

Result<Problem> Workspace::problemOf(TunableOp op, const std::string &device) {
  SD_ASSIGN(const Tuner *started, tuner(device));
  return Problem{signatureOf(op), featuresOf(op).getFeatures(),
                 started->target(), bool(op.getDeterministicAttr())};
}
