//===- Instance.h - A program bound to a pattern ----------------*- C++ -*-===//

#ifndef SPARSEDITTO_RUNTIME_INSTANCE_H
#define SPARSEDITTO_RUNTIME_INSTANCE_H

#include "sparseditto/Runtime/Expression.h"
#include "sparseditto/Runtime/Packing.h"

#include <bit>

namespace sparseditto {

/// `value` as a kernel argument of `type`. A kernel reads a 32-bit argument
/// from the low half of its variable.
inline int64_t bitsAs(ElementType type, double value) {
  static_assert(std::endian::native == std::endian::little);
  return type == ElementType::F32 ? std::bit_cast<uint32_t>(float(value))
                                  : std::bit_cast<int64_t>(value);
}

/// The operands of y = alpha A x + beta y, in device memory. x and y are
/// row-major with `width` columns, and do not overlap. If beta is 0, y is not
/// read.
struct Operands {
  DeviceAddress x = 0, y = 0;
  int64_t width = 1;
  /// The distance between rows, in elements.
  int64_t ldx = 1, ldy = 1;
  double alpha = 1, beta = 0;

  // The epilogue, which needs a plan that has one: y = relu(... + bias).
  /// 0, or a contiguous vector of y's type outside y, with an element for each
  /// column or row.
  DeviceAddress bias = 0;
  bool biasPerRow = false;
  /// As arith.maximumf with 0, so a NaN stays.
  bool relu = false;
};

/// One program of a plan, with its kernels loaded and its names resolved.
class Instance {
public:
  /// Names that the caller gives values to, beside those of Operands.
  using Inputs = std::map<std::string, int64_t, std::less<>>;
  using Kernels = std::map<std::string, std::shared_ptr<LoadedKernel>>;

  /// Pooled memory comes from Device::allocatePooled, so the instance must
  /// outlive its work.
  enum class Memory : uint8_t { Plain, Pooled };

  /// Checks the bind guards and runs the bind steps. It loads the kernels that
  /// are not among those `loaded`.
  static Result<std::unique_ptr<Instance>>
  create(Device &device, const Plan &plan, const Program &program,
         std::shared_ptr<const PackedPattern> packed, const Inputs &inputs = {},
         Kernels loaded = {}, Memory memory = Memory::Plain);
  ~Instance();

  /// `values` holds one element for each entry, in CSR order.
  ///
  /// An overlapping kernel reads the matrix before it waits, so it may not
  /// directly follow the kernel that wrote the values, in any graph or stream.
  /// This therefore ends in a fence, unless the caller adds an ordinary launch.
  Status setValues(DeviceAddress values, Stream stream, bool fences = true);

  /// The first call guard that `operands` fail, or null.
  const std::string *failedGuard(const Operands &operands);
  /// Runs the call steps. The caller has checked the guards.
  Status call(const Operands &operands, Stream stream);
  /// The same two for a program of any width, which gets the columns in strips.
  const std::string *failedGuardOfStrip(Operands operands);
  Status callInStrips(const Operands &operands, Stream stream);

  /// Changes one of the inputs.
  void set(std::string_view name, int64_t value) {
    variables.find(name)->second = value;
  }
  /// Run the count or the call steps on the inputs.
  Status count(Stream stream);
  Status call(Stream stream);
  /// Whether the last failure was that of a guard step.
  bool hasRefused() const { return refused; }
  /// Frees the buffers that the count steps have sized, after the work on
  /// `stream`.
  Status releaseCountBuffers(Stream stream);
  /// Sets all of their bits, and renews what the binding has set up.
  Status scrubCountBuffers(Stream stream);

  /// A scalar's value or a buffer's address.
  Result<int64_t> lookUp(std::string_view name) const;
  /// All of them, as inputs for a program that goes on from this one.
  const Inputs &names() const { return variables; }
  /// Their values, which another instance with just these names can `restore`.
  std::vector<int64_t> save() const;
  void restore(std::span<const int64_t> saved);
  const PackedPattern &pattern() const { return *packed; }
  /// The memory of the packed pattern and of all that the program has sized.
  int64_t workspaceBytes() const;
  /// The memory of one of those buffers, or 0 for any other name.
  int64_t bufferBytes(const std::string &name) const;

private:
  using Action = std::function<Status(Stream)>;
  using Actions = std::vector<Action>;
  struct OwnedBuffer {
    DeviceBuffer memory;
    int64_t bytes = 0;
  };

  Instance(Device &device, ElementType type,
           std::shared_ptr<const PackedPattern> packed);
  Result<DeviceBuffer> allocate(int64_t bytes);
  Status release(OwnedBuffer &buffer, Stream stream);
  /// The most columns in one call.
  int64_t strip() const;
  void setOperands(const Operands &operands);
  Result<int64_t *> variable(const std::string &name);
  Result<Expression> expression(const std::string &text);
  Result<Actions> prepare(const Plan &plan, std::span<const Step> steps);
  Result<Action> prepare(const Plan &plan, const LaunchStep &step);
  Result<Action> prepare(const Plan &plan, const ClearStep &step);
  Result<Action> prepare(const Plan &plan, const ReadStep &step);
  Result<Action> prepare(const Plan &plan, const SizeStep &step);
  Result<Action> prepare(const Plan &plan, const ReceiveStep &step);
  Result<Action> prepare(const Plan &plan, const GuardStep &step);
  Result<Action> prepare(const Plan &plan, const AssignStep &step);
  /// Adds a scalar that a step sets.
  Result<int64_t *> define(const std::string &name);

  Device &device;
  ElementType type;
  DenseForm dense;
  Memory memory = Memory::Plain;
  std::shared_ptr<const PackedPattern> packed;
  /// Map nodes never move, so actions and kernel arguments point into them.
  Inputs variables;
  std::map<std::string, OwnedBuffer> buffers;
  Kernels kernels;
  /// Null if the program has no such scalar.
  const int64_t *stripWidth = nullptr;
  int64_t &input, &x, &y, &width, &ldx, &ldy, &alpha, &beta;
  /// Null if the plan has no epilogue.
  int64_t *bias = nullptr, *hasColumnBias = nullptr, *hasRowBias = nullptr,
          *relu = nullptr;
  std::vector<Expression> callGuards;
  Actions onBind, onValues, onCount, onCall;
  std::vector<std::string> countBuffers;
  DeviceBuffer mailbox;
  /// A word that is filled as the fence, if a call may overlap.
  DeviceBuffer fence;
  bool refused = false;
  /// Whether a count has stopped midway, and may have left its counters set.
  bool isSpoilt = false;
};

} // namespace sparseditto

#endif // SPARSEDITTO_RUNTIME_INSTANCE_H
