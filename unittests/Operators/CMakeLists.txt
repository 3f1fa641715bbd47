sparseditto_unittest(Operators
  AttentionTest.cpp
  BaselineTest.cpp
  SDDMMTest.cpp
  SolveTest.cpp
  SpGEMM/GateTest.cpp
  SpGEMM/WorkerTest.cpp
  SpMM/DenseFormGateTest.cpp
  SpMM/GateTest.cpp
  LINK SparseDittoOperators)
# BaselineTest.cpp stands in for cuSPARSE and cuBLAS.
target_link_options(OperatorsTests PRIVATE LINKER:--export-dynamic-symbol=cusparse*
  LINKER:--export-dynamic-symbol=cublas*)
# For sd-worker.
add_dependencies(OperatorsTests sparseditto mock-nvml)

set_source_files_properties(BaselineTest.cpp PROPERTIES
  COMPILE_DEFINITIONS MOCK_NVML="${PROJECT_BINARY_DIR}/test/libmock-nvml.so")
