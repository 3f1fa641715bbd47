sparseditto_library(Matrix
  Assemble.cpp
  Csr.cpp
  Dependencies.cpp
  FeatureTable.cpp
  Features.cpp
  Half.cpp
  Narrowing.cpp
  Ordering.cpp
  SpGEMM.cpp
  SpGEMMFeatures.cpp
  SpGEMMRows.cpp
  RowLoads.cpp
  SortRows.cpp
  LINK SparseDittoSupport)

add_subdirectory(IO)
