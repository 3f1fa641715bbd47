sparseditto_library(Run MLIR
  Apply.cpp
  Bench.cpp
  Info.cpp
  RunMain.cpp
  Tune.cpp
  LINK SparseDittoProgram)
