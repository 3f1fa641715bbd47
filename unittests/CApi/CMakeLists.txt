sparseditto_unittest(CApi
  MatrixTest.cpp
  ProductTest.cpp
  LINK SparseDittoCApi SparseDittoEmulator)
