sparseditto_unittest(LlmClient
  ClientTest.cpp
  ReplyTest.cpp
  LINK SparseDittoLlmClient)
