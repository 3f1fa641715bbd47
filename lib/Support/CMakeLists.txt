sparseditto_library(Support
  Files.cpp
  Parallel.cpp
  LINK Threads::Threads)
