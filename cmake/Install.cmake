# What `cmake --install` puts in place, for find_package(SparseDitto). The tools
# look for the runner utilities and the worker in bin/ and lib/ by those names.

install(TARGETS sparseditto RUNTIME DESTINATION bin)
install(TARGETS SparseDittoPlugin SparseDittoShared LIBRARY DESTINATION lib)
foreach(tool sd-opt sd-run sd-worker)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} DESTINATION bin)
endforeach()
get_target_property(utilities SparseDittoRunnerUtilities FILES)
install(FILES ${utilities} DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include
  DESTINATION . FILES_MATCHING PATTERN "*.h" PATTERN "*.h.inc" PATTERN "*.td"
  PATTERN "*.def" PATTERN "*.cuh")

include(CMakePackageConfigHelpers)
set(package ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/SparseDittoConfig.cmake.in
  ${package}/SparseDittoConfig.cmake INSTALL_DESTINATION lib/cmake/SparseDitto)
write_basic_package_version_file(${package}/SparseDittoConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${package}/ DESTINATION lib/cmake/SparseDitto)

configure_file(${CMAKE_CURRENT_LIST_DIR}/sparseditto.pc.in sparseditto.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sparseditto.pc DESTINATION lib/pkgconfig)
