# Only libcurl's headers: the library is opened at run time.
find_package(CURL REQUIRED)

sparseditto_library(LlmClient MLIR
  Client.cpp
  Http.cpp
  Json.cpp
  Reply.cpp
  Transcript.cpp
  LINK SparseDittoSupport)
target_include_directories(SparseDittoLlmClient SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

set(prompts
  brief.md coder.md coder-turn.md contract.md contract-dense.md
  contract-spgemm.md contract-spgemm-values.md planner.md planner-turn.md task.md
  tuples.md examples/dense.cu examples/spgemm.cu examples/spgemm-values.cu)
set(generated ${CMAKE_CURRENT_BINARY_DIR})

# embed(output.inc FOLDER FILE...)
function(embed output root)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE inputs)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DROOT=${root} "-DFILES=${ARGN}"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
    DEPENDS Embed.cmake ${inputs} VERBATIM)
endfunction()
embed(Prompts.inc ${PROJECT_SOURCE_DIR}/prompts ${prompts})

# The planner's schema comes from the records that define the tuple.
set(config ${PROJECT_SOURCE_DIR}/include/sparseditto/Dialect/SparseDitto/Config.td)
add_custom_command(OUTPUT Config.json
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-tblgen --dump-json ${config}
    -I ${PROJECT_SOURCE_DIR}/include -I ${LLVM_INCLUDE_DIR} -o Config.json
  DEPENDS ${config})
embed(Records.inc ${generated} Config.json)
add_custom_target(SparseDittoEmbedded DEPENDS Prompts.inc Records.inc)
add_dependencies(SparseDittoGenerated SparseDittoEmbedded)

sparseditto_library(Llm MLIR
  Advice.cpp
  Attempt.cpp
  Brief.cpp
  Embedded.cpp
  Loop.cpp
  Schema.cpp
  Trajectory.cpp
  Verifier.cpp
  LINK SparseDittoAgent SparseDittoLlmClient SparseDittoTransforms)
target_include_directories(SparseDittoLlm SYSTEM PRIVATE ${generated})
