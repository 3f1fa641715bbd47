sparseditto_unittest(Runtime
  BoundMatrixTest.cpp
  OverlapTest.cpp
  PatternHashTest.cpp
  PlanFileTest.cpp
  StepsTest.cpp
  LINK SparseDittoOperators)
