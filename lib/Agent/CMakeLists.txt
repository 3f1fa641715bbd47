sparseditto_library(Agent MLIR
  Cost.cpp
  Neighbours.cpp
  Planner.cpp
  Product/Bins.cpp
  Product/Cost.cpp
  Product/Neighbours.cpp
  Product/Strategies.cpp
  Strategies.cpp
  Tuner.cpp
  LINK SparseDittoMeasure)
