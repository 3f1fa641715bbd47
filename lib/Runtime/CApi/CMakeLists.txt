sparseditto_library(CApi
  Attention.cpp
  Calls.cpp
  Contexts.cpp
  Matrices.cpp
  Patterns.cpp
  Plans.cpp
  Reducer.cpp
  SDDMM.cpp
  Solver.cpp
  SpGEMM.cpp
  LINK SparseDittoPrecompiled)
