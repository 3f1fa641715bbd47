sparseditto_library(Run MLIR
  Apply.cpp
  Bench.cpp
  Cache.cpp
  Collect.cpp
  Info.cpp
  RightOperand.cpp
  RunMain.cpp
  Tasks.cpp
  Tune.cpp
  LINK SparseDittoProgram)
