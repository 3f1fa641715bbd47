sparseditto_library(Written MLIR
  Nvrtc.cpp
  PatternCheck.cpp
  Script.cpp
  Written.cpp
  LINK SparseDittoKernels)
