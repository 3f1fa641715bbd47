sparseditto_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name Transforms)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/Kernels/CMakeLists.txt)
  add_subdirectory(Kernels)
endif()

sparseditto_library(Transforms MLIR
  Analyze.cpp
  Recognize.cpp
  Samples.cpp
  Tunable.cpp
  LINK SparseDittoDialect SparseDittoKernels SparseDittoMatrixIO)
