//===- Waits.cpp - Where a program waits for its products -----------------===//

#include "RuntimeCalls.h"
#include "Sequential.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace sparseditto;

static bool hasMemRef(TypeRange types) {
  return llvm::any_of(types, llvm::IsaPred<BaseMemRefType>);
}

namespace {
/// In rising order. Nothing can notice unfinished work before a `Barrier`.
enum class Role : uint8_t { Bystander, Enqueues, Barrier };

class Waits {
public:
  Waits(ModuleOp module, RuntimeCalls &calls) : calls(calls) {
    findQuietFunctions(module);
  }

  void addTo(Operation *op) {
    if (isa<func::FuncOp>(op) && quiet.contains(op))
      return;
    for (Region &region : op->getRegions())
      for (Block &block : region)
        addTo(block);
  }

private:
  Role roleOfBody(Operation *op) {
    Role role = Role::Bystander;
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        role = std::max(role, roleOf(&inner));
    return role;
  }

  Role roleOf(Operation *op) {
    if (auto product = dyn_cast<SpMMLikeOp>(op))
      return isOnDevice(product.getY().getType()) ? Role::Enqueues
                                                  : Role::Barrier;
    if (auto call = dyn_cast<func::CallOp>(op))
      return quiet.lookup_or(
          symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr()),
          Role::Barrier);
    if (isSequential(op))
      return roleOfBody(op);
    // A wait could not hold memory that appears from nowhere.
    if (hasMemRef(op->getResultTypes()) && !hasMemRef(op->getOperandTypes()) &&
        !isNamed(op, {"memref.get_global"}))
      return Role::Barrier;
    return !op->getNumRegions() && isMemoryEffectFree(op) ? Role::Bystander
                                                          : Role::Barrier;
  }

  /// A function can leave the wait to its callers if all of them are in sight.
  /// Upstream exports private functions too, so C may be one of them. Passes
  /// may copy a memref where it is returned.
  void findQuietFunctions(ModuleOp module) {
    SymbolUserMap users(symbols, module);
    SmallVector<func::FuncOp> candidates;
    module.walk([&](func::FuncOp function) {
      if (function->removeAttr(kEnqueuesAttrName))
        quiet[function] = Role::Enqueues;
      else if (function.isPrivate() && !function.isExternal() &&
               !function->hasAttr("llvm.emit_c_interface") &&
               !hasMemRef(function.getResultTypes()) &&
               !users.useEmpty(function) &&
               llvm::all_of(users.getUsers(function),
                            llvm::IsaPred<func::CallOp>))
        candidates.push_back(function);
    });
    for (size_t known = -1; known != quiet.size();) {
      known = quiet.size();
      for (func::FuncOp function : candidates)
        if (Role role = roleOfBody(function); role != Role::Barrier)
          quiet[function] = role;
    }
  }

  void addTo(Block &block) {
    Operation *unfinished = nullptr;
    SetVector<Value> inUse;
    auto wait = [&] {
      if (!unfinished)
        return;
      calls.builder.setLoc(unfinished->getLoc());
      calls.builder.setInsertionPointAfter(std::exchange(unfinished, nullptr));
      calls.call("Wait", {});
      for (Value value : inUse.takeVector())
        if (isa<BaseMemRefType>(value.getType()))
          calls.hold(value);
    };
    for (Operation &op : block) {
      Role role = roleOf(&op);
      if (role == Role::Enqueues) {
        unfinished = &op;
        inUse.insert_range(op.getOperands());
        getUsedValuesDefinedAbove(op.getRegions(), inUse);
      }
      if (role == Role::Barrier) {
        wait();
        addTo(&op);
      }
    }
    wait();
  }

  RuntimeCalls &calls;
  SymbolTableCollection symbols;
  /// The functions without a barrier, which do not wait before they return.
  DenseMap<Operation *, Role> quiet;
};
} // namespace

void sparseditto::addWaits(ModuleOp module, RuntimeCalls &calls) {
  Waits(module, calls).addTo(module);
}
