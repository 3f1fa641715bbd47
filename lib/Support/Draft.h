//===- Draft.h - A file until it is complete --------------------*- C++ -*-===//

#ifndef SPARSEDITTO_LIB_SUPPORT_DRAFT_H
#define SPARSEDITTO_LIB_SUPPORT_DRAFT_H

#include "Destination.h"

namespace sparseditto {

/// While one exists, the signals that ask a process to end have to wait.
struct SignalDelay {
  SignalDelay();
  SignalDelay(const SignalDelay &) = delete;
  ~SignalDelay();
};

/// Where the file system allows it, a draft has no name until it is complete,
/// so that not even SIGKILL leaves part of it behind. Its functions return the
/// error number, or 0.
class Draft {
public:
  /// `mode` counts only if there is no older file.
  Draft(const Destination &destination, mode_t mode)
      : target(destination.path), older(destination.status()), mode(mode) {}
  Draft(const Draft &) = delete;
  /// Removes what has not been published.
  ~Draft();

  /// Refuses what could not be published.
  int open();
  /// Opens it, fills it and puts it in place.
  int publish(const Produce &produce);

private:
  int checkOlder() const;
  int copyAccess() const;
  /// Tries names until `create` finds one free.
  int takeName(const std::function<int(const char *)> &create);

  std::filesystem::path target, name;
  std::optional<struct stat> older;
  mode_t mode;
  int file = -1;
  std::optional<SignalDelay> delay;
};

} // namespace sparseditto

#endif // SPARSEDITTO_LIB_SUPPORT_DRAFT_H
