sparseditto_unittest(Kernels
  DesignsTest.cpp
  HazardsTest.cpp
  MemoryTest.cpp
  PropertiesTest.cpp
  SparseProductTest.cpp
  LINK SparseDittoMeasure)
