sparseditto_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name Transforms)

sparseditto_library(Transforms MLIR
  Analyze.cpp
  CallBuilder.cpp
  Encodings.cpp
  EntryLists.cpp
  Fuse.cpp
  Generate.cpp
  KernelChoice.cpp
  Lower.cpp
  MatrixOrigin.cpp
  Pack.cpp
  PassFiles.cpp
  Plan.cpp
  SpMMCalls.cpp
  Rank.cpp
  Rearrange.cpp
  Recognize.cpp
  Registration.cpp
  RuntimeCalls.cpp
  Samples.cpp
  Select.cpp
  Session.cpp
  SpGEMMCalls.cpp
  Temporaries.cpp
  TensorFormats.cpp
  TensorMemory.cpp
  Terms.cpp
  Tunable.cpp
  Tune.cpp
  Waits.cpp
  Workspace.cpp
  LINK SparseDittoCompiled SparseDittoOperators)
