sparseditto_program(call-cost CallCost.cpp LINK SparseDittoShared SparseDittoRuntime)

sparseditto_program(scaling Scaling.cpp LINK SparseDittoMatrixIO SparseDittoRuntime)
target_include_directories(scaling PRIVATE ${PROJECT_SOURCE_DIR}/unittests)

sparseditto_program(portfolio Portfolio.cpp LINK SparseDittoMatrixIO SparseDittoPrecompiled)
target_include_directories(portfolio PRIVATE ${PROJECT_SOURCE_DIR}/lib)
