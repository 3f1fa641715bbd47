sparseditto_unittest(Passes
  TuningCacheTest.cpp
  LINK SparseDittoPasses)
