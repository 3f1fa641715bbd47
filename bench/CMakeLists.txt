sparseditto_program(call-cost CallCost.cpp LINK SparseDittoShared SparseDittoRuntime)
