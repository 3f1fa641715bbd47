# A new folder needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB texts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.md */*.cu)
sparseditto_embed(OperatorTexts.inc ${CMAKE_CURRENT_SOURCE_DIR} ${texts})

sparseditto_library(Operators MLIR ${sources} LINK SparseDittoAgent)
target_link_options(SparseDittoOperators INTERFACE LINKER:-u,sparsedittoRegisterOperators)
