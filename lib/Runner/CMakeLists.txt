sparseditto_library(Runner MLIR
  DenseKernel.cpp
  DenseOps.cpp
  Dialects.cpp
  HostLowering.cpp
  Runner.cpp
  Server.cpp
  Services.cpp
  Wrappers.cpp
  LINK SparseDittoEmulator SparseDittoTransforms)

# MLIR's runner utilities name libLLVM, libMLIR and a wrapper of LLVM's APFloat
# without needing them. Copies without those names load on hosts that have none.
find_program(PATCHELF patchelf REQUIRED)
set(soversion ${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR})
set_source_files_properties(Runner.cpp PROPERTIES
  COMPILE_DEFINITIONS SPARSEDITTO_MLIR_SOVERSION="${soversion}")
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name c_runner_utils float16_utils runner_utils)
  set(library libmlir_${name}.so.${soversion})
  list(APPEND utilities ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${library})
  add_custom_command(OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${library}
    COMMAND ${PATCHELF} --remove-needed libLLVM.so.${soversion}
      --remove-needed libMLIR.so.${soversion}
      --remove-needed libmlir_apfloat_wrappers.so.${soversion}
      --output ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${library}
      ${LLVM_LIBRARY_DIR}/${library}
    DEPENDS ${LLVM_LIBRARY_DIR}/${library} COMMENT "Copying ${library}")
endforeach()
add_custom_target(SparseDittoRunnerUtilities DEPENDS ${utilities})
set_target_properties(SparseDittoRunnerUtilities PROPERTIES FILES "${utilities}")
add_dependencies(SparseDittoRunner SparseDittoRunnerUtilities)
