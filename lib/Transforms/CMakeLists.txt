sparseditto_tablegen(Transforms/Passes.td Transforms/Passes.h.inc -gen-pass-decls -name Transforms)
sparseditto_tablegen(Transforms/TransformOps.td Transforms/TransformOps.h.inc -gen-op-decls)
sparseditto_tablegen(Transforms/TransformOps.td Transforms/TransformOps.cpp.inc -gen-op-defs)

sparseditto_library(Transforms MLIR
  Analyze.cpp
  CallBuilder.cpp
  Contraction.cpp
  Encodings.cpp
  EntryLists.cpp
  Fuse.cpp
  Generate.cpp
  KernelChoice.cpp
  Lower.cpp
  MatrixOrigin.cpp
  Pack.cpp
  PassFiles.cpp
  PatternCalls.cpp
  Plan.cpp
  SpMMCalls.cpp
  Rank.cpp
  Rearrange.cpp
  Recognize.cpp
  Registration.cpp
  RuntimeCalls.cpp
  Sampled.cpp
  Samples.cpp
  Select.cpp
  Session.cpp
  SparseBody.cpp
  SpGEMMCalls.cpp
  Temporaries.cpp
  TensorFormats.cpp
  TensorMemory.cpp
  TermBuilder.cpp
  Terms.cpp
  TransformOps.cpp
  Tunable.cpp
  Tune.cpp
  Waits.cpp
  Workspace.cpp
  LINK SparseDittoCompiled SparseDittoOperators)

# Without NDEBUG the transform dialect's header calls a check that only such an MLIR has.
if(NOT LLVM_ENABLE_ASSERTIONS)
  set_source_files_properties(TransformOps.cpp PROPERTIES COMPILE_DEFINITIONS NDEBUG
    SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()
