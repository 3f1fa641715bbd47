find_package(ZLIB REQUIRED)

sparseditto_library(Runtime
  Attention.cpp
  AttentionOperands.cpp
  BoundMatrix.cpp
  Coordinates.cpp
  CudaDevice.cpp
  CudaToolkit.cpp
  DenseForm.cpp
  Device.cpp
  DeviceMatrix.cpp
  Expression.cpp
  ImportedPattern.cpp
  Instance.cpp
  Ladder/BorrowedMatrix.cpp
  Ladder/Choice.cpp
  Ladder/Climb.cpp
  Ladder/IndexCheck.cpp
  Ladder/Ladder.cpp
  Ladder/PlanLadder.cpp
  Ladder/Portfolio.cpp
  Ladder/Rung.cpp
  Ladder/Sampling.cpp
  Ladder/Search.cpp
  Ladder/SearchProcess.cpp
  Ladder/Slices.cpp
  Ladder/Transpose.cpp
  Overlap.cpp
  Packers/AtomicRows.cpp
  Packers/BlockRows.cpp
  Packers/Compressed.cpp
  Packers/Coo.cpp
  Packers/Packer.cpp
  Packers/PackerTable.cpp
  Packers/Pairs.cpp
  Packers/Panels.cpp
  Packers/Patches.cpp
  Packers/Places.cpp
  Packers/Segments.cpp
  Packers/Sell.cpp
  Packers/SellLayout.cpp
  Packers/SliceWriter.cpp
  Packers/TileBlock.cpp
  Packers/Tiles.cpp
  PatternHash.cpp
  PlanFile.cpp
  Precompiled.cpp
  SDDMM.cpp
  Solver/Levels.cpp
  Solver/OnHost.cpp
  Solver/Solver.cpp
  SpGEMM.cpp
  ValueGather.cpp
  LINK SparseDittoMatrix ZLIB::ZLIB -l:libmd.a)

set(SPARSEDITTO_CHIPS 80 90 100 120 CACHE STRING
  "The chips that the precompiled kernels have machine code for")
add_custom_command(OUTPUT PrecompiledPlans.cpp
  COMMAND ${CMAKE_COMMAND} -E env SPARSEDITTO_CACHE=${PROJECT_BINARY_DIR}/precompiled
    $<TARGET_FILE:sd-precompile> PrecompiledPlans.cpp ${SPARSEDITTO_CHIPS}
  DEPENDS sd-precompile COMMENT "Generating the precompiled kernels")
add_library(SparseDittoPrecompiled STATIC PrecompiledPlans.cpp)
target_link_libraries(SparseDittoPrecompiled PUBLIC SparseDittoRuntime)
