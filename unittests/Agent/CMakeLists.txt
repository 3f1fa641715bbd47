sparseditto_unittest(Agent
  AgentTest.cpp
  FeaturesTest.cpp
  LearningTest.cpp
  PolicyTest.cpp
  LINK SparseDittoAgent)
# For sd-worker.
add_dependencies(AgentTests sparseditto)
