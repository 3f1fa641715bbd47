sparseditto_library(Kernels MLIR
  Compile.cpp
  Coo.cpp
  Csc.cpp
  Csr.cpp
  DenseTile.cpp
  DeviceOpsToPtx.cpp
  Generator.cpp
  KernelBuilder.cpp
  KernelValues.cpp
  LongRows.cpp
  Part.cpp
  Ptx.cpp
  Segments.cpp
  Sell.cpp
  SliceReader.cpp
  LINK SparseDittoDialect SparseDittoRuntime)
