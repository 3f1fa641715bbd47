sparseditto_library(Matrix
  Assemble.cpp
  Csr.cpp
  Features.cpp
  Ordering.cpp
  Product.cpp
  ProductFeatures.cpp
  ProductRows.cpp
  LINK SparseDittoSupport)

add_subdirectory(IO)
