//===- FromIr.cpp - From a kernel's ops to statements ---------------------===//

#include "Syntax.h"

#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Codegen/SharedMma.h"
#include "sparseditto/Dialect/SparseDitto/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <charconv>

using namespace mlir;
using namespace sparseditto;
using namespace sparseditto::syntax;

/// The name of shared memory among the buffers.
static constexpr const char *kStaged = "staged";

namespace {

class KernelReader {
public:
  KernelReader(Function &function, gpu::GPUFuncOp kernel)
      : function(function), kernel(kernel) {}
  Status read(ArrayRef<std::string> arguments,
              const std::map<std::string, int64_t> &constants);

private:
  Body readBlock(Block &block);
  /// Each returns whether it knows the op.
  bool readControl(Operation *op);
  bool readArithmetic(Operation *op);
  bool readAccess(Operation *op);
  bool readWarpOp(Operation *op);
  void readLoad(LoadOp op);
  void readMma(MmaSharedOp op);

  const Expr &get(Value value) const { return known.find(value)->second; }
  std::vector<Expr> get(ValueRange values) const {
    std::vector<Expr> all;
    for (Value value : values)
      all.push_back(get(value));
    return all;
  }
  /// For an access of `element`s. It always ends in a constant offset.
  Expr place(Value address, CType element) const;
  /// A new symbol that starts as `value`.
  Expr keep(Expr value, std::string name = "", int items = 0);
  /// Gives the op's result a symbol, unless it is constant.
  void define(Operation *op, Expr value);
  void compute(Operation *op, Expr::Kind kind, std::string text,
               ValueRange operands);
  void perform(Operation *op, std::string name, std::vector<Expr> operands,
               int changed = 0);
  Expr given(const char *name);
  /// Names the number that an offset is a multiple of, after its buffer.
  void nameIndex(Value offset, StringRef buffer);

  Function &function;
  gpu::GPUFuncOp kernel;
  Body *body = nullptr;
  DenseMap<Value, Expr> known;
  /// The buffer that each address leads into.
  DenseMap<Symbol *, std::string> buffers;
  std::string unknown;
};

} // namespace

static CType cTypeOf(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return {CType::Void, true};
  return {type.isF32()         ? CType::Float
          : type.isF64()       ? CType::Double
          : type.isF16()       ? CType::F16
          : type.isBF16()      ? CType::BF16
          : type.isInteger(1)  ? CType::Bool
          : type.isInteger(16) ? CType::U16
          : type.isInteger(64) ? CType::Long
                               : CType::Int};
}

static CType elementOf(LoadOp op) {
  return op.getBytes() == 1   ? CType{CType::U8}
         : op.getBytes() == 2 ? CType{CType::U16}
                              : cTypeOf(op.getType(0));
}

/// Votes for what an address points to, by the accesses that follow from it.
static void countAccesses(Value address, std::map<CType::Kind, int> &votes) {
  for (Operation *user : address.getUsers())
    if (auto load = dyn_cast<LoadOp>(user))
      ++votes[elementOf(load).kind];
    else if (isa<LLVM::GEPOp, arith::SelectOp>(user))
      countAccesses(user->getResult(0), votes);
    else if (isa<StoreOp, AtomicAddOp, FetchOp, TicketOp, RaiseOp>(user))
      ++votes[cTypeOf(user->getOperands().back().getType()).kind];
}

static CType pointerTo(ValueRange addresses) {
  std::map<CType::Kind, int> votes = {{CType::Void, 0}};
  for (Value address : addresses)
    countAccesses(address, votes);
  return {llvm::max_element(votes, llvm::less_second())->first, true};
}

static Expr converted(Expr address, CType type) {
  if (!type.isPointer || address.type == type)
    return address;
  return {
      Expr::Call, type, concat("as<", type.name(), ">"), {std::move(address)}};
}

static Expr realConstant(const APFloat &value, CType type) {
  char digits[32];
  bool isSingle = type.kind == CType::Float;
  std::string text(
      digits,
      isSingle
          ? std::to_chars(digits, std::end(digits), value.convertToFloat()).ptr
          : std::to_chars(digits, std::end(digits), value.convertToDouble())
                .ptr);
  if (text.find_first_of(".e") == std::string::npos)
    text += ".0";
  if (!value.isFinite() || !type.isReal())
    text = concat(
        "bitCast<", type.name(), ">(", type.isReal() ? "" : "(u16)", "0x",
        llvm::utohexstr(value.bitcastToAPInt().getZExtValue(), true), ")");
  else if (isSingle)
    text += "f";
  return {Expr::Literal, type, text};
}

/// What to call something that is loaded from a buffer.
static std::string itemOf(StringRef buffer) {
  buffer = buffer.substr(buffer.rfind('.') + 1);
  if (buffer == "indices")
    return "index";
  if (buffer.consume_back("ies"))
    return buffer.str() + "y";
  buffer.consume_back("s");
  return buffer.str();
}

Expr KernelReader::keep(Expr value, std::string name, int items) {
  std::string buffer;
  value.visit([&](Expr &own) {
    if (buffer.empty())
      buffer = buffers.lookup(own.symbol);
  });
  if (name.empty() && !buffer.empty())
    name = value.type.isPointer ? itemOf(buffer) + "At" : itemOf(buffer);
  Expr target = Expr::naming(function.add({name, value.type, items}));
  if (value.type.isPointer)
    buffers[target.symbol] = buffer;
  target.symbol->isGlobal = value.kind == Expr::Advance && buffer != kStaged;
  body->push_back({Statement::Assign, {target, std::move(value)}});
  return target;
}

void KernelReader::define(Operation *op, Expr value) {
  if (llvm::all_of(value.operands,
                   [](Expr &own) { return own.kind == Expr::Integer; }))
    fold(value);
  bool isConstant = value.kind == Expr::Integer || value.kind == Expr::Literal;
  known[op->getResult(0)] = isConstant ? value : keep(std::move(value));
}

void KernelReader::compute(Operation *op, Expr::Kind kind, std::string text,
                           ValueRange operands) {
  define(op, {kind, cTypeOf(op->getResult(0).getType()), std::move(text),
              get(operands)});
}

void KernelReader::perform(Operation *op, std::string name,
                           std::vector<Expr> operands, int changed) {
  Expr call{Expr::Effect,        {},      std::move(name),
            std::move(operands), nullptr, changed};
  if (!op || !op->getNumResults())
    return body->push_back({Statement::Do, {std::move(call)}});
  call.type = cTypeOf(op->getResult(0).getType());
  known[op->getResult(0)] = keep(std::move(call));
}

Expr KernelReader::given(const char *name) {
  auto found = llvm::find_if(function.symbols, [&](const Symbol &own) {
    return own.isGiven && own.name == name &&
           !llvm::is_contained(function.parameters, &own);
  });
  return Expr::naming(found != function.symbols.end()
                          ? &*found
                          : function.add({name, {CType::Int}, 0, {}, true}));
}

void KernelReader::nameIndex(Value offset, StringRef buffer) {
  while (isa_and_nonnull<arith::MulIOp, arith::ExtUIOp, arith::TruncIOp>(
      offset.getDefiningOp()))
    offset = offset.getDefiningOp()->getOperand(0);
  if (Symbol *index = get(offset).symbol;
      index && index->name.empty() && !buffer.empty() && buffer != kStaged)
    index->name = itemOf(buffer) + "Place";
}

Expr KernelReader::place(Value address, CType element) const {
  Expr base = get(address), offset = Expr::of(0);
  if (auto step = address.getDefiningOp<LLVM::GEPOp>();
      step && !step.getDynamicIndices().empty())
    if (const Expr &bytes = get(step.getDynamicIndices()[0]);
        bytes.kind == Expr::Integer) {
      offset.number = bytes.number;
      base = get(step.getBase());
    }
  if (element.kind != CType::Void)
    base = converted(std::move(base), {element.kind, true});
  CType type = base.type;
  return {Expr::Advance, type, "", {std::move(base), offset}};
}

/// Hashes and the integers of a semiring overflow on purpose. Indices do not.
static bool mayOverflow(Operation *op) {
  APInt factor;
  return llvm::any_of(op->getUsers(), llvm::IsaPred<arith::BitcastOp>) ||
         llvm::any_of(op->getOperands(), [&](Value value) {
           return value.getDefiningOp<arith::BitcastOp>() ||
                  (matchPattern(value, m_ConstantInt(&factor)) &&
                   factor.abs().uge(isa<arith::MulIOp>(op) ? 1 << 16
                                                           : 1 << 24));
         });
}

bool KernelReader::readArithmetic(Operation *op) {
  static const llvm::StringMap<const char *> kOperators = {
      {"arith.addi", "+"},  {"arith.addf", "+"},   {"arith.subi", "-"},
      {"arith.subf", "-"},  {"arith.muli", "*"},   {"arith.mulf", "*"},
      {"arith.divui", "/"}, {"arith.divf", "/"},   {"arith.remui", "%"},
      {"arith.andi", "&"},  {"arith.ori", "|"},    {"arith.xori", "^"},
      {"arith.shli", "<<"}, {"arith.shrui", ">>"}, {"llvm.fneg", "-"}};
  static const llvm::StringMap<const char *> kCalls = {
      {"arith.minsi", "min"},           {"arith.maxsi", "max"},
      {"arith.minui", "umin"},          {"arith.maxui", "umax"},
      {"llvm.intr.fma", "fma"},         {"llvm.intr.minnum", "fmin"},
      {"llvm.intr.maxnum", "fmax"},     {"llvm.intr.minimum", "minimum"},
      {"llvm.intr.maximum", "maximum"}, {"llvm.call_intrinsic", "quickExp2"},
      {"llvm.intr.ctpop", "__popc"},    {"llvm.intr.ctlz", "__clz"}};
  if (op->getNumResults() != 1)
    return false;
  Value result = op->getResult(0);
  CType type = cTypeOf(result.getType());
  StringRef name = op->getName().getStringRef();
  ValueRange operands = op->getOperands();
  auto call = [&](std::string text, ValueRange own) {
    compute(op, Expr::Call, std::move(text), own);
  };
  APInt integer;
  APFloat real(0.0);
  if (matchPattern(result, m_ConstantInt(&integer))) {
    define(op, Expr::of(type.kind == CType::Bool ? integer.isOne()
                                                 : integer.getSExtValue(),
                        type));
  } else if (matchPattern(result, m_ConstantFloat(&real)) ||
             isa<LLVM::ZeroOp>(op)) {
    if (auto own = dyn_cast<FloatType>(result.getType());
        own && isa<LLVM::ZeroOp>(op))
      real = APFloat::getZero(own.getFloatSemantics());
    define(op, result.getType().isInteger() ? Expr::of(0, type)
                                            : realConstant(real, type));
  } else if (isa<arith::MulFOp>(op) &&
             llvm::any_of(
                 op->getUsers(),
                 llvm::IsaPred<arith::AddFOp, arith::SubFOp, LLVM::StoreOp>)) {
    call("mul", operands);
  } else if (const char *sign = kOperators.lookup(name);
             sign && type.kind == CType::Bool) {
    if (*sign == '^' && get(operands[1]).is(1))
      compute(op, Expr::Operator, "!", operands[0]);
    else
      compute(op, Expr::Operator, *sign == '^' ? "!=" : concat(sign, sign),
              operands);
  } else if (isa<arith::RemUIOp>(op) && get(operands[1]).is(32) &&
             get(operands[0]).symbol &&
             llvm::is_contained({"threadIdx.x", kLane},
                                get(operands[0]).symbol->name)) {
    known[result] = given(kLane);
  } else if (sign) {
    bool wraps =
        isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) && mayOverflow(op);
    define(op, {Expr::Operator, type, sign, get(operands), nullptr, wraps});
  } else if (const char *callee = kCalls.lookup(name)) {
    bool isLong = type.kind == CType::Long && *callee == '_';
    if (isLong)
      define(
          op,
          {Expr::Call,
           type,
           "wide",
           {{Expr::Call, {CType::Int}, concat(callee, "ll"), get(operands)}}});
    else
      call(callee, operands);
  } else if (auto compare = dyn_cast<arith::CmpIOp>(op);
             compare && compare.getPredicate() <= arith::CmpIPredicate::sge) {
    const char *signs[] = {"==", "!=", "<", "<=", ">", ">="};
    compute(op, Expr::Operator, signs[int(compare.getPredicate())], operands);
  } else if (auto order = dyn_cast<arith::CmpFOp>(op)) {
    compute(op, Expr::Operator,
            order.getPredicate() == arith::CmpFPredicate::OEQ ? "==" : "<=",
            operands);
  } else if (isa<arith::SelectOp>(op)) {
    std::vector<Expr> own = get(operands);
    own[2] = converted(own[2], own[1].type);
    define(op, {Expr::Operator, own[1].type, "?", own});
  } else if (isa<arith::IndexCastUIOp>(op)) {
    known[result] = Expr(get(operands[0]));
  } else if (isa<arith::ExtUIOp>(op) && type.kind == CType::Long) {
    call("wide", operands);
  } else if (isa<arith::ExtUIOp, arith::TruncIOp, arith::ExtFOp,
                 arith::TruncFOp, arith::SIToFPOp>(op)) {
    call(type.name(), operands);
  } else if (!isa<arith::BitcastOp, LLVM::BitcastOp>(op)) {
    return isa<LLVM::PoisonOp, LLVM::InsertElementOp>(op);
  } else if (auto high = operands[0].getDefiningOp<LLVM::InsertElementOp>()) {
    Value pair[] = {
        high.getVector().getDefiningOp<LLVM::InsertElementOp>().getValue(),
        high.getValue()};
    auto first = pair[0].getDefiningOp<arith::TruncFOp>(),
         second = pair[1].getDefiningOp<arith::TruncFOp>();
    if (first && second)
      call(concat("roundPair<", cTypeOf(first.getType()).name(), ">"),
           {first.getIn(), second.getIn()});
    else
      call("pairOf", pair);
  } else if (matchPattern(operands[0], m_ConstantFloat(&real)) &&
             type.bytes() >= 4) {
    define(op, Expr::of(real.bitcastToAPInt().getSExtValue(), type));
  } else {
    call(concat("bitCast<", type.name(), ">"), operands);
  }
  return true;
}

static std::string templateOf(StringRef name,
                              SmallVector<std::string> arguments) {
  llvm::erase(arguments, "");
  return name.str() +
         (arguments.empty() ? "" : "<" + llvm::join(arguments, ", ") + ">");
}

static std::string hintOf(Value address, Access access) {
  const char *names[] = {"",      "Coherent", "Streaming", "Volatile",
                         "Ahead", "Bypass",   "Evict"};
  return !isShared(address)           ? names[int(access)]
         : access == Access::Volatile ? "Shared | Volatile"
                                      : "Shared";
}

void KernelReader::readLoad(LoadOp op) {
  std::string hint = hintOf(op.getAddress(), op.getAccess());
  if (op.getAccess() == Access::ConstantStream && op.getKeep())
    hint += concat(" | ", op.getKeep(), " * Keep");
  if (op.getAccess() >= Access::Constant &&
      !kernel.walk([](GridWaitOp) { return WalkResult::interrupt(); })
           .wasInterrupted())
    hint += " | ReadOnly";
  int count = int(op.getNumResults());
  Expr load{Expr::Effect,
            cTypeOf(op.getType(0)),
            count > 1 ? templateOf("loadMany", {concat(count), hint})
                      : templateOf("load", {hint}),
            {place(op.getAddress(), elementOf(op))}};
  if (op.getActive())
    load.operands.push_back(get(op.getActive()));
  if (op.getActive() && !op.getOtherwise().getDefiningOp<LLVM::ZeroOp>())
    load.operands.push_back(get(op.getOtherwise()));
  Expr all = keep(std::move(load), "", count > 1 ? count : 0);
  for (auto [i, result] : llvm::enumerate(op.getResults()))
    known[result] =
        count > 1 ? Expr::naming(all.symbol, {Expr::of(int64_t(i))}) : all;
}

bool KernelReader::readAccess(Operation *op) {
  // For an op whose address comes first, and whose last operand has its type.
  auto access = [&](std::string name) {
    std::vector<Expr> own = get(op->getOperands());
    own[0] = place(op->getOperand(0), own.back().type);
    perform(op, std::move(name), std::move(own));
  };
  auto asWords = [&](const char *name) {
    std::vector<Expr> own = get(op->getOperands());
    CType type = own.back().type;
    const char *word = type.bytes() == 8 ? "u64" : "int";
    own[0] = {Expr::Call, {}, concat("as<", word, ">"), {own[0]}};
    for (Expr &value : llvm::drop_begin(own))
      value = {Expr::Call, type, concat("bitCast<", word, ">"), {value}};
    Expr old = keep({Expr::Effect,
                     {type.bytes() == 8 ? CType::Long : CType::Int},
                     name,
                     own});
    define(op, {Expr::Call, type, concat("bitCast<", type.name(), ">"), {old}});
  };
  bool isKnown = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LLVM::AllocaOp slot) {
        Symbol *variable = function.add({"", cTypeOf(slot.getElemType())});
        if (auto array = dyn_cast<LLVM::LLVMArrayType>(slot.getElemType()))
          *variable = {"own",
                       cTypeOf(array.getElementType()),
                       0,
                       {int(array.getNumElements())}};
        known[slot] = Expr::naming(variable);
      })
      .Case([&](LLVM::LoadOp read) {
        Expr variable = get(read.getAddr());
        variable.type = variable.symbol->type;
        define(op, variable);
      })
      .Case([&](LLVM::StoreOp write) {
        Expr target = get(write.getAddr()), value = get(write.getValue());
        if (CType &type = target.symbol->type;
            type.isPointer && !buffers.contains(target.symbol)) {
          type = value.type;
          buffers[target.symbol] = buffers.lookup(value.symbol);
        }
        target.type = target.symbol->type;
        body->push_back(
            {Statement::Assign, {target, converted(value, target.type)}});
      })
      .Case([&](LLVM::GEPOp step) {
        Expr base = get(step.getBase()),
             offset = step.getDynamicIndices().empty()
                          ? Expr::of(step.getRawConstantIndices()[0])
                          : get(step.getDynamicIndices()[0]);
        if (!step.getDynamicIndices().empty())
          nameIndex(step.getDynamicIndices()[0], buffers.lookup(base.symbol));
        if (step.getBase().getDefiningOp<LLVM::AllocaOp>())
          known[step] = Expr::naming(base.symbol, {offset});
        else
          define(op, {Expr::Advance, base.type, "", {base, offset}});
      })
      .Case([&](SharedMemoryOp shared) {
        known[shared] = Expr::naming(function.sharedMemory);
      })
      .Case([&](LoadOp load) { readLoad(load); })
      .Case([&](LoadNextOp load) {
        CType type = cTypeOf(load.getValue().getType());
        Expr next = keep(converted(get(load.getAddress()), {type.kind, true}));
        known[load.getNext()] = next;
        perform(op, "loadNext",
                {next, get(load.getMask()), Expr::of(load.getBit())}, 1);
      })
      .Case([&](StoreOp store) {
        access(templateOf("store",
                          {hintOf(store.getAddress(), store.getAccess())}));
      })
      .Case([&](AtomicAddOp add) {
        access(templateOf("addAtomically", {hintOf(add.getAddress(), {})}));
      })
      .Case([&](StoreRemoteOp store) {
        access(store.getPolled() ? "storeRemote<Volatile>" : "storeRemote");
      })
      .Case([&](LoadRemoteOp load) {
        perform(op, "loadRemote",
                {place(load.getAddress(), cTypeOf(load.getType())),
                 get(load.getRank())});
      })
      .Case([&](FetchOp fetch) {
        const char *names[] = {"atomicAdd", "atomicOr", "atomicMin",
                               "atomicMax"};
        access(names[int(fetch.getKind())]);
      })
      .Case([&](RaiseOp) { access("atomicMax"); })
      .Case([&](TicketOp) { access("ticket"); })
      .Case([&](ExchangeOp swap) {
        swap.getType().getIntOrFloatBitWidth() == 32 ? access("atomicExch")
                                                     : asWords("atomicExch");
      })
      .Case([&](CompareAndSwapOp swap) {
        swap.getType().isInteger(32) ? access("atomicCAS")
                                     : asWords("atomicCAS");
      })
      .Case([&](PrefetchOp own) {
        perform(op, "prefetch", {place(own.getAddress(), {})});
      })
      .Case([&](CopyAsyncOp copy) {
        perform(op, concat("copyAsync<", copy.getBytes(), ">"),
                {place(copy.getTarget(), {}), place(copy.getSource(), {})});
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}

static std::string factorsOf(MmaType factors) {
  return stringifyMmaType(factors).upper();
}

void KernelReader::readMma(MmaSharedOp op) {
  Symbol *sums =
      function.add({"sums", {CType::Float}, int(op.getNumResults())});
  for (auto [i, result] : llvm::enumerate(op.getResults()))
    known[result] = Expr::naming(sums, {Expr::of(int64_t(i))});
  for (auto [result, first] : llvm::zip(op.getResults(), op.getC()))
    body->push_back({Statement::Assign, {get(result), get(first)}});
  // A copy that nothing changes is made in place of its use, which is too late.
  std::vector<Expr> a;
  for (Value unit : op.getA())
    a.push_back(
        keep({Expr::Effect, {CType::Float}, "float", {get(unit)}}, "unit"));
  perform(nullptr, "warpgroupBegin", {Expr::naming(sums)}, 1);
  for (auto [term, offset] : llvm::enumerate(op.getOffsets())) {
    Expr start = place(op.getAddress(), {});
    start.operands[1].number += offset;
    Expr b{Expr::Call,
           {CType::Long},
           "describe",
           {start, Expr::of(op.getLine()), Expr::of(op.getColumnStride()),
            Expr::of(op.getDepthStride())}};
    const Expr *units = &a[4 * term];
    perform(nullptr, "warpgroupMma<" + factorsOf(op.getFactors()) + ">",
            {Expr::naming(sums), units[0], units[1], units[2], units[3], b,
             Expr::of(term || !op.getC().empty())},
            1);
  }
  perform(nullptr, "warpgroupEnd", {Expr::naming(sums)}, 1);
  function.sharedAlignment = 1024;
}

bool KernelReader::readWarpOp(Operation *op) {
  static const llvm::StringMap<const char *> kPlain = {
      {"gpu.barrier", "__syncthreads"},
      {"sparseditto.warp_barrier", "__syncwarp"},
      {"sparseditto.cluster_barrier", "clusterBarrier"},
      {"sparseditto.ballot", "votes"},
      {"sparseditto.copy_wait", "copyWait"},
      {"sparseditto.mma_fence", "warpgroupPublish"},
      {"sparseditto.grid_release", "releaseGrid"},
      {"sparseditto.grid_wait", "waitForGrid"}};
  if (const char *name = kPlain.lookup(op->getName().getStringRef())) {
    perform(op, name, get(op->getOperands()));
  } else if (auto shuffle = dyn_cast<gpu::ShuffleOp>(op)) {
    perform(op,
            shuffle.getMode() == gpu::ShuffleMode::XOR  ? "shuffleXor"
            : shuffle.getMode() == gpu::ShuffleMode::UP ? "shuffleUp"
                                                        : "shuffle",
            get({shuffle.getValue(), shuffle.getOffset()}));
    if (auto warp = shuffle.getValue().getDefiningOp<arith::DivUIOp>();
        warp && get(warp.getLhs()).symbol == given("threadIdx.x").symbol &&
        get(warp.getRhs()).is(32))
      get(shuffle.getShuffleResult()).symbol->name = "warp";
  } else if (auto reduce = dyn_cast<WarpReduceOp>(op)) {
    perform(op,
            concat("__reduce_", stringifyReduction(reduce.getKind()).str(),
                   "_sync"),
            {{Expr::Literal, {CType::Int}, "~0u"}, get(reduce.getValue())});
  } else if (auto mma = dyn_cast<MmaOp>(op)) {
    std::vector<Expr> units = get(mma.getUnits());
    std::rotate(units.begin(), units.end() - 4, units.end());
    for (auto [result, unit] : llvm::zip(mma.getResults(), units))
      known[result] = unit = keep(unit, "sum");
    perform(nullptr, "mma<" + factorsOf(mma.getFactors()) + ">", units, 4);
  } else if (auto shared = dyn_cast<MmaSharedOp>(op)) {
    readMma(shared);
  } else if (isa<gpu::ThreadIdOp, gpu::GridDimOp>(op)) {
    known[op->getResult(0)] =
        given(isa<gpu::ThreadIdOp>(op) ? "threadIdx.x" : "gridDim.x");
  } else if (auto id = dyn_cast<gpu::BlockIdOp>(op)) {
    known[id] = given(id.getDimension() == gpu::Dimension::x ? "blockIdx.x"
                                                             : "blockIdx.y");
  } else {
    return isa<PauseOp, GridDetachOp>(op);
  }
  return true;
}

bool KernelReader::readControl(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && !op->getNumResults()) {
    Statement own{Statement::If,
                  {get(branch.getCondition())},
                  readBlock(*branch.thenBlock())};
    if (branch.elseBlock())
      own.otherwise = readBlock(*branch.elseBlock());
    body->push_back(std::move(own));
  } else if (auto loop = dyn_cast<scf::ForOp>(op);
             loop && !op->getNumResults()) {
    Value counter = loop.getInductionVar();
    known[counter] =
        Expr::naming(function.add({"at", cTypeOf(counter.getType())}));
    Statement own{Statement::For,
                  get({counter, loop.getLowerBound(), loop.getUpperBound(),
                       loop.getStep()}),
                  readBlock(*loop.getBody())};
    body->push_back(std::move(own));
  } else if (auto repeat = dyn_cast<scf::WhileOp>(op);
             repeat && !op->getNumOperands()) {
    Statement own{Statement::Loop, {}, readBlock(*repeat.getBeforeBody())};
    llvm::append_range(own.body, readBlock(*repeat.getAfterBody()));
    body->push_back(std::move(own));
  } else if (auto condition = dyn_cast<scf::ConditionOp>(op)) {
    body->push_back({Statement::Continue, {get(condition.getCondition())}});
  } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
    body->push_back(
        {Statement::If,
         {{Expr::Operator, {CType::Bool}, "!", {get(check.getArg())}}},
         {{Statement::Do, {{Expr::Effect, {}, "__trap"}}}}});
  } else {
    return isa<scf::YieldOp, gpu::ReturnOp>(op);
  }
  return true;
}

Body KernelReader::readBlock(Block &block) {
  Body own, *outer = std::exchange(body, &own);
  for (Operation &op : block)
    if (unknown.empty() && !readControl(&op) && !readAccess(&op) &&
        !readWarpOp(&op) && !readArithmetic(&op))
      unknown = op.getName().getStringRef();
  body = outer;
  return own;
}

Status KernelReader::read(ArrayRef<std::string> arguments,
                          const std::map<std::string, int64_t> &constants) {
  if (arguments.size() != kernel.getNumArguments() ||
      !kernel.getKnownBlockSize())
    return fail("it does not fit its launch");
  for (auto [name, argument] : llvm::zip(arguments, kernel.getArguments())) {
    CType type = cTypeOf(argument.getType());
    if (auto fixed = constants.find(name); fixed != constants.end()) {
      known[argument] = Expr::of(fixed->second, type);
      function.parameters.push_back(nullptr);
      continue;
    }
    Symbol *parameter = function.add(
        {name, type.isPointer ? pointerTo(argument) : type, 0, {}, true});
    function.parameters.push_back(parameter);
    known[argument] = Expr::naming(parameter);
    if (type.isPointer)
      buffers[parameter] = name;
  }
  SmallVector<Value> shared;
  kernel.walk([&](SharedMemoryOp op) { shared.push_back(op); });
  if (!shared.empty()) {
    function.sharedMemory =
        function.add({"shared", pointerTo(shared), 0, {}, true});
    buffers[function.sharedMemory] = kStaged;
  }
  function.block = kernel.getKnownBlockSize()->front();
  if (auto blocks = kernel->getAttrOfType<IntegerAttr>("nvvm.minctasm"))
    function.occupancy = int(blocks.getInt());
  function.root.body = readBlock(kernel.getBody().front());
  return unknown.empty() ? ok() : fail(unknown, " has no form in CUDA");
}

Result<std::unique_ptr<Function>>
syntax::readKernel(const Kernel &kernel, ArrayRef<std::string> arguments,
                   const std::map<std::string, int64_t> &constants, int sm) {
  auto function = std::make_unique<Function>();
  SD_TRY(withKernelModule(
      kernel, DialectRegistry(), [&](Operation *module) -> Status {
        Operation *kernels = SymbolTable::lookupSymbolIn(module, "kernels");
        auto op = dyn_cast_or_null<gpu::GPUFuncOp>(
            SymbolTable::lookupSymbolIn(kernels, kernel.name));
        if (!op)
          return fail("its IR has no gpu.func of that name");
        if (sm != 90)
          expandSharedMmas(op);
        return KernelReader(*function, op).read(arguments, constants);
      }));
  return function;
}
