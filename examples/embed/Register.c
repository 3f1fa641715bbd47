// The same registration through MLIR's C API, as its Python bindings need it.

#include "sparseditto/Plugin/Registration.h"

#include "mlir-c/Pass.h"

#include <stdio.h>

static void print(MlirStringRef text, void *file) {
  fwrite(text.data, 1, text.length, (FILE *)file);
}

int main(void) {
  MlirContext context = mlirContextCreate();
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__sparseditto__(), context);
  sparsedittoRegisterPasses();

  MlirPassManager passes = mlirPassManagerCreate(context);
  MlirOpPassManager pipeline = mlirPassManagerGetAsOpPassManager(passes);
  MlirLogicalResult parsed = mlirParsePassPipeline(
      pipeline,
      mlirStringRefCreateFromCString("builtin.module(sparseditto-tune)"), print,
      stderr);
  mlirPrintPassPipeline(pipeline, print, stdout);
  bool known = mlirContextIsRegisteredOperation(
      context, mlirStringRefCreateFromCString("sparseditto.spmv"));

  mlirPassManagerDestroy(passes);
  mlirContextDestroy(context);
  return known && mlirLogicalResultIsSuccess(parsed) ? 0 : 1;
}
