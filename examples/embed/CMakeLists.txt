# A compiler that has SparseDitto's passes, built against an installed tree:
#
#   cmake --install build --prefix /tmp/sd
#   cmake -S examples/embed -B /tmp/embed -DCMAKE_PREFIX_PATH=/tmp/sd
#   cmake --build /tmp/embed && /tmp/embed/embed examples/spmm.mlir
cmake_minimum_required(VERSION 3.24)
project(Embed LANGUAGES C CXX)

find_package(SparseDitto 0.1 REQUIRED)
add_executable(embed Embed.cpp)
target_link_libraries(embed PRIVATE SparseDitto::MLIR)

# libMLIR.so lacks the C API. Only its archive is named, since the archive's own
# dependencies would be a second copy of MLIR.
add_executable(register Register.c)
set_target_properties(register PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(register PRIVATE $<TARGET_FILE:MLIRCAPIIR> SparseDitto::MLIR)
