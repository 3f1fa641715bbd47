sparseditto_library(Matrix
  Assemble.cpp
  Csr.cpp
  LINK SparseDittoSupport)

add_subdirectory(IO)
