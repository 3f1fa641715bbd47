sparseditto_tablegen(Passes/Passes.td Passes/Passes.h.inc -gen-pass-decls -name Tuning)

sparseditto_library(Passes MLIR
  Plan.cpp
  Rank.cpp
  Registration.cpp
  Select.cpp
  Session.cpp
  Tune.cpp
  Workspace.cpp
  LINK SparseDittoAgent SparseDittoTransforms)
