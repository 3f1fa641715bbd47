//===- Operator.cpp - All that is particular to a computation -------------===//

#include "sparseditto/Agent/Problem.h"
#include "sparseditto/Dialect/SparseDitto/Semiring.h"

#include "llvm/ADT/StringExtras.h"

using namespace sparseditto;

static std::vector<const Operator *> &allOperators() {
  static std::vector<const Operator *> operators;
  return operators;
}

void sparseditto::registerOperator(const Operator &op) {
  allOperators().push_back(&op);
}

std::span<const Operator *const> sparseditto::registeredOperators() {
  return allOperators();
}

std::string sparseditto::listOperators(std::string_view width) {
  std::string text;
  for (const Operator *op : allOperators())
    text += concat(text.empty()                  ? ""
                   : op == allOperators().back() ? " or "
                                                 : ", ",
                   op->name, op->operand == Operand::Dense ? width : "");
  return text;
}

Result<const Operator *> sparseditto::findOperator(std::string_view name) {
  for (const Operator *op : allOperators())
    if (op->name == name)
      return op;
  return fail("unknown operator '", name, "'; expected ", listOperators());
}

const Operator &sparseditto::operatorOf(const Signature &signature) {
  Result<const Operator *> op = findOperator(signature.op);
  if (!op)
    llvm::report_fatal_error(llvm::StringRef(op.message()));
  return **op;
}

Result<MakeHarness> sparseditto::findHarness(std::string_view name) {
  SD_ASSIGN(const Operator *op, findOperator(name));
  return op->makeHarness;
}

std::string sparseditto::taskName(const Signature &signature) {
  return operatorOf(signature).operand == Operand::Dense
             ? concat(signature.op, signature.width)
             : signature.op;
}

Result<const Operator *> sparseditto::findOperatorOfTask(llvm::StringRef name) {
  return findOperator(name.rtrim("0123456789"));
}

Signature Operator::signature(ElementType denseType, int64_t width,
                              int64_t maxWorkspace) const {
  Signature own =
      Signature::of(std::string(name), denseType, width, maxWorkspace);
  own.dense.halfResult &= finishesResult || narrowsResult;
  return own;
}

Status Operator::checkSignature(const Signature &signature) const {
  const DenseForm &form = signature.dense;
  if (!form.algebra.isPlain()) {
    if (!takesAlgebra)
      return fail(name, " takes only sums of products of reals");
    SD_TRY(Semiring::of(form.algebra, signature.type));
  }
  if (!takesHalf && (form.half || form.epilogue || isHalf(signature.type)))
    return fail(name, " takes f32 or f64, and has no epilogue");
  if (!takesDouble && signature.type == ElementType::F64)
    return fail(name, " takes no f64");
  if (narrowsResult && (form.halfResult != bool(form.half) || form.epilogue))
    return fail(name, " gives its operands' type, and has no epilogue");
  if (!narrowsResult && !finishesResult && (form.halfResult || form.epilogue))
    return fail(name, " has no 16-bit result, and no epilogue");
  SD_ASSIGN(OperatorOptions options, readOptions(signature));
  if (options != form.options)
    return fail("the options of ", name, " are not in their usual spelling");
  return checkForm(form, signature.type);
}

Result<OperatorOptions>
Operator::readOptions(const Signature &signature) const {
  SD_TRY(takesOnly(signature.dense.options, {}));
  return OperatorOptions();
}

Status Operator::takesOnly(const OperatorOptions &options,
                           llvm::ArrayRef<llvm::StringRef> names) const {
  for (const std::string &option : llvm::make_first_range(options))
    if (!llvm::is_contained(names, option))
      return fail(name, " takes no ", option);
  return ok();
}

Status Operator::readCount(OperatorOptions &options, const std::string &name,
                           int64_t most, int64_t usual) {
  auto found = options.find(name);
  if (found == options.end())
    return ok();
  int64_t count;
  if (!llvm::to_integer(found->second, count, 10) || count < 1 || count > most)
    return fail(name, " must be from 1 to ", most, ", not ", found->second);
  found->second = concat(count);
  if (count == usual)
    options.erase(found);
  return ok();
}

Result<std::string> Operator::apply(Device &, const Plan &,
                                    const ApplyFiles &) const {
  return fail("the plan is for ", name, ", which only the C API runs");
}

static double denseBytes(const Features &f, const Signature &signature) {
  return f.width * (f.rows * double(sizeOf(signature.resultType())) +
                    f.cols * double(sizeOf(signature.operandType())));
}

double Operator::fitFeatures(Features &f, const Signature &signature) const {
  f.width = double(measuredWidth(signature));
  f.products = f.entries * f.width;
  f.maxResultRow = f.typicalResultRow = f.typicalSpan = f.width;
  return f.entries * double(sizeOf(signature.type) + 4) +
         denseBytes(f, signature);
}

double Operator::floorBytes(const Problem &problem, const Measured &) const {
  return csrBytes(problem) + denseBytes(problem.features, problem.signature);
}

double Operator::plainTime(const Problem &problem) const {
  return (waitsForDevice ? 12 : 1) * kLaunchUs +
         problem.features.workingSet * double(problem.target.l2Bytes) /
             kDramBytesPerUs;
}

double Operator::baseTime(const Problem &problem, const Design &design) const {
  return std::sqrt(plainTime(problem) * formulaTime(problem, design));
}

void Operator::emitTraits(const Problem &, const Design &design,
                          EmitTrait emit) const {
  for (const Setting &setting : settingTable())
    emit("first.", setting.name, setting.get(design.front()));
}

/// Enough for some dozens of trials, of which packing and the gate take most.
Effort Operator::effort(const Problem &problem) const {
  const Features &f = problem.features;
  // Wide operands have more designs, whose kernels take longer to compile.
  return {(f.width > 32 ? 1.7 : 1) + f.entries * (2e-7 + 1.5e-9 * f.width)};
}

bool Operator::isOversized(const Problem &problem, const Trial &trial) const {
  return double(trial.layoutBytes) >= 2 * csrBytes(problem);
}
