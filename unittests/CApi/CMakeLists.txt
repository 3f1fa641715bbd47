sparseditto_unittest(CApi
  AttentionTest.cpp
  CreateTest.cpp
  LadderTest.cpp
  MatrixTest.cpp
  PrecompiledTest.cpp
  ReducerTest.cpp
  SpGEMMTest.cpp
  SDDMMTest.cpp
  SolverTest.cpp
  LINK SparseDittoCApi SparseDittoOperators)

add_library(SparseDittoEmulated SHARED EmulatedLibrary.cpp)
target_link_libraries(SparseDittoEmulated PRIVATE SparseDittoEmulator
  $<LINK_LIBRARY:WHOLE_ARCHIVE,SparseDittoCApi>)
target_link_options(SparseDittoEmulated PRIVATE -fuse-ld=lld -static-libstdc++
  LINKER:--gc-sections,--no-undefined
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/Runtime/Compiled/exports.map)
set_target_properties(SparseDittoEmulated PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unittests)
