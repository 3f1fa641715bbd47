sparseditto_unittest(Kernels
  DesignsTest.cpp
  LINK SparseDittoMeasure)
