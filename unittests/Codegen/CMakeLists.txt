sparseditto_unittest(Codegen
  AlgebrasTest.cpp
  DesignsTest.cpp
  HazardsTest.cpp
  LongSumsTest.cpp
  MemoryTest.cpp
  PropertiesTest.cpp
  SpGEMMTest.cpp
  TilesTest.cpp
  LINK SparseDittoOperators)
