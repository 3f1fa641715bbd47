configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# The tools once more, with an operator and a format that only the tests have.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/extended)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS Extension/*.cpp)
sparseditto_library(Extension MLIR ${sources} LINK SparseDittoOperators)
sparseditto_tools(sparseditto-extended $<LINK_LIBRARY:WHOLE_ARCHIVE,SparseDittoExtension>)
