sparseditto_library(Matrix
  Csr.cpp
  LINK SparseDittoSupport)
