//===- PlanFile.cpp - Plan files ------------------------------------------===//
//
// The format is described in docs/reference/plan-format.md. Each structure
// lists its fields once, in `visit`, for both the writer and the reader.
//
//===----------------------------------------------------------------------===//

#include "sparseditto/Runtime/Plan.h"
#include "sparseditto/Support/Files.h"

#include <cstring>
#include <zlib.h>

using namespace sparseditto;

static constexpr std::string_view kMagic = "SDITPLAN";
/// The later one adds the algebra and the operator's options. A plan that needs
/// neither has the earlier.
static constexpr uint32_t kPlainVersion = 4, kFormatVersion = 5;

namespace {

struct Header {
  char magic[8];
  uint32_t version, checksum;
  uint64_t bodyBytes;
};

template <typename T, typename Plain>
concept Maybe = std::is_same_v<std::remove_const_t<T>, Plain>;

void visit(auto &io, Maybe<Kernel> auto &v) {
  io.fields(v.name, v.ir, v.ptx, v.sm, v.binary);
}
void visit(auto &io, Maybe<PackerCall> auto &v) {
  io.fields(v.packer, v.prefix, v.parameters);
}
void visit(auto &io, Maybe<LaunchStep> auto &v) {
  io.fields(v.kernel, v.arguments, v.gridX, v.gridY, v.sharedBytes, v.block,
            v.cluster, v.overlap);
}
void visit(auto &io, Maybe<ClearStep> auto &v) { io.fields(v.buffer); }
void visit(auto &io, Maybe<ReadStep> auto &v) {
  io.fields(v.scalar, v.buffer, v.index, v.bytes);
}
void visit(auto &io, Maybe<SizeStep> auto &v) { io.fields(v.buffer, v.bytes); }
void visit(auto &io, Maybe<ReceiveStep> auto &v) { io.fields(v.scalars); }
void visit(auto &io, Maybe<GuardStep> auto &v) { io.fields(v.condition); }
void visit(auto &io, Maybe<AssignStep> auto &v) {
  io.fields(v.scalar, v.value);
}
void visit(auto &io, Maybe<Program> auto &v) {
  io.fields(v.packers, v.bindGuards, v.callGuards, v.onBind, v.onValues,
            v.onCall, v.onCount);
}
void visit(auto &io, Maybe<DenseForm> auto &v) {
  io.fields(v.half, v.halfResult, v.epilogue);
}
void visit(auto &io, Maybe<Algebra> auto &v) {
  io.fields(v.text, v.numbers, v.countsAbsent);
}
void visit(auto &io, Maybe<Plan> auto &v) {
  io.fields(v.op, v.type, v.width, v.config, v.deterministic, v.origin,
            v.kernels, v.tuned, v.generic, v.symbolic, v.maxWorkspace,
            v.pattern, v.source, v.dense);
}

class Writer {
public:
  void fields(const auto &...values) { (write(values), ...); }
  std::string bytes;

private:
  template <typename T>
  void write(const T &value) {
    if constexpr (std::is_scalar_v<T>) {
      auto number = int64_t(value);
      bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
    } else {
      visit(*this, value);
    }
  }
  void write(const std::string &text) {
    write(text.size());
    bytes += text;
  }
  template <typename T>
  void write(const std::vector<T> &list) {
    write(list.size());
    for (const T &item : list)
      write(item);
  }
  template <typename T>
  void write(const std::map<std::string, T> &table) {
    write(table.size());
    for (const auto &[key, value] : table)
      fields(key, value);
  }
  template <typename T>
  void write(const std::optional<T> &item) {
    write(item.has_value());
    if (item)
      write(*item);
  }
  void write(const Step &step) {
    write(step.index());
    std::visit([this](const auto &kind) { write(kind); }, step);
  }
};

/// After the first inconsistency it reads zeros, and `complete` is false.
class Reader {
public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}
  void fields(auto &...values) { (read(values), ...); }
  bool complete() const { return !broken && rest.empty(); }

private:
  int64_t number(int64_t least, int64_t most) {
    int64_t value = 0;
    broken |= rest.size() < sizeof(value);
    if (!broken) {
      std::memcpy(&value, rest.data(), sizeof(value));
      rest.remove_prefix(sizeof(value));
      broken = value < least || value > most;
    }
    return broken ? 0 : value;
  }
  int64_t count() { return number(0, int64_t(rest.size()) - 8); }

  void read(auto &structure) { visit(*this, structure); }
  void read(int64_t &value) { value = number(INT64_MIN, INT64_MAX); }
  void read(int &value) { value = int(number(0, INT32_MAX)); }
  void read(bool &value) { value = number(0, 1); }
  void read(ElementType &type) {
    type = ElementType(number(0, int64_t(ElementType::BF16)));
  }
  void read(Numbers &numbers) {
    numbers = Numbers(number(0, int64_t(Numbers::I1)));
  }
  void read(std::string &text) {
    int64_t size = count();
    text = rest.substr(0, size);
    rest.remove_prefix(size);
  }
  template <typename T>
  void read(std::vector<T> &list) {
    for (int64_t left = count(); left && !broken; --left)
      read(list.emplace_back());
  }
  template <typename T>
  void read(std::map<std::string, T> &table) {
    for (int64_t left = count(); left && !broken; --left) {
      std::string key;
      read(key);
      // In order, so that no value can silently replace another.
      broken |= !table.empty() && key <= table.rbegin()->first;
      read(table[key]);
    }
  }
  template <typename T>
  void read(std::optional<T> &item) {
    if (number(0, 1))
      read(item.emplace());
  }
  void read(Step &step) {
    const Step kinds[] = {LaunchStep(),  ClearStep(), ReadStep(),  SizeStep(),
                          ReceiveStep(), GuardStep(), AssignStep()};
    static_assert(std::size(kinds) == std::variant_size_v<Step>);
    step = kinds[number(0, std::size(kinds) - 1)];
    std::visit([this](auto &kind) { read(kind); }, step);
  }

  std::string_view rest;
  bool broken = false;
};

} // namespace

static uint32_t checksumOf(std::string_view body) {
  return crc32_z(0, reinterpret_cast<const Bytef *>(body.data()), body.size());
}

std::string sparseditto::serializePlan(const Plan &plan) {
  Writer writer;
  writer.fields(plan);
  bool isPlain = plan.dense.algebra.isPlain() && plan.dense.options.empty();
  if (!isPlain)
    writer.fields(plan.dense.algebra, plan.dense.options);
  Header header{{},
                isPlain ? kPlainVersion : kFormatVersion,
                checksumOf(writer.bytes),
                writer.bytes.size()};
  kMagic.copy(header.magic, sizeof(header.magic));
  return std::string(reinterpret_cast<const char *>(&header), sizeof(header)) +
         writer.bytes;
}

Result<Plan> sparseditto::parsePlan(std::string_view bytes) {
  Header header;
  if (!bytes.starts_with(kMagic))
    return fail("not a SparseDitto plan");
  if (bytes.size() < sizeof(header))
    return fail("the plan is damaged: it ends within its header");
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.version < kPlainVersion || header.version > kFormatVersion)
    return fail("the plan has format version ", header.version,
                ", and this SparseDitto reads versions ", kPlainVersion,
                " and ", kFormatVersion);
  std::string_view body = bytes.substr(sizeof(header));
  if (header.bodyBytes != body.size())
    return fail("the plan is damaged: its header promises ", header.bodyBytes,
                " bytes, and ", body.size(), " follow");
  if (header.checksum != checksumOf(body))
    return fail("the plan is damaged: its checksum is wrong");
  Plan plan;
  Reader reader(body);
  reader.fields(plan);
  if (header.version > kPlainVersion)
    reader.fields(plan.dense.algebra, plan.dense.options);
  if (!reader.complete() || plan.width < 0 || plan.width > kMaxExtent ||
      plan.maxWorkspace < 0 || !checkForm(plan.dense, plan.type))
    return fail("the plan is damaged: its contents are inconsistent");
  return plan;
}

Status sparseditto::writePlan(const std::string &path, const Plan &plan) {
  return writeFile(path, {serializePlan(plan)});
}

Result<Plan> sparseditto::readPlan(const std::string &path) {
  SD_ASSIGN(std::string bytes, readFile(path));
  Result<Plan> plan = parsePlan(bytes);
  if (!plan)
    return fail("'", path, "': ", plan.message());
  return plan;
}
