sparseditto_unittest(Agent
  AgentTest.cpp
  FeaturesTest.cpp
  LearningTest.cpp
  PolicyTest.cpp
  TuningCacheTest.cpp
  LINK SparseDittoOperators)
# For sd-worker.
add_dependencies(AgentTests sparseditto)
