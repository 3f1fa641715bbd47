sparseditto_unittest(Codegen
  DesignsTest.cpp
  HazardsTest.cpp
  LongSumsTest.cpp
  MemoryTest.cpp
  PropertiesTest.cpp
  SpGEMMTest.cpp
  LINK SparseDittoOperators)
