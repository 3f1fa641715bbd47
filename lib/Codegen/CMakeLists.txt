# A new file in Formats needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
sparseditto_library(Codegen MLIR ${sources}
  LINK SparseDittoDialect SparseDittoRuntime)
