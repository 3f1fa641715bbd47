# Only libcurl's headers: the library is opened at run time.
find_package(CURL REQUIRED)

sparseditto_library(LlmClient MLIR
  Client.cpp
  Http.cpp
  Json.cpp
  Reply.cpp
  Transcript.cpp
  LINK SparseDittoSupport)
target_include_directories(SparseDittoLlmClient SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
