sparseditto_unittest(Matrix
  ArchiveTest.cpp
  CsrTest.cpp
  EdgeListTest.cpp
  HarwellBoeingTest.cpp
  MatrixMarketTest.cpp
  NumPyTest.cpp
  ProductTest.cpp
  SampleFiles.cpp
  SmtxAndTnsTest.cpp
  WritersTest.cpp
  LINK SparseDittoMatrixIO)
