sparseditto_library(Emulator MLIR
  DeviceOpsToHost.cpp
  Emulator.cpp
  Jit.cpp
  Memory.cpp
  Ptx/Accesses.cpp
  Ptx/Arithmetic.cpp
  Ptx/Grid.cpp
  Ptx/Meetings.cpp
  Ptx/Parser.cpp
  TensorCore.cpp
  Threads.cpp
  LINK SparseDittoCodegen -l:libboost_context.a)
# Every emulated load and store goes through this file.
set_source_files_properties(Threads.cpp PROPERTIES COMPILE_OPTIONS -O2
  SKIP_PRECOMPILE_HEADERS ON)
