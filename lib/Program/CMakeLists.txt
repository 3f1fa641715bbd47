sparseditto_library(Program MLIR
  Dialects.cpp
  LINK SparseDittoPasses)
