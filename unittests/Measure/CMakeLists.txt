sparseditto_unittest(Measure
  ClockModelTest.cpp
  TimerTest.cpp
  LINK SparseDittoOperators)
add_dependencies(MeasureTests mock-nvml)

set_source_files_properties(TimerTest.cpp PROPERTIES
  COMPILE_DEFINITIONS MOCK_NVML="${PROJECT_BINARY_DIR}/test/libmock-nvml.so")
