sparseditto_library(Support
  ByteSize.cpp
  Files.cpp
  Interrupt.cpp
  LockedFile.cpp
  Memory.cpp
  Pages.cpp
  Parallel.cpp
  SharedLibrary.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
