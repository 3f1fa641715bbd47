# How SparseDitto's libraries, programs and generated files are built.

add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -fno-exceptions -ffunction-sections
  -fdata-sections)
# libstdc++ 12 warns about its own std::stable_sort.
add_compile_options(-U__DEPRECATED)
add_compile_definitions(SPARSEDITTO_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR}/include)
# Generated code is not ours to lint.
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include)

# MLIR and LLVM are linked from their archives, so that the tools run on GPU
# hosts that have neither. lld needs no order among archives.
file(GLOB mlir_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a
  ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(FILTER mlir_archives EXCLUDE REGEX "Test|TableGen|Tblgen")
add_library(SparseDittoMLIR INTERFACE)
target_include_directories(SparseDittoMLIR SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(SparseDittoMLIR INTERFACE ${mlir_archives}
  -l:libz.a -l:libzstd.a Threads::Threads ${CMAKE_DL_LIBS})

add_custom_target(SparseDittoGenerated)

# Most of a source's compile time goes to the same few headers. They are compiled
# once for each set of options: without LLVM, with it, and for the unit tests.
set(standard_headers <algorithm> <array> <atomic> <bit> <chrono> <cmath> <cstring>
  <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span>
  <sstream> <string> <variant> <vector>)
set(mlir_headers <llvm/Support/FormatVariadic.h> <llvm/Support/JSON.h>
  <mlir/IR/Builders.h> <mlir/IR/BuiltinOps.h> <mlir/IR/OpImplementation.h>)
set(dialect_headers <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/MemRef/IR/MemRef.h> <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Pass/PassManager.h>)
# Or ccache would take each new copy of them for another.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

# sparseditto_precompile(target set HEADER...) gives `target` that set of headers.
# The first target to name a set lends it its options.
function(sparseditto_precompile target set)
  set(owner SparseDittoHeaders${set})
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Empty.cpp CONTENT "")
    add_library(${owner} OBJECT ${PROJECT_BINARY_DIR}/Empty.cpp)
    get_target_property(options ${target} COMPILE_OPTIONS)
    set_target_properties(${owner} PROPERTIES COMPILE_OPTIONS "${options}"
      EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(${owner} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS}
      ${MLIR_INCLUDE_DIRS})
    target_precompile_headers(${owner} PRIVATE ${ARGN})
    # clang-tidy reads them too.
    add_dependencies(SparseDittoGenerated ${owner})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${owner})
endfunction()

# The sources of a folder instantiate much the same templates of LLVM's, so they are
# compiled several at a time. Their static names must therefore differ.
option(SPARSEDITTO_UNITY "Compile several sources as one" ON)
function(sparseditto_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SPARSEDITTO_UNITY}
    UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    list(APPEND sources_${folder} ${source})
    list(LENGTH sources_${folder} count)
    math(EXPR batch "(${count} - 1) / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}${batch})
  endforeach()
endfunction()

# sparseditto_library(Name SOURCE... [MLIR] [LINK lib...])
# The library is called SparseDitto<Name>.
function(sparseditto_library name)
  cmake_parse_arguments(arg "MLIR" "" "LINK" ${ARGN})
  set(target SparseDitto${name})
  add_library(${target} STATIC ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PUBLIC ${arg_LINK})
  if(arg_MLIR)
    target_link_libraries(${target} PUBLIC SparseDittoMLIR)
    add_dependencies(${target} SparseDittoGenerated)
    # These libraries spend their time inside MLIR, and compile far faster so.
    target_compile_options(${target} PRIVATE -O1)
    sparseditto_precompile(${target} Mlir ${standard_headers} ${mlir_headers}
      ${dialect_headers})
    sparseditto_unite(${target} ${arg_UNPARSED_ARGUMENTS})
  else()
    # See Support/OutOfMemory.h. libsparseditto holds no other code. Elsewhere the
    # linker may take a template's copy that has no clean-ups, which only leaks.
    target_compile_options(${target} PRIVATE -fexceptions)
    sparseditto_precompile(${target} Plain ${standard_headers})
  endif()
endfunction()

# libgcc stays shared everywhere: every system has it, and its archive would tie a
# binary to the builder's glibc.

# sparseditto_program(name SOURCE... [LINK lib...])
function(sparseditto_program name)
  cmake_parse_arguments(arg "" "" "LINK" ${ARGN})
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_compile_options(${name} PRIVATE -O1)
  target_link_options(${name} PRIVATE -fuse-ld=lld -static-libstdc++
    LINKER:--gc-sections)
endfunction()

# sparseditto_tablegen(input.td output.inc FLAG...)
# Both paths are relative to include/sparseditto.
function(sparseditto_tablegen input output)
  set(source ${PROJECT_SOURCE_DIR}/include/sparseditto/${input})
  set(result ${PROJECT_BINARY_DIR}/include/sparseditto/${output})
  get_filename_component(folder ${result} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${result}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${source}
      -I ${PROJECT_SOURCE_DIR}/include -I ${LLVM_INCLUDE_DIR}
      --write-if-changed -o ${result} -d ${result}.d
    DEPENDS ${source} DEPFILE ${result}.d COMMENT "Generating ${output}")
  string(MAKE_C_IDENTIFIER "generate_${output}" target)
  add_custom_target(${target} DEPENDS ${result})
  add_dependencies(SparseDittoGenerated ${target})
endfunction()
