sparseditto_library(Support
  Files.cpp
  Parallel.cpp
  SharedLibrary.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
