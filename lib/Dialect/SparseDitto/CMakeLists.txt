# Generates `name`.h.inc and `name`.cpp.inc from `name`.td.
function(dialect_tablegen name generator)
  set(stem Dialect/SparseDitto/${name})
  sparseditto_tablegen(${stem}.td ${stem}.h.inc -gen-${generator}-decls ${ARGN})
  sparseditto_tablegen(${stem}.td ${stem}.cpp.inc -gen-${generator}-defs ${ARGN})
endfunction()
dialect_tablegen(Dialect dialect -dialect=sparseditto)
dialect_tablegen(Enums enum)
dialect_tablegen(Attributes attrdef)
dialect_tablegen(Types typedef)
dialect_tablegen(TunableOp op-interface)
dialect_tablegen(Ops op)
dialect_tablegen(KernelOps op)

sparseditto_library(Dialect MLIR
  Attributes.cpp
  Bufferization.cpp
  Config.cpp
  Contract.cpp
  Dialect.cpp
  FormatRules.cpp
  Formula.cpp
  KernelOps.cpp
  Ops.cpp
  PatternOps.cpp
  Score.cpp
  Semiring.cpp
  Settings.cpp
  Storage.cpp
  Types.cpp
  UpdateReader.cpp
  LINK SparseDittoMatrix)
