find_package(GTest REQUIRED)

# sparseditto_unittest(Name SOURCE... LINK lib...) builds unittests/<Name>Tests.
function(sparseditto_unittest name)
  sparseditto_program(${name}Tests ${ARGN} GTest::gmock GTest::gtest_main)
  target_include_directories(${name}Tests PRIVATE ${PROJECT_SOURCE_DIR}/unittests
    ${PROJECT_SOURCE_DIR}/lib)
  # As for the libraries, which the precompiled headers are. Tests spend their time
  # in those, and compile far faster unoptimised.
  target_compile_options(${name}Tests PRIVATE -fPIC -O0)
  sparseditto_precompile(${name}Tests Tests ${standard_headers} <gmock/gmock.h>)
  set_target_properties(${name}Tests PROPERTIES POSITION_INDEPENDENT_CODE OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unittests)
endfunction()

add_subdirectory(Support)
add_subdirectory(Matrix)
add_subdirectory(Codegen)
add_subdirectory(Measure)
add_subdirectory(Runtime)
add_subdirectory(CApi)
add_subdirectory(Compiled)
add_subdirectory(Emulator)
add_subdirectory(Agent)
add_subdirectory(Operators)
add_subdirectory(Llm)

# For the macro that GoogleTest sets on the command line.
target_link_libraries(SparseDittoHeadersTests PRIVATE GTest::gmock)
