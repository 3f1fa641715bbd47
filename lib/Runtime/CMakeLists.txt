find_package(ZLIB REQUIRED)

sparseditto_library(Runtime
  BoundMatrix.cpp
  CudaDevice.cpp
  CudaToolkit.cpp
  DenseForm.cpp
  Device.cpp
  Expression.cpp
  Instance.cpp
  Overlap.cpp
  Packers/AtomicRows.cpp
  Packers/BlockRows.cpp
  Packers/Compressed.cpp
  Packers/Coo.cpp
  Packers/Packer.cpp
  Packers/Pairs.cpp
  Packers/Panels.cpp
  Packers/Places.cpp
  Packers/Segments.cpp
  Packers/Sell.cpp
  Packers/SellLayout.cpp
  Packers/SliceWriter.cpp
  PatternHash.cpp
  PlanFile.cpp
  SDDMM.cpp
  SpGEMM.cpp
  LINK SparseDittoMatrix ZLIB::ZLIB -l:libmd.a)
