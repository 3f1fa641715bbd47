# Fails if a library includes a header of one that it may not know, or names an
# operator where it must ask the registry.
# Usage: cmake -DROOT=<source folder> -P CheckLayers.cmake

cmake_minimum_required(VERSION 3.24)

# Each may include itself and those before it.
set(layers Support Matrix Runtime Dialect Codegen Emulator Measure Agent
  Operators Transforms Runner Study Plugin)
# libsparseditto.so is made of these, so they may not include LLVM or MLIR.
set(without_llvm Matrix Runtime)
# The headers of lib/Transforms that other compilers use.
set(owner_of_Passes Transforms)

# Only these may name an operator. The tools do so in their help.
set(knows_operators "^lib/(Operators|Dialect|Runtime/CApi)/|^include/sparseditto/Dialect/")
string(APPEND knows_operators "|^tools/sd-run/(Help.cpp|Flags.h)$")
file(GLOB folders LIST_DIRECTORIES true RELATIVE ${ROOT}/lib/Operators
  ${ROOT}/lib/Operators/*/)
list(FILTER folders EXCLUDE REGEX "\\.")
string(TOLOWER "spmv;${folders}" operators)
list(JOIN operators "|" operators)

function(owner_of folder result)
  if(DEFINED owner_of_${folder})
    set(folder ${owner_of_${folder}})
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/lib/*.cpp ${ROOT}/lib/*.h
  ${ROOT}/include/sparseditto/*.h ${ROOT}/tools/*.cpp ${ROOT}/tools/*.h)
foreach(file ${files})
  file(STRINGS ${ROOT}/${file} lines REGEX "\"(${operators})(-[a-z]+|[0-9]+)?\"")
  if(lines AND NOT file MATCHES "${knows_operators}")
    message(SEND_ERROR "${file}: only lib/Operators may name an operator")
  endif()
  # Sources that are compiled as one would silently overload such functions.
  cmake_path(GET file PARENT_PATH folder)
  file(READ ${ROOT}/${file} text)
  string(REGEX MATCHALL "\nstatic [^=(;{]*[ \n*&][A-Za-z0-9]+\\(" names "${text}")
  list(TRANSFORM names REPLACE ".*[ \n*&]([A-Za-z0-9]+)\\($" "\\1")
  foreach(name ${names})
    set(home home_${folder}/${name})
    if(DEFINED ${home} AND NOT ${home} STREQUAL file
        AND NOT folder MATCHES "^lib/(Support|Matrix|Runtime)")
      message(SEND_ERROR "${file}: ${${home}} has a static ${name} too")
    endif()
    set(${home} ${file})
  endforeach()
  if(file MATCHES "^tools/")
    continue()
  endif()
  string(REGEX MATCH "^(lib|include/sparseditto)/([^/]+)" _ ${file})
  owner_of(${CMAKE_MATCH_2} own)
  list(FIND layers ${own} rank)
  if(rank EQUAL -1)
    message(SEND_ERROR "${file}: ${own} is not among the layers")
    continue()
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^#include [\"<]")
  foreach(line ${lines})
    if(line MATCHES "[\"<]sparseditto/([^/]+)/")
      owner_of(${CMAKE_MATCH_1} used)
    elseif(line MATCHES "[\"<](llvm|mlir)/" AND own IN_LIST without_llvm)
      message(SEND_ERROR "${file}: ${own} may not include LLVM or MLIR")
      continue()
    elseif(line MATCHES "\"(\\.\\./[^\"]+)\"")
      cmake_path(REPLACE_FILENAME file ${CMAKE_MATCH_1} OUTPUT_VARIABLE path)
      cmake_path(NORMAL_PATH path)
      if(NOT path MATCHES "^lib/${own}/")
        message(SEND_ERROR "${file}: ${path} is private to another library")
      endif()
      continue()
    else()
      continue()
    endif()
    list(FIND layers ${used} used_rank)
    if(used_rank GREATER rank)
      message(SEND_ERROR "${file}: ${own} may not include ${used}")
    endif()
  endforeach()
endforeach()
