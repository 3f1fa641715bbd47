//===- Records.cpp - The file format of tuning records --------------------===//

#include "sparseditto/Agent/Records.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"
#include "sparseditto/Matrix/IO.h"
#include "sparseditto/Support/Files.h"
#include "sparseditto/Support/Json.h"
#include "sparseditto/Support/LockedFile.h"
#include "sparseditto/Support/Streams.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>
#include <unistd.h>

using namespace sparseditto;
namespace json = llvm::json;

static constexpr int kRecordVersion = 1;
static constexpr llvm::StringLiteral kOpening = R"({"sparseditto_record":)";

TuningRecord TuningRecord::of(std::string matrix, const Problem &problem,
                              std::span<const Candidate> candidates) {
  TuningRecord record{std::move(matrix), problem};
  for (const Candidate &candidate : candidates)
    if (candidate.isRight() && candidate.trial.timing) {
      record.times.emplace_back(candidate.design, candidate.us());
      record.clocks.push_back(
          candidate.trial.timing->clocks.value_or(Clocks()));
    }
  return record;
}

static std::string printRecord(const TuningRecord &record) {
  const Problem &problem = record.problem;
  std::string line;
  llvm::raw_string_ostream stream(line);
  json::OStream out(stream);
  auto number = [&](const char *format, double value) {
    out.rawValue(
        [&](llvm::raw_ostream &raw) { raw << llvm::format(format, value); });
  };
  out.object([&] {
    out.attribute("sparseditto_record", kRecordVersion);
    out.attribute("matrix", validUtf8(record.matrix));
    out.attribute("op", problem.signature.op);
    out.attribute("dtype", problem.signature.form());
    out.attribute("width", problem.signature.width);
    out.attribute("device", problem.target.name);
    out.attribute("sm", problem.target.sm);
    out.attribute("multiprocessors", problem.target.multiprocessors);
    out.attribute("shared_bytes", problem.target.sharedBytesPerBlock);
    out.attribute("l2_bytes", problem.target.l2Bytes);
    out.attributeObject("features", [&] {
      for (const FeatureInfo &feature : featureTable()) {
        double value = problem.features.*feature.member;
        out.attributeBegin(feature.name);
        number(value == std::floor(value) ? "%.0f" : "%.6g", value);
        out.attributeEnd();
      }
    });
    if (llvm::any_of(record.clocks,
                     [](const Clocks &own) { return own.smMhz; }))
      out.attributeArray("clocks", [&] {
        for (const Clocks &own : record.clocks)
          out.value(
              json::Array{own.smMhz, own.memoryMhz, own.throttle, own.moved});
      });
    out.attributeArray("times", [&] {
      for (const auto &[design, us] : record.times)
        out.array([&] {
          out.value(printDesign(design));
          number("%.4g", us);
        });
    });
  });
  return line + "\n";
}

/// The inverse of Signature::form.
static Status readForm(const std::string &text, Signature &signature) {
  using enum ElementType;
  auto [name, semiring] = llvm::StringRef(text).split(" in ");
  for (NumberType type :
       {NumberType{}, {.type = F64}, {Numbers::I32}, {Numbers::I1}})
    if (!semiring.empty() && name == nameOf(type.numbers, type.type)) {
      SD_ASSIGN(Semiring ring, Semiring::parse(semiring, type));
      signature = Signature::of(signature.op, type.type, signature.width);
      signature.dense.algebra = ring.algebra();
      return operatorOf(signature).checkSignature(signature);
    }
  OperatorOptions options;
  for (llvm::StringRef option : llvm::drop_begin(llvm::split(text, "; ")))
    options.emplace(option.split(" = "));
  for (ElementType type : {F32, F64, F16, BF16})
    for (bool halfResult : {false, isHalf(type)})
      for (bool epilogue : {false, true}) {
        signature = Signature::of(signature.op, type, signature.width);
        signature.dense.halfResult = halfResult;
        signature.dense.epilogue = epilogue;
        signature.dense.options = options;
        if (signature.form() == text)
          return operatorOf(signature).checkSignature(signature);
      }
  return fail("unknown type '", text, "'");
}

static Result<std::vector<Clocks>> parseClocks(const json::Value &value,
                                               size_t count) {
  const json::Array *items = value.getAsArray();
  if (!items || items->size() != count)
    return fail("there must be as many clocks as times");
  std::vector<Clocks> all;
  json::Path::Root root;
  for (const json::Value &item : *items) {
    const json::Array *parts = item.getAsArray();
    Clocks &own = all.emplace_back();
    if (!parts || parts->size() != 4 ||
        !fromJSON((*parts)[0], own.smMhz, root) ||
        !fromJSON((*parts)[1], own.memoryMhz, root) ||
        !fromJSON((*parts)[2], own.throttle, root) ||
        !fromJSON((*parts)[3], own.moved, root) || own.smMhz < 0)
      return fail("clocks must be the SM's and the memory's MHz, the "
                  "throttling, and whether they moved");
  }
  return all;
}

/// Most designs recur in many records, and parsing takes most of the time, so
/// they are kept in `known`.
static Result<TuningRecord> parseRecord(const json::Value &value,
                                        llvm::StringMap<Design> &known) {
  const json::Object *object = value.getAsObject();
  std::optional<int64_t> version =
      object ? object->getInteger("sparseditto_record") : std::nullopt;
  if (!version)
    return fail("this is not a tuning record");
  if (*version != kRecordVersion)
    return fail("the record has format version ", *version,
                ", and this SparseDitto reads version ", kRecordVersion);
  std::string matrix, type;
  Signature signature;
  DeviceInfo target{.emulated = false};
  std::map<std::string, double> values;
  json::Path::Root root("record");
  json::ObjectMapper fields(value, root);
  if (!fields.map("matrix", matrix) || !fields.map("op", signature.op) ||
      !fields.map("dtype", type) || !fields.map("width", signature.width) ||
      !fields.map("device", target.name) || !fields.map("sm", target.sm) ||
      !fields.map("multiprocessors", target.multiprocessors) ||
      !fields.map("shared_bytes", target.sharedBytesPerBlock) ||
      !fields.map("l2_bytes", target.l2Bytes) ||
      !fields.map("features", values))
    return fail(llvm::toString(root.getError()));
  SD_TRY(findOperator(signature.op));
  SD_TRY(readForm(type, signature));
  if (signature.width < 0 || signature.width > kMaxExtent ||
      target.multiprocessors < 1 || target.l2Bytes < 1)
    return fail("the width or the device's sizes are out of range");
  Features features;
  for (const FeatureInfo &feature : featureTable()) {
    auto found = values.find(feature.name);
    if (found == values.end() || !(found->second >= 0 && found->second < 1e30))
      return fail("the feature '", feature.name,
                  "' is missing or out of range");
    features.*feature.member = found->second;
  }

  TuningRecord record{matrix, {signature, features, target}};
  const json::Array *times = object->getArray("times");
  if (!times)
    return fail("the record has no times");
  for (const json::Value &item : *times) {
    const json::Array *pair = item.getAsArray();
    double us =
        pair && pair->size() == 2 ? (*pair)[1].getAsNumber().value_or(0) : 0;
    if (!(us > 0 && us < 1e30))
      return fail("a time must be a config and its microseconds, above 0");
    llvm::StringRef config = (*pair)[0].getAsString().value_or("");
    if (!known.contains(config)) {
      SD_ASSIGN(known[config], parseDesign(config));
    }
    SD_TRY(checkDesign(known[config], signature, target));
    record.times.emplace_back(known[config], us);
  }
  if (const json::Value *clocks = object->get("clocks")) {
    SD_ASSIGN(record.clocks, parseClocks(*clocks, times->size()));
  }
  return record;
}

/// Whether it is the beginning of one record, and no more.
static bool isCutShort(llvm::StringRef line) {
  return kOpening.starts_with(line.take_front(kOpening.size())) &&
         !line.split(R"("times":)").second.contains("]}") &&
         !line.substr(1).contains(kOpening);
}

Result<std::vector<TuningRecord>>
sparseditto::readRecords(const std::string &path) {
  SD_ASSIGN(std::string bytes, readUnpacked(path));
  llvm::StringRef text = bytes;
  text.consume_front("\xEF\xBB\xBF");
  llvm::StringMap<Design> known;
  std::vector<TuningRecord> records;
  int64_t number = 0;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    ++number;
    if (line.trim().empty())
      continue;
    Result<json::Value> value = parseJson(line);
    Result<TuningRecord> record =
        value ? parseRecord(*value, known)
              : fail("this is not a tuning record: ", value.message());
    if (record)
      records.push_back(std::move(*record));
    else if (line.end() != text.end() || !isCutShort(line))
      return fail("'", path, "', line ", number, ": ", record.message());
  }
  return records;
}

/// Drops a last line that a kill has cut short, and ends any other.
static bool mendLastLine(int file) {
  off_t end = lseek(file, 0, SEEK_END), start = end;
  for (char c = 0;
       start > 0 && pread(file, &c, 1, start - 1) == 1 && c != '\n';)
    --start;
  std::string line(end - start, '\0');
  if (pread(file, line.data(), line.size(), start) != std::ssize(line))
    return false;
  if (isCutShort(line))
    return ftruncate(file, start) == 0;
  return write(file, "\n", 1) == 1;
}

static Status appendLine(const std::string &path, const std::string &line) {
  SD_ASSIGN(LockedFile lock, LockedFile::open(path));
  int file = lock.descriptor();
  std::string opening(kOpening.size(), '\0');
  opening.resize(
      std::max<ssize_t>(0, pread(file, opening.data(), opening.size(), 0)));
  if (!kOpening.starts_with(opening))
    return fail("cannot add to '", path,
                "': it holds something other than uncompressed tuning records");
  if (!mendLastLine(file))
    return fail("cannot write '", path, "': ", std::strerror(errno));
  return lock.append(line);
}

Status sparseditto::checkRecordFile(const std::string &path) {
  if (isStream(path) || access(path.c_str(), F_OK) != 0)
    return checkWritable(path);
  return appendLine(path, "");
}

Status sparseditto::appendRecord(const std::string &path,
                                 const TuningRecord &record) {
  std::string line = printRecord(record);
  return isStream(path) ? continueStream(path, line) : appendLine(path, line);
}
