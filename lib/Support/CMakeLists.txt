sparseditto_library(Support
  ByteSize.cpp
  Destination.cpp
  Draft.cpp
  FileUses.cpp
  Files.cpp
  Interrupt.cpp
  LockedFile.cpp
  Memory.cpp
  Pages.cpp
  Parallel.cpp
  Programs.cpp
  ScratchFile.cpp
  SharedLibrary.cpp
  Streams.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})

find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
sparseditto_library(Json MLIR Json.cpp)
target_include_directories(SparseDittoJson SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
