// Calls the functions that tools/OlderGlibc.cpp may have to imitate. If OLDER
// is set, dlsym finds none of them.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void *realFind(void *library, const char *name) __asm__("__real_dlsym");
void *find(void *library, const char *name) __asm__("__wrap_dlsym");
void *find(void *library, const char *name) {
  return getenv("OLDER") ? NULL : realFind(library, name);
}

static const long kSecond = 1000000000;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

static struct timespec soon(void) {
  long end = now() + kSecond / 20;
  return (struct timespec){end / kSecond, end % kSecond};
}

static void report(const char *what, int error, struct timespec end) {
  long late = now() - (end.tv_sec * kSecond + end.tv_nsec);
  if (error == ETIMEDOUT && late >= 0 && late < kSecond)
    dprintf(STDOUT_FILENO, "the %s ends on time\n", what);
}

int main(void) {
  alarm(20);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  struct timespec end = soon();
  report("wait", pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &end),
         end);
  end = soon();
  report("lock", pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &end), end);

  dup2(STDOUT_FILENO, 20);
  dup2(STDOUT_FILENO, 21);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  char *words[] = {"sh", "-c",
                   "for n in 20 21; do [ -e /proc/self/fd/$n ] && "
                   "echo $n is open || echo $n is closed; done",
                   NULL};
  pid_t child;
  return posix_spawn_file_actions_addclosefrom_np(&actions, 21) ||
         posix_spawn(&child, "/bin/sh", &actions, NULL, words, environ) ||
         waitpid(child, NULL, 0) != child;
}
