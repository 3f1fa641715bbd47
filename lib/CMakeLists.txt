add_subdirectory(Support)
add_subdirectory(Matrix)
add_subdirectory(Runtime)
add_subdirectory(Runtime/CApi)
add_subdirectory(Runtime/Compiled)
add_subdirectory(Dialect/SparseDitto)
add_subdirectory(Codegen)
add_subdirectory(Emulator)
add_subdirectory(Measure)
add_subdirectory(Agent)
add_subdirectory(Operators)
add_subdirectory(Transforms)
add_subdirectory(Runner)
add_subdirectory(Study)
add_subdirectory(Plugin)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h
  ${PROJECT_SOURCE_DIR}/include/*.h ${PROJECT_SOURCE_DIR}/tools/*.cpp)
set(check ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
add_custom_command(OUTPUT layers.checked
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${check}
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  DEPENDS ${check} ${sources} COMMENT "Checking which library includes which")
add_custom_target(SparseDittoLayers ALL DEPENDS layers.checked)
