sparseditto_library(Compiled
  DeviceCopies.cpp
  EntryList.cpp
  EntryPoints.cpp
  EntryPointsV1.cpp
  PackedMatrix.cpp
  PatternCall.cpp
  RunState.cpp
  Shelf.cpp
  StoredMatrix.cpp
  StoredSpGEMM.cpp
  StoredValues.cpp
  WorkQueue.cpp
  LINK SparseDittoMatrixIO SparseDittoPrecompiled)

# libsparseditto.so exports its C functions alone, so that it can share a process
# with any C++ library.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(SparseDittoShared SHARED Streams.cpp)
target_compile_options(SparseDittoShared PRIVATE -fexceptions)
target_link_libraries(SparseDittoShared PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,SparseDittoCApi,SparseDittoCompiled>)
target_link_options(SparseDittoShared PRIVATE -fuse-ld=lld -static-libstdc++
  LINKER:--gc-sections,--no-undefined,--version-script=${exports})
# See Streams.cpp.
target_link_options(SparseDittoShared PRIVATE
  LINKER:--wrap=stdin,--wrap=stdout,--wrap=stderr)
# The SONAME's number changes only if a program must be linked again.
set_target_properties(SparseDittoShared PROPERTIES OUTPUT_NAME sparseditto
  VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${exports})
