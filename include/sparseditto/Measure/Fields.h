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
}

void visitFields(auto &io, Baseline &v) {
  io("config", v.config);
  io("timing", v.timing);
  io("default_us", v.defaultUs);
  io("version", v.version);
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
concept JsonScalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

struct FieldWriter {
  void operator()(const char *name, auto &field) {
    object[name] = write(field);
  }

  static llvm::json::Value write(Verdict &verdict) { return nameOf(verdict); }
  static llvm::json::Value write(std::string &text) { return validUtf8(text); }
  template <typename T>
  static llvm::json::Value write(std::optional<T> &value) {
    return value ? write(*value) : nullptr;
  }
  template <typename T>
  static llvm::json::Value write(std::vector<T> &items) {
    llvm::json::Array array;
    for (T &item : items)
      array.push_back(write(item));
    return array;
  }
  template <typename T>
  static llvm::json::Value write(T &value) {
    if constexpr (JsonScalar<T>) {
      return value;
    } else {
      FieldWriter fields;
      visitFields(fields, value);
      return std::move(fields.object);
    }
  }

  llvm::json::Object object;
};

struct FieldReader {
  void operator()(const char *name, auto &field) {
    const llvm::json::Value *value = object ? object->get(name) : nullptr;
    complete = complete && value && read(*value, field);
  }
  /// Older entries lack some of these.
  template <typename T>
  void operator()(const char *name, std::optional<T> &field) {
    const llvm::json::Value *value = object ? object->get(name) : nullptr;
    complete = complete && (!value || read(*value, field));
  }

  static bool read(const llvm::json::Value &from, Verdict &verdict) {
    using enum Verdict;
    for (Verdict known : {Ok, Wrong, Failed, Timeout})
      if (from.getAsString() == nameOf(verdict = known))
        return true;
    return false;
  }
  template <typename T>
  static bool read(const llvm::json::Value &from, std::optional<T> &value) {
    return from.getAsNull() || read(from, value.emplace());
  }
  template <typename T>
  static bool read(const llvm::json::Value &from, std::vector<T> &items) {
    const llvm::json::Array *array = from.getAsArray();
    return array && llvm::all_of(*array, [&](const llvm::json::Value &item) {
             return read(item, items.emplace_back());
           });
  }
  template <typename T>
  static bool read(const llvm::json::Value &from, T &value) {
    if constexpr (JsonScalar<T>) {
      llvm::json::Path::Root root;
      return llvm::json::fromJSON(from, value, root);
    } else {
      FieldReader fields{from.getAsObject()};
      visitFields(fields, value);
      return fields.complete;
    }
  }

  const llvm::json::Object *object;
  bool complete = true;
};

template <typename T>
llvm::json::Value toJson(T value) {
  return FieldWriter::write(value);
}

template <typename T>
Result<T> fromJson(const llvm::json::Value &from) {
  if (T value{}; FieldReader::read(from, value))
    return value;
  return fail("a field is missing or of a wrong type");
}

} // namespace sparseditto

#endif // SPARSEDITTO_MEASURE_FIELDS_H
