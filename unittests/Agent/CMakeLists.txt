sparseditto_unittest(Agent
  AgentTest.cpp
  LINK SparseDittoAgent)
# For sd-worker.
add_dependencies(AgentTests sparseditto)
