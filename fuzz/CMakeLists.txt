# sparseditto_fuzzer(name SOURCE... [LINK lib...]) builds sanitized/fuzz-<name>.
function(sparseditto_fuzzer name)
  set(target fuzz-${name})
  sparseditto_sanitized_program(${target} ${ARGN})
  sparseditto_sanitize(${target})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib
    ${PROJECT_SOURCE_DIR}/unittests)
endfunction()

sparseditto_fuzzer(matrix MatrixFuzzer.cpp LINK SparseDittoSampleFiles)
sparseditto_fuzzer(npz NpzFuzzer.cpp LINK SparseDittoSampleFiles)
sparseditto_fuzzer(plan PlanFuzzer.cpp)

sparseditto_sanitized_objects(SparseDittoSanitizedReplies
  ../lib/Agent/Llm/Edits.cpp ../lib/Agent/Llm/Json.cpp
  ../lib/Agent/Llm/Reply.cpp ../lib/Support/Json.cpp)
target_include_directories(SparseDittoSanitizedReplies SYSTEM PRIVATE
  ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON 1.1 adds an offset to a null pointer to see that its stack is empty.
set_source_files_properties(../lib/Support/Json.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
target_link_libraries(SparseDittoSanitizedReplies PUBLIC SparseDittoMLIR)
sparseditto_fuzzer(reply ReplyFuzzer.cpp
  LINK SparseDittoSanitizedReplies SparseDittoOperators)

sparseditto_program(write-seeds Seeds.cpp
  LINK SparseDittoSampleFiles SparseDittoOperators)
set_target_properties(write-seeds PROPERTIES EXCLUDE_FROM_ALL ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sanitized)
add_dependencies(sanitized write-seeds)
