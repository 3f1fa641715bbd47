sparseditto_library(SampleFiles SampleFiles.cpp
  LINK SparseDittoMatrixIO GTest::gtest)
target_include_directories(SparseDittoSampleFiles PUBLIC
  ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/unittests)

sparseditto_unittest(Matrix
  ArchiveTest.cpp
  CsrTest.cpp
  EdgeListTest.cpp
  GraphFormatsTest.cpp
  HarwellBoeingTest.cpp
  MatrixMarketTest.cpp
  NarrowingTest.cpp
  NumPyTest.cpp
  SpGEMMTest.cpp
  RandomFilesTest.cpp
  SmtxAndTnsTest.cpp
  WritersTest.cpp
  LINK SparseDittoSampleFiles)
