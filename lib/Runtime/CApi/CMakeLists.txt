sparseditto_library(CApi
  Calls.cpp
  Matrices.cpp
  Patterns.cpp
  Plans.cpp
  SDDMM.cpp
  SpGEMM.cpp
  ValueGather.cpp
  LINK SparseDittoRuntime)
