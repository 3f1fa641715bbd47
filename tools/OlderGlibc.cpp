//===- OlderGlibc.cpp - Running on glibc 2.28 -----------------------------===//
//
// What glibc has gained, or given a new version, since 2.28. The linker prefers
// these definitions to glibc's, also for the archives of LLVM and libstdc++.
// They are hidden, so the rest of the process is not affected. See
// cmake/OlderGlibc.cmake for the functions that have only moved.
//
//===----------------------------------------------------------------------===//

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/// Follows a declaration, and makes it the given version of glibc's symbol.
#define FROM_GLIBC(symbol, version)                                            \
  asm("old_" #symbol);                                                         \
  asm(".symver old_" #symbol ", " #symbol "@GLIBC_" version)

/// Starts the definition that takes the place of glibc's function.
#define REPLACE(Result, symbol, ...)                                           \
  [[gnu::visibility("hidden")]] Result new_##symbol(__VA_ARGS__) asm(#symbol); \
  Result new_##symbol(__VA_ARGS__)

/// The function of the glibc that is running, or null if that has none.
#define FIND(symbol)                                                           \
  reinterpret_cast<decltype(&(symbol))>(dlsym(RTLD_DEFAULT, #symbol))

// NOLINTBEGIN(readability-identifier-naming)

//===----------------------------------------------------------------------===//
// Start-up
//===----------------------------------------------------------------------===//

using Main = int(int, char **, char **);
using Constructor = void(int, char **, char **);
extern "C" {
void _init();
extern Constructor *__init_array_start[], *__init_array_end[];
}

static void construct(int argc, char **argv, char **environment) {
  _init();
  for (Constructor **next = __init_array_start; next != __init_array_end;
       ++next)
    (*next)(argc, argv, environment);
}

int oldStart(Main *, int, char **, Constructor *, void (*)(), void (*)(),
             void *) FROM_GLIBC(__libc_start_main, "2.2.5");

/// Before 2.34, a program's constructors run only if it passes them in.
REPLACE(int, __libc_start_main, Main *main, int argc, char **argv,
        Constructor *, void (*finish)(), void (*finishLoader)(), void *stack) {
  return oldStart(main, argc, argv, construct, finish, finishLoader, stack);
}

/// False is always safe: reference counts are then atomic.
[[gnu::visibility("hidden")]] char
    isSingleThreaded asm("__libc_single_threaded") = 0;

//===----------------------------------------------------------------------===//
// Mathematics
//===----------------------------------------------------------------------===//

#define REPLACE_UNARY(symbol)                                                  \
  double old_##symbol(double) FROM_GLIBC(symbol, "2.2.5");                     \
  REPLACE(double, symbol, double x) { return old_##symbol(x); }
#define REPLACE_BINARY(symbol)                                                 \
  double old_##symbol(double, double) FROM_GLIBC(symbol, "2.2.5");             \
  REPLACE(double, symbol, double x, double y) { return old_##symbol(x, y); }

REPLACE_UNARY(exp)
REPLACE_UNARY(exp2)
REPLACE_UNARY(log)
REPLACE_UNARY(log2)
REPLACE_BINARY(hypot)
REPLACE_BINARY(pow)

//===----------------------------------------------------------------------===//
// Files and processes
//===----------------------------------------------------------------------===//

/// The first argument of the older functions names the layout of the last.
constexpr int kStatLayout = 1, kDeviceLayout = 0;

#define REPLACE_STAT(symbol, older, File)                                      \
  int old_##symbol(int, File, void *) FROM_GLIBC(older, "2.2.5");              \
  REPLACE(int, symbol, File file, void *status) {                              \
    return old_##symbol(kStatLayout, file, status);                            \
  }

REPLACE_STAT(stat, __xstat, const char *)
REPLACE_STAT(stat64, __xstat64, const char *)
REPLACE_STAT(lstat, __lxstat, const char *)
REPLACE_STAT(lstat64, __lxstat64, const char *)
REPLACE_STAT(fstat, __fxstat, int)
REPLACE_STAT(fstat64, __fxstat64, int)

int oldMknod(int, const char *, mode_t, dev_t *) FROM_GLIBC(__xmknod, "2.2.5");
REPLACE(int, mknod, const char *path, mode_t mode, dev_t device) {
  return oldMknod(kDeviceLayout, path, mode, &device);
}

REPLACE(pid_t, gettid) { return pid_t(syscall(SYS_gettid)); }

/// Before 2.34, it misses what is opened between this call and the spawn.
REPLACE(int, posix_spawn_file_actions_addclosefrom_np,
        posix_spawn_file_actions_t *actions, int first) {
  if (auto *real = FIND(posix_spawn_file_actions_addclosefrom_np))
    return real(actions, first);
  DIR *files = opendir("/proc/self/fd");
  if (!files)
    return errno;
  int error = 0;
  while (dirent *entry = readdir(files))
    if (int file = std::atoi(entry->d_name);
        entry->d_name[0] != '.' && file >= first && !error)
      error = posix_spawn_file_actions_addclose(actions, file);
  closedir(files);
  return error;
}

/// Like glibc's, it has no way to report a failure.
REPLACE(uint32_t, arc4random) {
  uint32_t number;
  if (getentropy(&number, sizeof(number)) != 0)
    std::abort();
  return number;
}

/// Only LLVM's timers ask, and zero means that they report no memory.
REPLACE(struct mallinfo2, mallinfo2) { return {}; }

//===----------------------------------------------------------------------===//
// Waiting
//===----------------------------------------------------------------------===//

static auto *const realWait = FIND(pthread_cond_clockwait);
static auto *const realLock = FIND(pthread_mutex_clocklock);

/// Before 2.30, a wait can end only at a time of the wall clock.
static timespec onWallClock(clockid_t clock, const timespec &time) {
  constexpr long kSecond = 1'000'000'000;
  timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  // One second is borrowed, so that this is positive.
  long nanoseconds = kSecond + wall.tv_nsec + time.tv_nsec - now.tv_nsec;
  return {wall.tv_sec + (time.tv_sec - now.tv_sec) - 1 + nanoseconds / kSecond,
          nanoseconds % kSecond};
}

REPLACE(int, pthread_cond_clockwait, pthread_cond_t *condition,
        pthread_mutex_t *mutex, clockid_t clock, const timespec *end) {
  if (realWait)
    return realWait(condition, mutex, clock, end);
  timespec wall = onWallClock(clock, *end);
  return pthread_cond_timedwait(condition, mutex, &wall);
}

REPLACE(int, pthread_mutex_clocklock, pthread_mutex_t *mutex, clockid_t clock,
        const timespec *end) {
  if (realLock)
    return realLock(mutex, clock, end);
  timespec wall = onWallClock(clock, *end);
  return pthread_mutex_timedlock(mutex, &wall);
}

// NOLINTEND(readability-identifier-naming)
