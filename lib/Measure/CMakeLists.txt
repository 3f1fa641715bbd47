sparseditto_library(Measure MLIR
  Baseline.cpp
  Channel.cpp
  Gate.cpp
  GateKernels.cpp
  Timer.cpp
  VendorFormats.cpp
  Workbench.cpp
  Worker.cpp
  WorkerMain.cpp
  LINK SparseDittoEmulator)
