//===- Draft.cpp - A file until it is complete ----------------------------===//

#include "Draft.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <mutex>
#include <sys/xattr.h>
#include <unistd.h>
#include <utility>

using namespace sparseditto;

// A mask would not do, since any other thread could take the signal.
static constexpr int kEndings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static std::mutex delayMutex;
static int delays = 0;
static struct sigaction usualActions[NSIG];
static std::atomic<bool> hasArrived[NSIG];

static void noteArrival(int number) { hasArrived[number] = true; }

SignalDelay::SignalDelay() {
  std::lock_guard lock(delayMutex);
  if (delays++)
    return;
  struct sigaction note = {};
  note.sa_handler = noteArrival;
  note.sa_flags = SA_RESTART;
  for (int number : kEndings)
    if (sigaction(number, nullptr, &usualActions[number]) == 0 &&
        usualActions[number].sa_handler != SIG_IGN)
      sigaction(number, &note, nullptr);
}

SignalDelay::~SignalDelay() {
  std::lock_guard lock(delayMutex);
  if (--delays)
    return;
  for (int number : kEndings) {
    struct sigaction now;
    if (sigaction(number, nullptr, &now) == 0 && now.sa_handler == noteArrival)
      sigaction(number, &usualActions[number], nullptr);
    if (hasArrived[number].exchange(false))
      kill(getpid(), number);
  }
}

Draft::~Draft() {
  if (file >= 0)
    close(file);
  if (!name.empty())
    unlink(name.c_str());
}

int Draft::checkOlder() const {
  struct stat folder;
  struct statx own;
  if (access(target.c_str(), W_OK) != 0 ||
      stat(target.parent_path().c_str(), &folder) != 0)
    return errno;
  if (uid_t user = geteuid(); (folder.st_mode & S_ISVTX) && user != 0 &&
                              user != older->st_uid && user != folder.st_uid)
    return EPERM;
  // As when a container is given a single file.
  if (statx(AT_FDCWD, target.c_str(), 0, 0, &own) == 0 &&
      (own.stx_attributes & STATX_ATTR_MOUNT_ROOT))
    return EBUSY;
  return 0;
}

int Draft::takeName(const std::function<int(const char *)> &create) {
  static std::atomic<unsigned> serial;
  delay.emplace();
  while (true) {
    // The target's own name may be as long as names can be.
    std::filesystem::path next =
        target.parent_path() / concat(target.filename().string().substr(0, 200),
                                      ".tmp", getpid(), "-", serial++);
    if (create(next.c_str()) >= 0) {
      name = std::move(next);
      return 0;
    }
    if (errno != EEXIST)
      return errno;
  }
}

int Draft::open() {
  if (int error = older ? checkOlder() : 0)
    return error;
  mode_t first = older ? 0600 : mode;
  if (access("/proc/self/fd", X_OK) == 0)
    file = ::open(target.parent_path().c_str(),
                  O_TMPFILE | O_WRONLY | O_CLOEXEC, first);
  if (file >= 0)
    return 0;
  return takeName([&](const char *path) {
    return file = ::open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first);
  });
}

/// Nobody may read the new file who could not read the older one.
int Draft::copyAccess() const {
  constexpr const char *kList = "system.posix_acl_access";
  mode_t bits = older->st_mode & 0777;
  if (fchown(file, older->st_uid, older->st_gid) != 0 &&
      fchown(file, -1, older->st_gid) != 0)
    bits &= ~S_IRWXG | (bits & S_IRWXO) << 3;
  std::string list(1 << 16, '\0');
  ssize_t size = getxattr(target.c_str(), kList, list.data(), list.size());
  if (size <= 0)
    fremovexattr(file, kList);
  else if (fsetxattr(file, kList, list.data(), size, 0) != 0)
    bits &= ~S_IRWXG;
  // Some file systems have no modes to set.
  return fchmod(file, bits) == 0 || errno == EPERM || errno == ENOTSUP ? 0
                                                                       : errno;
}

int Draft::publish(const Produce &produce) {
  int error = open();
  if (!error)
    error = writePieces(file, produce);
  if (!error && older)
    error = copyAccess();
  // A crash of the machine must not cost both the older file and this one.
  if (!error && older && fdatasync(file) != 0 && errno != EINVAL)
    error = errno;
  if (!error && name.empty())
    error = takeName([&](const char *path) {
      return linkat(AT_FDCWD, concat("/proc/self/fd/", file).c_str(), AT_FDCWD,
                    path, AT_SYMLINK_FOLLOW);
    });
  if (error)
    return error;
  if (close(std::exchange(file, -1)) != 0 ||
      rename(name.c_str(), target.c_str()) != 0)
    return errno;
  name.clear();
  return 0;
}
