//===- Ptx.cpp - From a kernel's IR to PTX --------------------------------===//

#include "Ptx.h"

#include "sparseditto/Codegen/Compile.h"
#include "sparseditto/Codegen/KernelBuilder.h"
#include "sparseditto/Codegen/SharedMma.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace sparseditto;

static Result<std::unique_ptr<llvm::TargetMachine>>
createMachine(int sm, bool isSpecific) {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string unused;
    return llvm::TargetRegistry::lookupTarget(triple, unused);
  }();
  const Chip *chip = nearestChip(sm);
  if (!chip)
    return fail("sm_", sm, " is not supported; expected sm_80 or later");
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, concat("sm_", chip->sm, isSpecific ? "a" : ""),
      concat("+ptx", chip->ptxVersion), {}, std::nullopt));
}

/// A short pipeline: the generator has already unrolled and ordered the code.
/// Hoisting is left to ptxas, or widening multiplications would become full
/// ones.
static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, graphs, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes,
      "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop(loop-rotate),early-cse,"
      "instcombine<no-verify-fixpoint>,adce,simplifycfg)"));
  passes.run(module, modules);

  // Unrolling is a setting of the design, so ptxas must not add its own.
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    llvm::DominatorTree dominators(function);
    llvm::LoopInfo info(dominators);
    for (llvm::Loop *loop : info.getLoopsInPreorder())
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", 1);
  }
}

static Result<std::string> emitPtx(llvm::Module &module,
                                   llvm::TargetMachine &machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  optimize(module, machine);
  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  llvm::CodeGenFileType::AssemblyFile))
    return fail("LLVM cannot emit PTX");
  passes.run(module);
  return std::string(text);
}

Result<std::string> sparseditto::translateToPtx(const Kernel &kernel, int sm,
                                                bool isSpecific) {
  SD_ASSIGN(auto machine, createMachine(sm, isSpecific));
  mlir::DialectRegistry registry;
  mlir::arith::registerConvertArithToLLVMInterface(registry);
  mlir::cf::registerConvertControlFlowToLLVMInterface(registry);
  mlir::registerGPUDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  mlir::registerNVVMDialectTranslation(registry);
  std::string ptx;
  SD_TRY(withKernelModule(
      kernel, registry, [&](mlir::Operation *module) -> Status {
        mlir::Operation *kernels =
            mlir::SymbolTable::lookupSymbolIn(module, "kernels");
        if (!isSpecific)
          expandSharedMmas(kernels);
        lowerDeviceOpsToPtx(kernels, sm);
        mlir::PassManager passes(kernels->getName());
        passes.enableVerifier(false);
        passes.addPass(mlir::createSCFToControlFlowPass());
        passes.addPass(mlir::createConvertGpuOpsToNVVMOps());
        passes.addPass(mlir::createReconcileUnrealizedCastsPass());
        if (mlir::failed(passes.run(kernels)))
          return fail("it does not lower to NVVM");
        llvm::LLVMContext context;
        auto translated = mlir::translateModuleToLLVMIR(kernels, context);
        if (!translated)
          return fail("it does not translate to LLVM IR");
        SD_ASSIGN(ptx, emitPtx(*translated, *machine));
        return ok();
      }));
  return ptx;
}
