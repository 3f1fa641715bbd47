sparseditto_library(Agent MLIR
  CompileQueue.cpp
  Cost.cpp
  Fields.cpp
  GuidedPolicy.cpp
  Neighbours.cpp
  Planner.cpp
  Policies.cpp
  Product/Bins.cpp
  Product/Cost.cpp
  Product/Neighbours.cpp
  Product/Strategies.cpp
  Records.cpp
  Remedies.cpp
  Strategies.cpp
  Surrogate.cpp
  Tuner.cpp
  LINK SparseDittoMeasure)
