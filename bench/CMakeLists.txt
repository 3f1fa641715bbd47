sparseditto_program(call-cost CallCost.cpp LINK SparseDittoShared SparseDittoRuntime)

sparseditto_program(scaling Scaling.cpp LINK SparseDittoMatrixIO SparseDittoRuntime)
target_include_directories(scaling PRIVATE ${PROJECT_SOURCE_DIR}/unittests)
