sparseditto_library(Matrix
  Assemble.cpp
  Csr.cpp
  Features.cpp
  Ordering.cpp
  Product.cpp
  LINK SparseDittoSupport)

add_subdirectory(IO)
