//===- PatternHash.cpp - Plans that are bound to a pattern ----------------===//

#include "sparseditto/Runtime/PatternHash.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

using namespace sparseditto;

std::string sparseditto::hashPatterns(const CsrPattern &a,
                                      const CsrPattern *b) {
  sha256_ctx context;
  sha256_init(&context);
  auto add = [&](std::span<const int32_t> words) {
    if (!words.empty())
      sha256_update(&context, words.size_bytes(),
                    reinterpret_cast<const uint8_t *>(words.data()));
  };
  for (const CsrPattern *pattern : {&a, b}) {
    if (!pattern)
      continue;
    const int32_t shape[] = {pattern->rows, pattern->cols};
    add(shape);
    add(pattern->rowPtr);
    add(pattern->colIdx);
  }
  uint8_t digest[SHA256_DIGEST_SIZE];
  sha256_digest(&context, sizeof(digest), digest);
  std::string text(2 * sizeof(digest), '0');
  base16_encode_update(text.data(), sizeof(digest), digest);
  return text;
}

Status sparseditto::checkPatterns(const Plan &plan, const CsrPattern &a,
                                  const CsrPattern *b) {
  if (!plan.pattern.empty() && plan.pattern != hashPatterns(a, b))
    return fail("the tuned kernels were checked on another pattern");
  return ok();
}
