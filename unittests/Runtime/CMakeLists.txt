sparseditto_unittest(Runtime
  BoundMatrixTest.cpp
  PatternHashTest.cpp
  PlanFileTest.cpp
  StepsTest.cpp
  LINK SparseDittoEmulator)
