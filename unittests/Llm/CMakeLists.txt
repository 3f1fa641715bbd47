sparseditto_unittest(LlmClient
  ClientTest.cpp
  JsonTest.cpp
  ReplyTest.cpp
  SecretsTest.cpp
  LINK SparseDittoLlmClient)

sparseditto_unittest(Llm
  CheatsTest.cpp
  LoopTest.cpp
  PtxTest.cpp
  QuestionsTest.cpp
  SourcesTest.cpp
  WinnersTest.cpp
  WrittenTest.cpp
  LINK SparseDittoOperators)
# For sd-worker.
add_dependencies(LlmTests sparseditto)
