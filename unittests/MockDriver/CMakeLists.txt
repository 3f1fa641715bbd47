# Two mock drivers, each a libcuda.so.1 in a folder of its own. The old one lacks
# a function that came with CUDA 11.8.
set(header ${PROJECT_SOURCE_DIR}/include/sparseditto/Runtime/CudaDriver.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "\"cu[A-Z][A-Za-z0-9_]*" functions "${declarations}")

foreach(name mock-driver old-driver)
  if(name STREQUAL old-driver)
    list(FILTER functions EXCLUDE REGEX cuLaunchKernelEx)
  endif()
  string(REGEX REPLACE "\"([^;]*);?" "__attribute__((weak)) int \\1() { return 0; }\n"
    stubs "${functions}")
  file(CONFIGURE OUTPUT ${name}.c CONTENT "${stubs}")
  add_library(${name} SHARED MockDriver.cpp ${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/${name})
endforeach()

add_library(mock-nvml SHARED MockNvml.cpp)
set_target_properties(mock-nvml PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
