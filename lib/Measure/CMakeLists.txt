sparseditto_library(Measure MLIR
  Channel.cpp
  ClockModel.cpp
  CounterReader.cpp
  Cublas.cpp
  GatePieces.cpp
  Inspector.cpp
  JouleMeter.cpp
  Monitor.cpp
  Profiler.cpp
  Timer.cpp
  Vendor.cpp
  Workbench.cpp
  Worker.cpp
  WorkerMain.cpp
  LINK SparseDittoCodegen SparseDittoEmulator SparseDittoJson)
