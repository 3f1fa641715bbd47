sparseditto_library(Study MLIR
  Bench.cpp
  BenchResults.cpp
  BenchTable.cpp
  Clocks.cpp
  Collect.cpp
  Console.cpp
  Escape.cpp
  Explanation.cpp
  MatrixFiles.cpp
  Page.cpp
  Plot.cpp
  Ratios.cpp
  Report.cpp
  ReportSection.cpp
  ReportTable.cpp
  Startup.cpp
  Study.cpp
  StudyTable.cpp
  Summary.cpp
  Tasks.cpp
  Train.cpp
  Tsv.cpp
  LINK SparseDittoOperators SparseDittoPrecompiled)
