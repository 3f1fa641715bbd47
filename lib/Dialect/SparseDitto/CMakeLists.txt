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
sparseditto_tablegen(${here}/Attributes.td ${here}/AttributeEnums.h.inc -gen-enum-decls)
sparseditto_tablegen(${here}/Attributes.td ${here}/AttributeEnums.cpp.inc -gen-enum-defs)
sparseditto_tablegen(${here}/Attributes.td ${here}/Attributes.h.inc -gen-attrdef-decls)
sparseditto_tablegen(${here}/Attributes.td ${here}/Attributes.cpp.inc -gen-attrdef-defs)
sparseditto_tablegen(${here}/Types.td ${here}/Types.h.inc -gen-typedef-decls)
sparseditto_tablegen(${here}/Types.td ${here}/Types.cpp.inc -gen-typedef-defs)
sparseditto_tablegen(${here}/TunableOp.td ${here}/TunableOp.h.inc -gen-op-interface-decls)
sparseditto_tablegen(${here}/TunableOp.td ${here}/TunableOp.cpp.inc -gen-op-interface-defs)
sparseditto_tablegen(${here}/Ops.td ${here}/Ops.h.inc -gen-op-decls)
sparseditto_tablegen(${here}/Ops.td ${here}/Ops.cpp.inc -gen-op-defs)

sparseditto_library(Dialect MLIR
  Attributes.cpp
  Config.cpp
  Dialect.cpp
  FormatRules.cpp
  KernelOps.cpp
  Ops.cpp
  Settings.cpp
  Storage.cpp
  Types.cpp
  LINK SparseDittoMatrix)
# The dialect's parser, in Attributes.cpp, leaves this file's generated one unused.
set_source_files_properties(Config.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-function)
