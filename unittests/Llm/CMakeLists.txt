sparseditto_unittest(LlmClient
  ClientTest.cpp
  ReplyTest.cpp
  LINK SparseDittoLlmClient)

sparseditto_unittest(Llm
  CheatsTest.cpp
  LoopTest.cpp
  WrittenTest.cpp
  LINK SparseDittoPasses)
target_include_directories(LlmTests PRIVATE ${PROJECT_SOURCE_DIR}/lib)
# For sd-worker.
add_dependencies(LlmTests sparseditto)
