set(here Dialect/SparseDitto)
sparseditto_tablegen(${here}/Dialect.td ${here}/Dialect.h.inc -gen-dialect-decls -dialect=sparseditto)
sparseditto_tablegen(${here}/Dialect.td ${here}/Dialect.cpp.inc -gen-dialect-defs -dialect=sparseditto)
sparseditto_tablegen(${here}/Config.td ${here}/ConfigEnums.h.inc -gen-enum-decls)
sparseditto_tablegen(${here}/Config.td ${here}/ConfigEnums.cpp.inc -gen-enum-defs)
sparseditto_tablegen(${here}/Config.td ${here}/Config.h.inc -gen-attrdef-decls)
sparseditto_tablegen(${here}/Config.td ${here}/Config.cpp.inc -gen-attrdef-defs)
sparseditto_tablegen(${here}/KernelOps.td ${here}/KernelEnums.h.inc -gen-enum-decls)
sparseditto_tablegen(${here}/KernelOps.td ${here}/KernelEnums.cpp.inc -gen-enum-defs)
sparseditto_tablegen(${here}/KernelOps.td ${here}/KernelOps.h.inc -gen-op-decls)
sparseditto_tablegen(${here}/KernelOps.td ${here}/KernelOps.cpp.inc -gen-op-defs)

sparseditto_library(Dialect MLIR
  Config.cpp
  DesignRules.cpp
  Dialect.cpp
  KernelOps.cpp
  LINK SparseDittoMatrix)
