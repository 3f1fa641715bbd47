# A C program that runs a plan, built against an installed tree:
#
#   cmake --install build --prefix /tmp/sd
#   cmake -S examples/c -B /tmp/spmv -DCMAKE_PREFIX_PATH=/tmp/sd
#   cmake --build /tmp/spmv && /tmp/spmv/spmv A.plan
cmake_minimum_required(VERSION 3.24)
project(Spmv LANGUAGES C)

find_package(SparseDitto 0.1 REQUIRED COMPONENTS Runtime)
add_executable(spmv spmv.c)
target_link_libraries(spmv PRIVATE SparseDitto::Runtime ${CMAKE_DL_LIBS})
