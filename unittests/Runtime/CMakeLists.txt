sparseditto_unittest(Runtime
  BoundMatrixTest.cpp
  PlanFileTest.cpp
  StepsTest.cpp
  LINK SparseDittoEmulator)
