sparseditto_library(Opt MLIR
  OptFiles.cpp
  OptMain.cpp
  LINK SparseDittoRunner)
target_include_directories(SparseDittoOpt INTERFACE ${PROJECT_SOURCE_DIR}/tools)
