//===- HostLowering.cpp - From a tuned program to LLVM IR -----------------===//

#include "HostLowering.h"
#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Dialect/SparseDitto/Storage.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/SparseTensor/Pipelines/Passes.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace sparseditto;

/// Host code that follows a device address would crash without a message.
static bool touchesDeviceMemory(Operation *op) {
  auto effects = dyn_cast<MemoryEffectOpInterface>(op);
  if (!effects || isa<gpu::GPUDialect, SparseDittoDialect>(op->getDialect()))
    return false;
  SmallVector<MemoryEffects::EffectInstance> instances;
  effects.getEffects(instances);
  return llvm::any_of(instances, [](MemoryEffects::EffectInstance &effect) {
    return effect.getValue() && isOnDevice(effect.getValue().getType());
  });
}

static Status checkRunnable(Operation *op) {
  if (touchesDeviceMemory(op))
    return fail("runs on the host, but has a device memref; use linalg ops, "
                "gpu.alloc, gpu.memcpy and gpu.dealloc");
  if (!isa_and_present<gpu::GPUDialect>(op->getDialect()))
    return ok();
  if (!isa<gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp, gpu::WaitOp>(op))
    return fail("cannot be run; of the gpu dialect only alloc, dealloc, memcpy "
                "and wait can");
  if (auto alloc = dyn_cast<gpu::AllocOp>(op);
      alloc && (alloc.getHostShared() || !isOnDevice(alloc.getType())))
    return fail("must give a memref in memory space 1 or "
                "#gpu.address_space<global>, and not be host_shared");
  return ok();
}

/// To the host's code a device address is a pointer like any other.
static void eraseDeviceSpaces(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    return isOnDevice(type) ? MemRefType::Builder(type).setMemorySpace({})
                            : type;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

LogicalResult sparseditto::lowerToLLVM(ModuleOp module,
                                       const DeviceInfo &target,
                                       std::vector<DenseKernel> &kernels) {
  dropGeneratedKernels(module);
  if (failed(lowerDenseOps(module, target, kernels)))
    return failure();
  bool usesGpuOps = false, hasClones = false;
  WalkResult checked = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    usesGpuOps |= isa_and_present<gpu::GPUDialect>(op->getDialect());
    hasClones |= isa<bufferization::CloneOp>(op);
    if (Status runnable = checkRunnable(op); !runnable)
      return WalkResult(emitError(op->getLoc())
                        << op->getName() << " " << runnable.message());
    return WalkResult::advance();
  });
  PassManager ours(module.getContext());
  // The sparsifier leaves arith ops on tensors as they are.
  ours.addPass(createConvertElementwiseToLinalgPass());
  ours.addPass(createLowerPass(target));
  if (checked.wasInterrupted() || failed(ours.run(module)))
    return failure();
  eraseDeviceSpaces(module);

  // Without upstream's support library the sparsifier takes more encodings.
  sparse_tensor::SparsifierOptions options;
  options.enableRuntimeLibrary = false;
  options.enableBufferInitialization = true;
  PassManager upstream(module.getContext());
  // The sparsifier lowers affine loops only after its last look at scf.
  upstream.addPass(createLowerAffinePass());
  // The deallocation pipeline leaves these, and the sparsifier takes none.
  if (hasClones)
    upstream.addPass(createConvertBufferizationToMemRefPass());
  if (usesGpuOps)
    upstream.addNestedPass<func::FuncOp>(createGpuAsyncRegionPass());
  sparse_tensor::buildSparsifier(upstream, options);
  if (usesGpuOps) {
    upstream.addPass(createGpuToLLVMConversionPass());
    upstream.addPass(createReconcileUnrealizedCastsPass());
  }
  return upstream.run(module);
}
