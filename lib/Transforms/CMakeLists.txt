sparseditto_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name Transforms)

add_subdirectory(Kernels)

sparseditto_library(Transforms MLIR
  Analyze.cpp
  Recognize.cpp
  Samples.cpp
  Tunable.cpp
  LINK SparseDittoDialect SparseDittoKernels SparseDittoMatrixIO)
