//===- TestSupport.h - Checks on results for unit tests ---------*- C++ -*-===//

#ifndef SPARSEDITTO_UNITTESTS_TESTSUPPORT_H
#define SPARSEDITTO_UNITTESTS_TESTSUPPORT_H

#include "sparseditto/Support/Result.h"

#include <gtest/gtest.h>

namespace sparseditto {

template <typename T>
T orAbort(Result<T> result) {
  if (!result) {
    std::fprintf(stderr, "%s\n", result.message().c_str());
    std::abort();
  }
  return std::move(*result);
}

template <typename T>
testing::AssertionResult succeeds(const Result<T> &result) {
  if (result)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.message();
}

template <typename T>
testing::AssertionResult failsWith(const Result<T> &result,
                                   std::string_view text) {
  if (result)
    return testing::AssertionFailure() << "it succeeded";
  if (result.message().find(text) == std::string::npos)
    return testing::AssertionFailure() << "it said: " << result.message();
  return testing::AssertionSuccess();
}

} // namespace sparseditto

#define ASSERT_OK(expression) ASSERT_TRUE(::sparseditto::succeeds(expression))

/// Like SD_ASSIGN, but a failure ends the test.
#define ASSERT_ASSIGN(target, expression)                                      \
  auto SD_JOIN(assigned, __LINE__) = (expression);                             \
  ASSERT_OK(SD_JOIN(assigned, __LINE__));                                      \
  target = std::move(*SD_JOIN(assigned, __LINE__))

#endif // SPARSEDITTO_UNITTESTS_TESTSUPPORT_H
