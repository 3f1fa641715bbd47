add_subdirectory(sd-opt)
add_subdirectory(sd-run)
sparseditto_program(sd-precompile sd-precompile/Precompile.cpp LINK SparseDittoOperators)

add_library(SparseDittoMain OBJECT Main.cpp)
target_link_libraries(SparseDittoMain PUBLIC SparseDittoOpt SparseDittoRun)

include(OlderGlibc)
target_link_libraries(SparseDittoMain INTERFACE SparseDittoOlderGlibc)
target_link_libraries(SparseDittoShared PRIVATE SparseDittoOlderGlibc)

# sparseditto_tools(name lib...) builds one binary, with a link for each tool.
function(sparseditto_tools name)
  sparseditto_program(${name} $<TARGET_OBJECTS:SparseDittoMain>
    LINK SparseDittoMain ${ARGN})
  foreach(tool sd-opt sd-run sd-worker)
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E create_symlink ${name} ${tool}
      WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endforeach()
endfunction()

sparseditto_tools(sparseditto)
