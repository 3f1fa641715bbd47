sparseditto_library(Run MLIR
  Apply.cpp
  Cache.cpp
  CommandFiles.cpp
  Flags.cpp
  Help.cpp
  Info.cpp
  RunMain.cpp
  Tune.cpp
  LINK SparseDittoRunner SparseDittoStudy)
