sparseditto_library(Run MLIR
  Apply.cpp
  Bench.cpp
  Cache.cpp
  Info.cpp
  RightOperand.cpp
  RunMain.cpp
  Tune.cpp
  LINK SparseDittoProgram)
