//===- Operator.h - All that is particular to a computation -----*- C++ -*-===//
//
// Each operator is a folder in lib/Operators. The search, the ranking, the
// cache, the language-model loop, the benchmark and the tools know only this.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_AGENT_OPERATOR_H
#define SPARSEDITTO_AGENT_OPERATOR_H

#include "sparseditto/Codegen/Format.h"
#include "sparseditto/Codegen/Written.h"
#include "sparseditto/Measure/Harness.h"

namespace sparseditto {

struct Candidate;
struct Problem;

/// What an operator multiplies its sparse matrix with.
enum class Operand : uint8_t { None, Vector, Dense, Sparse };

struct OperatorInfo {
  /// In flags, plans, records and weights. It does not end in a digit.
  std::string_view name;
  Operand operand = Operand::None;
  /// Whether its dense operands may be f16 or bf16, and whether its result may
  /// then have their type, or an epilogue.
  bool takesHalf = false, finishesResult = false;
  /// Whether a 16-bit result is the only one for such operands.
  bool narrowsResult = false;
  bool takesDouble = true;
  /// For one with a vector: the operator that --width turns it into.
  std::string_view wider;
  /// Whether it has kernels for any semiring.
  bool takesAlgebra = false;
  /// Whether the runtime has precompiled kernels for it, in f32 and f64.
  bool startsAtOnce = false;
  /// Whether its harness runs another kernel between timed calls.
  bool isTimedInContext = false;
  /// Its tasks in the default benchmark, by width.
  std::vector<int64_t> benchWidths;
  /// Whether they count towards the overall figure.
  bool isOverall = true;
  /// Whether each call starts from the matrices as they are, and waits for the
  /// device. Nothing is packed then, and times suffer while kernels compile.
  bool waitsForDevice = false;
};

/// How hard the default search tries.
struct Effort {
  double seconds = 1;
  size_t trials = 100;
  /// The proposals of each promising strategy that it tries, whatever the rank.
  size_t starts = 1;
};

/// What a run tells about a task, in place of estimates.
struct Measured {
  std::optional<int64_t> rhsEntries, resultEntries;
  /// The GPU's bandwidth. With 0 it is an H100's.
  double bytesPerUs = 0;
};

/// Something that a trial's time and bytes show to be amiss.
struct Symptom {
  const char *name;
  bool isPresent;
  /// Whether a change to the first part works against it.
  bool (*isRemedy)(const Settings &from, const Settings &to);
};

/// Receives the name of an input to the trees, in two pieces, and its value.
using EmitTrait =
    llvm::function_ref<void(std::string_view, std::string_view, double)>;

/// For traits, whose divisors may be 0.
inline double ratio(double a, double b) { return a / std::max(b, 1e-3); }

struct ApplyFiles {
  std::string matrix, output;
  /// If empty, a dense operand is all ones; see also TaskOperands::right.
  std::string operand;
};

/// The defaults suit an operator with a dense result, a row for each row.
class Operator : public OperatorInfo {
public:
  Operator(OperatorInfo info, MakeHarness makeHarness)
      : OperatorInfo(std::move(info)), makeHarness(makeHarness) {}
  virtual ~Operator() = default;

  // Its signature.

  /// With F16 or BF16 for `denseType`, the matrix's type is F32.
  Signature signature(ElementType denseType, int64_t width = 1,
                      int64_t maxWorkspace = 0) const;
  /// Refuses types, an epilogue and options that it does not take.
  Status checkSignature(const Signature &signature) const;
  /// The signature's options in their one spelling. By default it takes none.
  virtual Result<OperatorOptions> readOptions(const Signature &signature) const;
  /// Refuses a matrix that the task has no meaning for.
  virtual Status checkPattern(const Signature &, const CsrPattern &) const {
    return ok();
  }
  /// What it computes, for a language model.
  virtual std::string describe(const Signature &signature) const = 0;

  // Its design space and kernels.

  /// Its designs are those of these formats.
  virtual bool takes(const Format &format) const = 0;
  /// The rules that depend on the signature or the device.
  virtual Status checkDesign(const Design &, const Signature &,
                             const DeviceInfo &) const {
    return ok();
  }
  /// The design that takes any matrix.
  virtual Design genericDesign(const Signature &signature) const = 0;
  /// Returns the program of a legal design, and adds its kernels to `plan`.
  virtual Result<Program> generate(Plan &plan, const Design &design,
                                   const DeviceInfo &target) const = 0;
  /// The same for the program that takes what the tuned one refuses.
  virtual Result<Program> generateGeneric(Plan &plan,
                                          const DeviceInfo &target) const = 0;

  // Its gate and baseline, written kernels, and sd-run apply.

  const MakeHarness makeHarness;
  /// Null if it takes no written kernels.
  virtual const Contract *contract() const { return nullptr; }
  /// Returns why the plan's generic program ran, if it did.
  virtual Result<std::string> apply(Device &device, const Plan &plan,
                                    const ApplyFiles &files) const;

  // What guides its search. Stored weights rely on all that they are trained on
  // staying as it is: the features, the times and the traits.

  /// Sets the features that the signature decides, and returns the bytes that a
  /// call works on.
  virtual double fitFeatures(Features &f, const Signature &signature) const;
  /// Sets any features that only it has, for a pattern that it may refuse.
  virtual void addFeatures(Features &, const Signature &,
                           const CsrPattern &) const {}
  /// The CSR operands and the result, once each.
  virtual double floorBytes(const Problem &problem,
                            const Measured &measured) const;
  /// A formula for the microseconds of a design, and one that ignores the
  /// design.
  virtual double formulaTime(const Problem &problem, const Design &) const {
    return plainTime(problem);
  }
  virtual double plainTime(const Problem &problem) const;
  /// What learned corrections start from.
  virtual double baseTime(const Problem &problem, const Design &design) const;
  /// How a design relates to the problem. By default, its first part's
  /// settings.
  virtual void emitTraits(const Problem &, const Design &design,
                          EmitTrait emit) const;
  virtual Effort effort(const Problem &problem) const;
  /// Such a layout wins only if there is no other.
  virtual bool isOversized(const Problem &problem, const Trial &trial) const;
  virtual std::vector<Symptom> diagnose(const Problem &,
                                        const Candidate &) const {
    return {};
  }
  /// The strategy of which a design may be a remedy too, beside the neighbours.
  virtual std::string_view lastResort() const { return ""; }

protected:
  /// Refuses any other option.
  Status takesOnly(const OperatorOptions &options,
                   llvm::ArrayRef<llvm::StringRef> names) const;
  /// Refuses a number outside 1..most, and removes it if it is `usual`.
  static Status readCount(OperatorOptions &options, const std::string &name,
                          int64_t most, int64_t usual);
};

/// Only before any is used. The operator must stay alive.
void registerOperator(const Operator &op);
std::span<const Operator *const> registeredOperators();
Result<const Operator *> findOperator(std::string_view name);
/// For a signature whose operator is known to exist.
const Operator &operatorOf(const Signature &signature);
Result<MakeHarness> findHarness(std::string_view name);

/// The operator, and for a dense operand its width, as in spmm32.
std::string taskName(const Signature &signature);
/// The operator in such a name.
Result<const Operator *> findOperatorOfTask(llvm::StringRef name);
/// The names of all operators, with `width` after those that have one.
std::string listOperators(std::string_view width = "");

} // namespace sparseditto

/// Defines an operator for a line `SD_REGISTER_OPERATOR(name)`, as in
/// lib/Operators/Registry.cpp.
#define SD_DEFINE_OPERATOR(name, ...)                                          \
  namespace sparseditto::operators {                                           \
  const Operator &name() {                                                     \
    static const auto op = __VA_ARGS__;                                        \
    return op;                                                                 \
  }                                                                            \
  }

/// In a function of the namespace sparseditto::operators.
#define SD_REGISTER_OPERATOR(name)                                             \
  const Operator &name();                                                      \
  registerOperator(name())

#endif // SPARSEDITTO_AGENT_OPERATOR_H
