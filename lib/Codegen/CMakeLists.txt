file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/sparseditto/Runtime/*Format.h)
sparseditto_embed(WrittenHeaders.inc ${PROJECT_SOURCE_DIR}/include sparseditto.cuh ${formats})

# A new file in Formats needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
sparseditto_library(Codegen MLIR ${sources}
  LINK SparseDittoDialect SparseDittoRuntime)
