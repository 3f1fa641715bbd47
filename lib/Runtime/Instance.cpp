//===- Instance.cpp - A program bound to a pattern ------------------------===//

#include "sparseditto/Runtime/Instance.h"

#include <algorithm>
#include <cassert>

using namespace sparseditto;

static constexpr const char *kMailbox = "mailbox";
static constexpr size_t kMailboxWords = 16;

template <typename Actions>
static Status run(const Actions &actions, Stream stream) {
  for (const auto &action : actions)
    SD_TRY(action(stream));
  return ok();
}

static Result<int64_t> evaluateWithin(const Expression &expression,
                                      int64_t most) {
  SD_ASSIGN(int64_t value, expression.evaluate());
  if (value < 0 || value > most)
    return fail("'", expression.text(), "' is ", value, ", outside 0..", most);
  return value;
}

static bool holds(const Expression &guard) {
  Result<int64_t> value = guard.evaluate();
  return value && *value;
}

Instance::Instance(Device &device, ElementType type,
                   std::shared_ptr<const PackedPattern> packed)
    : device(device), type(type), packed(std::move(packed)),
      input(variables["input"]), x(variables["x"]), y(variables["y"]),
      width(variables["width"]), ldx(variables["ldx"]), ldy(variables["ldy"]),
      alpha(variables["alpha"]), beta(variables["beta"]) {
  for (const auto &[name, value] : this->packed->scalars)
    variables[name] = value;
  for (const auto &[name, buffer] : this->packed->buffers)
    variables[name] = int64_t(buffer.address());
}

Instance::~Instance() = default;

Result<std::unique_ptr<Instance>>
Instance::create(Device &device, const Plan &plan, const Program &program,
                 std::shared_ptr<const PackedPattern> packed,
                 const Inputs &inputs, Kernels loaded, Memory memory) {
  std::unique_ptr<Instance> self(
      new Instance(device, plan.type, std::move(packed)));
  self->variables.insert(inputs.begin(), inputs.end());
  self->kernels = std::move(loaded);
  self->memory = memory;
  self->dense = plan.dense;
  if (plan.dense.epilogue) {
    self->bias = &self->variables["bias"];
    self->hasColumnBias = &self->variables["hasColumnBias"];
    self->hasRowBias = &self->variables["hasRowBias"];
    self->relu = &self->variables["relu"];
  }
  for (const std::string &text : program.bindGuards) {
    SD_ASSIGN(Expression guard, self->expression(text));
    if (!holds(guard))
      return fail("the guard '", text, "' does not hold");
  }
  SD_ASSIGN(self->onBind, self->prepare(plan, program.onBind));
  SD_ASSIGN(self->onValues, self->prepare(plan, program.onValues));
  SD_ASSIGN(self->onCount, self->prepare(plan, program.onCount));
  for (const Step &step : program.onCount)
    if (const auto *size = std::get_if<SizeStep>(&step))
      self->countBuffers.push_back(size->buffer);
  SD_ASSIGN(self->onCall, self->prepare(plan, program.onCall));
  auto overlaps = [](const Step &step) {
    const auto *launch = std::get_if<LaunchStep>(&step);
    return launch && launch->overlap;
  };
  if (!program.onValues.empty() &&
      std::ranges::any_of(program.onCall, overlaps)) {
    SD_ASSIGN(self->fence, self->allocate(4));
  }
  for (const std::string &text : program.callGuards) {
    SD_ASSIGN(self->callGuards.emplace_back(), self->expression(text));
  }
  SD_TRY(run(self->onBind, device.stream()));
  if (!program.onBind.empty())
    SD_TRY(device.synchronize(device.stream()));
  if (auto strip = self->variables.find(kStripName);
      strip != self->variables.end())
    self->stripWidth = &strip->second;
  return self;
}

int64_t Instance::strip() const {
  // A grid has fewer than 2^16 column tiles, and a tile may be one column.
  constexpr int64_t kWidest = 1 << 15;
  return stripWidth ? std::clamp<int64_t>(*stripWidth, 1, kWidest) : kWidest;
}

std::vector<int64_t> Instance::save() const {
  std::vector<int64_t> saved;
  saved.reserve(variables.size());
  for (const auto &[name, value] : variables)
    saved.push_back(value);
  return saved;
}

void Instance::restore(std::span<const int64_t> saved) {
  assert(saved.size() == variables.size() && "it has other names");
  for (auto next = saved.begin(); auto &[name, value] : variables)
    value = *next++;
}

Status Instance::setValues(DeviceAddress values, Stream stream, bool fences) {
  input = int64_t(values);
  SD_TRY(run(onValues, stream));
  return fences && fence.size() ? device.fill(fence.address(), 0, 1, stream)
                                : ok();
}

void Instance::setOperands(const Operands &operands) {
  x = int64_t(operands.x);
  y = int64_t(operands.y);
  width = operands.width;
  ldx = operands.ldx;
  ldy = operands.ldy;
  alpha = bitsAs(type, operands.alpha);
  beta = bitsAs(type, operands.beta);
  if (!bias)
    return;
  *bias = int64_t(operands.bias);
  *hasColumnBias = operands.bias && !operands.biasPerRow;
  *hasRowBias = operands.bias && operands.biasPerRow;
  *relu = operands.relu;
}

const std::string *Instance::failedGuard(const Operands &operands) {
  setOperands(operands);
  auto failed = std::ranges::find_if_not(callGuards, holds);
  return failed == callGuards.end() ? nullptr : &failed->text();
}

Status Instance::call(const Operands &operands, Stream stream) {
  setOperands(operands);
  return call(stream);
}

const std::string *Instance::failedGuardOfStrip(Operands operands) {
  operands.width = std::min(operands.width, strip());
  return failedGuard(operands);
}

Status Instance::callInStrips(const Operands &operands, Stream stream) {
  int64_t most = strip(), resultBytes = most * sizeOf(dense.resultType(type));
  Operands own = operands;
  for (int64_t left = operands.width; left > 0; left -= most) {
    own.width = std::min(left, most);
    SD_TRY(call(own, stream));
    own.x += most * sizeOf(dense.operandType(type));
    own.y += resultBytes;
    if (own.bias && !own.biasPerRow)
      own.bias += resultBytes;
  }
  return ok();
}

Status Instance::count(Stream stream) {
  refused = false;
  if (isSpoilt)
    SD_TRY(run(onBind, stream));
  // In case an allocation fails between the steps.
  isSpoilt = true;
  Status status = run(onCount, stream);
  isSpoilt = !status && !refused;
  return status;
}

Status Instance::call(Stream stream) { return run(onCall, stream); }

Result<DeviceBuffer> Instance::allocate(int64_t bytes) {
  return memory == Memory::Pooled ? device.allocatePooled(bytes)
                                  : device.allocate(bytes);
}

Status Instance::release(OwnedBuffer &buffer, Stream stream) {
  if (memory == Memory::Pooled && buffer.memory.address())
    SD_TRY(device.synchronize(stream));
  buffer = {};
  return ok();
}

Status Instance::releaseCountBuffers(Stream stream) {
  for (const std::string &name : countBuffers) {
    SD_TRY(release(buffers[name], stream));
    variables[name] = 0;
  }
  return ok();
}

Status Instance::scrubCountBuffers(Stream stream) {
  for (const std::string &name : countBuffers)
    if (const DeviceBuffer &memory = buffers[name].memory; memory.size())
      SD_TRY(device.fill(memory.address(), ~0U, memory.size() / 4, stream));
  return run(onBind, stream);
}

int64_t Instance::bufferBytes(const std::string &name) const {
  if (auto own = buffers.find(name); own != buffers.end())
    return own->second.memory.size();
  auto shared = packed->buffers.find(name);
  return shared == packed->buffers.end() ? 0 : shared->second.size();
}

int64_t Instance::workspaceBytes() const {
  int64_t bytes = 0;
  for (const auto &[name, buffer] : packed->buffers)
    bytes += buffer.size();
  for (const auto &[name, buffer] : buffers)
    bytes += buffer.memory.size();
  return bytes;
}

Result<int64_t> Instance::lookUp(std::string_view name) const {
  auto found = variables.find(name);
  if (found == variables.end())
    return fail("the plan has no buffer or scalar '", name, "'");
  return found->second;
}

Result<int64_t *> Instance::variable(const std::string &name) {
  if (name == kMailbox && !variables.contains(name)) {
    SD_ASSIGN(mailbox, device.allocateMailbox(kMailboxWords));
    variables[name] = int64_t(mailbox.address());
  }
  SD_TRY(lookUp(name));
  return &variables[name];
}

Result<int64_t *> Instance::define(const std::string &name) {
  if (variables.contains(name) || name == kMailbox)
    return fail("the plan sets '", name, "', a name that is taken");
  return &variables[name];
}

Result<Expression> Instance::expression(const std::string &text) {
  return Expression::parse(text, [this](std::string_view name) {
    auto found = variables.find(name);
    return found == variables.end() ? nullptr : &found->second;
  });
}

Result<Instance::Actions> Instance::prepare(const Plan &plan,
                                            std::span<const Step> steps) {
  Actions actions;
  for (const Step &step : steps) {
    auto prepareKind = [&](auto &kind) { return prepare(plan, kind); };
    SD_ASSIGN(actions.emplace_back(), std::visit(prepareKind, step));
  }
  return actions;
}

Result<Instance::Action> Instance::prepare(const Plan &plan,
                                           const LaunchStep &step) {
  std::shared_ptr<LoadedKernel> &kernel = kernels[step.kernel];
  if (!kernel) {
    auto code = std::ranges::find(plan.kernels, step.kernel, &Kernel::name);
    if (code == plan.kernels.end())
      return fail("the plan has no kernel '", step.kernel, "'");
    SD_ASSIGN(kernel, device.load(*code));
  }
  if (step.block < 1 || step.block > 1024 || step.cluster < 1 ||
      step.cluster > 16)
    return fail("the launch of '", step.kernel, "' has an illegal block size ",
                step.block, " or cluster size ", step.cluster);
  std::vector<void *> arguments;
  for (const std::string &name : step.arguments) {
    SD_ASSIGN(arguments.emplace_back(), variable(name));
  }
  SD_ASSIGN(Expression gridX, expression(step.gridX));
  SD_ASSIGN(Expression gridY, expression(step.gridY));
  SD_ASSIGN(Expression shared, expression(step.sharedBytes));
  LaunchShape fixed{.block = uint32_t(step.block),
                    .cluster = uint32_t(step.cluster),
                    .overlap = step.overlap};
  return [=, this, kernel = kernel.get()](Stream stream) mutable -> Status {
    LaunchShape shape = fixed;
    SD_ASSIGN(shape.gridX, evaluateWithin(gridX, INT32_MAX));
    SD_ASSIGN(shape.gridY, evaluateWithin(gridY, UINT16_MAX));
    SD_ASSIGN(shape.sharedBytes,
              evaluateWithin(shared, device.info().sharedBytesPerBlock));
    if (!shape.gridX || !shape.gridY)
      return ok();
    return kernel->launch(shape, arguments, stream);
  };
}

Result<Instance::Action> Instance::prepare(const Plan &,
                                           const ClearStep &step) {
  auto found = buffers.find(step.buffer);
  if (found == buffers.end())
    return fail("the plan clears '", step.buffer, "' before it sizes it");
  return [this, &buffer = found->second](Stream stream) {
    return device.fill(buffer.memory.address(), 0, buffer.bytes / 4, stream);
  };
}

Result<Instance::Action> Instance::prepare(const Plan &, const ReadStep &step) {
  auto found = buffers.find(step.buffer);
  if (found == buffers.end())
    return fail("the plan reads '", step.buffer, "' before it sizes it");
  if (step.bytes != 4 && step.bytes != 8)
    return fail("the plan reads an integer of ", step.bytes, " bytes");
  SD_ASSIGN(Expression index, expression(step.index));
  SD_ASSIGN(int64_t *const target, define(step.scalar));
  return [this, index, bytes = step.bytes, &buffer = found->second,
          &scalar = *target](Stream stream) -> Status {
    SD_ASSIGN(int64_t at, evaluateWithin(index, buffer.bytes / bytes - 1));
    scalar = 0;
    return device.download(&scalar, buffer.memory.address() + at * bytes, bytes,
                           stream);
  };
}

Result<Instance::Action> Instance::prepare(const Plan &, const SizeStep &step) {
  if (variables.contains(step.buffer) && !buffers.contains(step.buffer))
    return fail("the plan sizes '", step.buffer, "', which it does not own");
  SD_ASSIGN(Expression size, expression(step.bytes));
  return [this, size, &buffer = buffers[step.buffer],
          &address = variables[step.buffer]](Stream stream) -> Status {
    SD_ASSIGN(int64_t bytes, evaluateWithin(size, INT64_MAX / 2));
    // Whole words, since that is what a clear writes.
    bytes = (bytes + 3) / 4 * 4;
    if (!address || bytes > buffer.memory.size()) {
      // First, so that the old and the new memory are never both held.
      SD_TRY(release(buffer, stream));
      address = 0;
      SD_ASSIGN(buffer.memory, allocate(bytes));
      address = int64_t(buffer.memory.address());
    }
    buffer.bytes = bytes;
    return ok();
  };
}

Result<Instance::Action> Instance::prepare(const Plan &,
                                           const ReceiveStep &step) {
  if (!mailbox.size())
    return fail("the plan receives before it gives a kernel the mailbox");
  if (step.scalars.size() > kMailboxWords)
    return fail("the plan receives more than ", kMailboxWords, " scalars");
  std::vector<int64_t *> targets;
  for (const std::string &name : step.scalars) {
    SD_ASSIGN(targets.emplace_back(), define(name));
  }
  return [this, targets](Stream stream) -> Status {
    int64_t words[kMailboxWords];
    SD_TRY(device.receive(mailbox.address(), {words, targets.size()}, stream));
    for (size_t i = 0; i < targets.size(); ++i)
      *targets[i] = words[i];
    return ok();
  };
}

Result<Instance::Action> Instance::prepare(const Plan &,
                                           const GuardStep &step) {
  SD_ASSIGN(Expression guard, expression(step.condition));
  return [this, guard](Stream) -> Status {
    refused = !holds(guard);
    return refused ? fail("the guard '", guard.text(), "' does not hold")
                   : ok();
  };
}

Result<Instance::Action> Instance::prepare(const Plan &,
                                           const AssignStep &step) {
  SD_ASSIGN(Expression value, expression(step.value));
  SD_ASSIGN(int64_t *const target, define(step.scalar));
  return [value, target](Stream) -> Status {
    SD_ASSIGN(*target, value.evaluate());
    return ok();
  };
}
