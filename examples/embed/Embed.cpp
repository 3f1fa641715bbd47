//===- Embed.cpp - SparseDitto's passes in another compiler ---------------===//

#include "sparseditto/Dialect/SparseDitto/Dialect.h"
#include "sparseditto/Passes/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SourceMgr.h"

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: embed PROGRAM.mlir\n";
    return 2;
  }
  mlir::DialectRegistry registry;
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect,
                  mlir::linalg::LinalgDialect,
                  mlir::sparse_tensor::SparseTensorDialect,
                  mlir::tensor::TensorDialect, mlir::vector::VectorDialect>();
  registry.insert<sparseditto::SparseDittoDialect>();
  mlir::MLIRContext context(registry);
  llvm::SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler diagnostics(sources, &context);
  auto module =
      mlir::parseSourceFile<mlir::ModuleOp>(argv[1], sources, &context);

  mlir::PassManager passes(&context);
  passes.addPass(sparseditto::createTunePass({.budget = 2}));
  passes.addPass(sparseditto::createLowerPass());
  if (!module || failed(passes.run(*module)))
    return 1;
  module->print(llvm::outs());
}
