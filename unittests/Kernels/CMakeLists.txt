sparseditto_unittest(Kernels
  DesignsTest.cpp SparseProductTest.cpp
  LINK SparseDittoMeasure)
