sparseditto_unittest(Agent
  AgentTest.cpp FeaturesTest.cpp
  LINK SparseDittoAgent)
# For sd-worker.
add_dependencies(AgentTests sparseditto)
