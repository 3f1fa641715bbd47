//===- CacheEntry.cpp - The file format of the tuning cache ---------------===//

#include "sparseditto/Agent/TuningCache.h"
#include "sparseditto/Measure/Fields.h"

#include "llvm/Support/BLAKE3.h"

using namespace sparseditto;
namespace json = llvm::json;

namespace sparseditto {

static void visitFields(auto &io, Candidate &v) {
  io("config", v.config);
  io("predicted_us", v.predictedUs);
  std::optional source =
      v.source.empty() ? std::nullopt : std::optional(validUtf8(v.source));
  io("source", source);
  v.source = source.value_or("");
  visitFields(io, v.trial);
}

static void visitFields(auto &io, CacheEntry &v) {
  io("key", v.key);
  io("task", v.description);
  io("budget", v.budget);
  io("fingerprint", v.fingerprint);
  io("device", v.report.device.name);
  io("emulated", v.report.device.emulated);
  io("best", v.report.best);
  io("candidates", v.report.candidates);
  io("cusparse", v.report.baseline);
  io("cusparse_failure", v.report.baselineFailure);
  io("tune_s", v.report.seconds);
  io("floor_us", v.report.floorUs);
}

} // namespace sparseditto

std::string sparseditto::hashOf(llvm::StringRef bytes) {
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(bytes)),
                     /*LowerCase=*/true);
}

static std::string headerOf(llvm::StringRef body) {
  return concat("SDITTUNE ", kCacheFormatVersion, " ", hashOf(body));
}

std::string sparseditto::serializeEntry(const CacheEntry &entry) {
  std::string body;
  llvm::raw_string_ostream(body) << toJson(entry) << "\n";
  return concat(headerOf(body), "\n", body);
}

Result<CacheEntry> sparseditto::parseEntry(llvm::StringRef bytes) {
  auto [header, body] = bytes.split('\n');
  if (header != headerOf(body))
    return fail("the entry is damaged, or of another format version");
  Result<json::Value> value = parseJson(body);
  if (!value)
    return fail("the entry is damaged: ", value.message());
  Result<CacheEntry> entry = fromJson<CacheEntry>(*value);
  return entry ? entry : fail("the entry is damaged: ", entry.message());
}
