//===- SharedLibrary.h - Libraries opened at run time -----------*- C++ -*-===//

#ifndef SPARSEDITTO_SUPPORT_SHAREDLIBRARY_H
#define SPARSEDITTO_SUPPORT_SHAREDLIBRARY_H

#include "sparseditto/Support/Result.h"

#include <vector>

namespace sparseditto {

/// A library that stays open until the process ends.
class SharedLibrary {
public:
  /// Opens the first of `names` that loads.
  static Result<SharedLibrary> open(const std::vector<std::string> &names);

  /// A function of the library that returns a C status code. Declare one as
  /// `Function<int, void *> name{library, "symbol"}`.
  template <typename... Parameters>
  class Function {
  public:
    /// One with `whenAbsent` may be lacking in older libraries, where a call
    /// returns that.
    Function(SharedLibrary &library, const char *name,
             std::optional<int> whenAbsent = {})
        : name(name),
          address(reinterpret_cast<Address>(library.find(name, !whenAbsent))),
          whenAbsent(whenAbsent.value_or(-1)) {}
    int operator()(Parameters... arguments) const {
      return address ? address(arguments...) : whenAbsent;
    }
    const char *const name;

  private:
    using Address = int (*)(Parameters...);
    Address address;
    int whenAbsent;
  };

  /// Fails if a Function was not found. None may be called before this.
  Status checkComplete() const;
  /// Where the loader has found it.
  std::string folder() const;

private:
  /// Notes a required symbol that is missing.
  void *find(const char *symbol, bool isRequired);

  void *handle = nullptr;
  std::string name, missing;
};

/// The folders where the CUDA toolkit may be, most specific first. An empty one
/// stands for the system's search paths.
std::vector<std::string> cudaToolkitFolders();

} // namespace sparseditto

#endif // SPARSEDITTO_SUPPORT_SHAREDLIBRARY_H
