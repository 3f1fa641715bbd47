sparseditto_library(Agent MLIR
  Cost.cpp
  Neighbours.cpp
  Planner.cpp
  Strategies.cpp
  Tuner.cpp
  LINK SparseDittoMeasure)
