//===- Sources.h - Trying sources on the test device ------------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_LLM_SOURCES_H
#define SPARSEDITTO_UNITTESTS_LLM_SOURCES_H

#include "Products.h"

#include "sparseditto/Measure/Workbench.h"

namespace sparseditto {

/// Skips its tests where NVRTC is missing.
struct NeedsNvrtc : testing::Test {
  void SetUp() override {
    if (Status found = findCudaCompiler(); !found)
      GTEST_SKIP() << found.message();
  }
};

inline Patterns patternsOf(const Signature &signature,
                           const CsrPattern &pattern) {
  auto shared = std::make_shared<const CsrPattern>(pattern);
  return {shared,
          operatorOf(signature).operand == Operand::Sparse ? shared : nullptr};
}

inline Result<Plan> writtenPlan(const std::string &source,
                                const Signature &signature,
                                const CsrPattern &pattern) {
  return buildWrittenPlan(
      source,
      operatorOf(signature).contract()->stamp(patternsOf(signature, pattern)),
      signature, testDevice().info());
}

inline Status passGate(const Plan &plan, const CsrPattern &pattern) {
  Workbench workbench(testDevice(), findHarness);
  workbench.setPatterns(patternsOf(signatureOf(plan), pattern));
  Trial trial = workbench.runTrial(plan, kUntimed);
  return trial.verdict == Verdict::Ok
             ? ok()
             : fail(nameOf(trial.verdict), ": ", trial.message);
}

inline Status passGate(const std::string &source, const Signature &signature,
                       const CsrPattern &pattern) {
  SD_ASSIGN(Plan plan, writtenPlan(source, signature, pattern));
  return passGate(plan, pattern);
}

inline std::string replaced(std::string text, std::string_view from,
                            std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

} // namespace sparseditto

#endif // SPARSEDITTO_UNITTESTS_LLM_SOURCES_H
