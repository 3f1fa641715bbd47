//===- Result.h - A value, or the reason why there is none ------*- C++ -*-===//
//
// The runtime may not link LLVM, and every other library calls the runtime, so
// all of them report failures with this one type instead of llvm::Expected.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSEDITTO_SUPPORT_RESULT_H
#define SPARSEDITTO_SUPPORT_RESULT_H

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sparseditto {

/// Joins strings and integers.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&text]<typename Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

struct Failure {
  std::string message;
};

/// A failure whose message, in lower case and without a full stop, joins
/// `parts`.
template <typename... Parts>
Failure fail(const Parts &...parts) {
  return {concat(parts...)};
}

template <typename T>
class [[nodiscard]] Result {
public:
  Result(Failure failure) : reason(std::move(failure)) {}
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  Result(U &&value) : value(std::in_place, std::forward<U>(value)) {}

  explicit operator bool() const { return value.has_value(); }
  T &operator*() { return *value; }
  const T &operator*() const { return *value; }
  T *operator->() { return &*value; }
  const T *operator->() const { return &*value; }
  const std::string &message() const { return reason.message; }
  const Failure &failure() const { return reason; }

private:
  std::optional<T> value;
  Failure reason;
};

struct Success {};
using Status = Result<Success>;
inline Status ok() { return Success(); }

} // namespace sparseditto

#define SD_JOIN_TOKENS(a, b) a##b
#define SD_JOIN(a, b) SD_JOIN_TOKENS(a, b)

/// Returns the failure of `expression`, if it is one.
#define SD_TRY(...)                                                            \
  do {                                                                         \
    if (auto triedStep = (__VA_ARGS__); !triedStep)                            \
      return triedStep.failure();                                              \
  } while (false)

/// `SD_ASSIGN(int x, f())` returns f's failure, or moves its value into x.
#define SD_ASSIGN(target, ...)                                                 \
  SD_ASSIGN_THROUGH(SD_JOIN(assigned, __LINE__), target, __VA_ARGS__)
#define SD_ASSIGN_THROUGH(temporary, target, ...)                              \
  auto temporary = (__VA_ARGS__);                                              \
  if (!temporary)                                                              \
    return temporary.failure();                                                \
  target = std::move(*temporary)

#endif // SPARSEDITTO_SUPPORT_RESULT_H
