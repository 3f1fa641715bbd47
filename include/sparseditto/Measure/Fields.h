//===- Fields.h - Measurements as JSON --------------------------*- C++ -*-===//
//
// Each structure lists its fields once, for the writer and the reader. The
// tuning cache and the reports of sd-run show these names, so they must stay.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_MEASURE_FIELDS_H
#define SPARSEDITTO_MEASURE_FIELDS_H

#include "sparseditto/Measure/Profile.h"
#include "sparseditto/Measure/Trial.h"
#include "sparseditto/Runtime/Device.h"
#include "sparseditto/Support/Json.h"

namespace sparseditto {

void visitFields(auto &io, Clocks &v) {
  io("sm_mhz", v.smMhz);
  io("memory_mhz", v.memoryMhz);
  io("throttle", v.throttle);
  io("repeats", v.repeats);
  io("moved", v.moved);
}

void visitFields(auto &io, Timing &v) {
  io("us", v.us);
  io("stream_us", v.streamUs);
  io("clocks", v.clocks);
  io("joules", v.joules);
  io("back_to_back_us", v.backToBackUs);
}

void visitFields(auto &io, Peer &v) {
  io("library", v.library);
  io("version", v.version);
  io("config", v.config);
  io("timing", v.timing);
}

void visitFields(auto &io, Baseline &v) {
  io("config", v.config);
  io("timing", v.timing);
  io("default_us", v.defaultUs);
  io("version", v.version);
  io("peers", v.peers);
}

void visitFields(auto &io, Trial &v) {
  io("status", v.verdict);
  io("message", v.message);
  io("timing", v.timing);
  io("pack_s", v.packSeconds);
  io("packed_bytes", v.layoutBytes);
  io("result_entries", v.resultEntries);
  io("peak_bytes", v.peakBytes);
}

void visitFields(auto &io, Survey &v) {
  io("bytes_per_us", v.bytesPerUs);
  io("meter_failure", v.meterFailure);
}

void visitFields(auto &io, DeviceInfo &v) {
  io("name", v.name);
  io("emulated", v.emulated);
  io("sm", v.sm);
  io("multiprocessors", v.multiprocessors);
  io("shared_bytes", v.sharedBytesPerBlock);
  io("l2_bytes", v.l2Bytes);
}

void visitFields(auto &io, KernelResources &v) {
  io("name", v.name);
  io("block", v.block);
  io("registers", v.registers);
  io("local_bytes", v.localBytes);
  io("static_shared_bytes", v.sharedBytes);
}

void visitFields(auto &io, Counters &v) {
  for (const CounterInfo &counter : kCounters)
    io(counter.name, v.*counter.member);
}

void visitFields(auto &io, Profile &v) {
  io("bytes_per_us", v.bytesPerUs);
  io("kernels", v.kernels);
  io("counters", v.counters);
  io("counter_failure", v.counterFailure);
}

template <typename T>
concept HasFields = requires(int io, T value) { visitFields(io, value); };

// LLVM finds toJSON and fromJSON by their names, and has those for scalars,
// optionals and vectors.

inline llvm::json::Value toJSON(Verdict verdict) { return nameOf(verdict); }

llvm::json::Value toJSON(HasFields auto value) {
  llvm::json::Object object;
  auto write = [&]<typename Field>(const char *name, Field &field) {
    if constexpr (std::is_same_v<Field, std::string>)
      object[name] = validUtf8(field);
    else
      object[name] = field;
  };
  visitFields(write, value);
  return object;
}

inline bool fromJSON(const llvm::json::Value &from, Verdict &verdict,
                     llvm::json::Path) {
  using enum Verdict;
  for (Verdict known : {Ok, Wrong, Failed, Timeout})
    if (from.getAsString() == nameOf(verdict = known))
      return true;
  return false;
}

bool fromJSON(const llvm::json::Value &from, HasFields auto &value,
              llvm::json::Path path) {
  const llvm::json::Object *object = from.getAsObject();
  bool complete = object != nullptr;
  auto read = [&](const char *name, auto &field) {
    // Older entries lack some optional fields. Only those may be null.
    const llvm::json::Value null = nullptr,
                            *found = complete ? object->get(name) : nullptr;
    complete = complete && fromJSON(found ? *found : null, field, path);
  };
  visitFields(read, value);
  return complete;
}

template <typename T>
llvm::json::Value toJson(const T &value) {
  return value;
}

template <typename T>
Result<T> fromJson(const llvm::json::Value &from) {
  llvm::json::Path::Root root;
  if (T value{}; fromJSON(from, value, root))
    return value;
  return fail("a field is missing or of a wrong type");
}

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_FIELDS_H
