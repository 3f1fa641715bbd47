sparseditto_unittest(Compiled
  EntryPointsV1Test.cpp
  WorkQueueTest.cpp
  LINK SparseDittoCompiled)
