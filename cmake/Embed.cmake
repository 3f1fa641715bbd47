# sparseditto_embed(output.inc FOLDER FILE...)
# Writes each file's name and text as a C++ initialiser, which any source may
# include. ccache cannot follow
# #embed.
function(sparseditto_embed output root)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE inputs)
  string(MAKE_C_IDENTIFIER "embed_${output}" target)
  set(output ${PROJECT_BINARY_DIR}/include/${output})
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DROOT=${root} "-DFILES=${ARGN}"
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_FILE} ${inputs} VERBATIM)
  add_custom_target(${target} DEPENDS ${output})
  add_dependencies(SparseDittoGenerated ${target})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(code "")
  foreach(name ${FILES})
    file(READ ${ROOT}/${name} text)
    string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}")
endif()
