# Only libcurl's headers: the library is opened at run time.
find_package(CURL REQUIRED)
sparseditto_library(LlmClient MLIR
  Llm/Client.cpp
  Llm/Edits.cpp
  Llm/HiddenUrls.cpp
  Llm/Http.cpp
  Llm/Json.cpp
  Llm/Reply.cpp
  Llm/Secrets.cpp
  Llm/Transcript.cpp
  LINK SparseDittoJson SparseDittoMatrixIO SparseDittoSupport)
target_include_directories(SparseDittoLlmClient SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
# The fuzzer links its own copies of these in their place.
set_source_files_properties(Llm/Edits.cpp Llm/Json.cpp Llm/Reply.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

sparseditto_embed(ShippedWeights.inc ${PROJECT_SOURCE_DIR}/weights h100.json)
sparseditto_embed(Prompts.inc ${PROJECT_SOURCE_DIR}/prompts brief.md coder.md
  coder-turn.md contract.md designs.md planner.md planner-turn.md replies.md
  start.md task.md)

sparseditto_library(Agent MLIR
  Apply.cpp
  Arena.cpp
  CacheEntry.cpp
  CompileQueue.cpp
  DesignSpace.cpp
  FamilySearch.cpp
  Generator.cpp
  GuidedPolicy.cpp
  Learning/EnergyModel.cpp
  Learning/Forest.cpp
  Learning/Training.cpp
  Learning/Traits.cpp
  Learning/Weights.cpp
  Learning/WeightsFile.cpp
  Llm/Advice.cpp
  Llm/Attempt.cpp
  Llm/Brief.cpp
  Llm/Contest.cpp
  Llm/ModelProposer.cpp
  Llm/Population.cpp
  Llm/Questions.cpp
  Llm/Schema.cpp
  Llm/Templates.cpp
  Llm/Trajectory.cpp
  Llm/TurnTaker.cpp
  Llm/Winners.cpp
  Operator.cpp
  Parts.cpp
  Policies.cpp
  Problem.cpp
  Ranking.cpp
  Records.cpp
  Search.cpp
  Surrogate.cpp
  TaskOperands.cpp
  Tuner.cpp
  TuningCache.cpp
  LINK SparseDittoLlmClient SparseDittoMatrixIO SparseDittoMeasure)
