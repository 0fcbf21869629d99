/* Preloaded, it makes the calls that write below one folder fail.
 *
 * $GRAPHC_TEST_DISK is "KIND INDEX NAMED FOLDER". From that call on, counting
 * from 0, the disk is `full` or `read-only`, or the process meets its `kill`. A
 * write that is struck first writes half. With NAMED 1 the file system has no
 * nameless files. The first strike prints "disk: FUNCTION". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { kMaxFiles = 1024 };
static char kind[16], folder[4096];
static int first, named;
static atomic_int calls;
static atomic_bool written[kMaxFiles];

__attribute__((constructor)) static void readPlan(void) {
  const char *plan = getenv("GRAPHC_TEST_DISK");
  if (plan)
    sscanf(plan, "%15s %d %d %4095[^\n]", kind, &first, &named, folder);
}

static bool isInside(const char *path) {
  return *folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool isWritten(int file) {
  return file >= 0 && file < kMaxFiles && written[file];
}

/* Counts a call, and tells whether it fails. */
static bool strikes(const char *function) {
  int call = calls++;
  if (call == first)
    dprintf(STDERR_FILENO, "disk: %s\n", function);
  return call >= first;
}

static int failure(void) {
  if (strcmp(kind, "kill") == 0)
    raise(SIGKILL);
  errno = strcmp(kind, "full") == 0 ? ENOSPC : EROFS;
  return -1;
}

int open(const char *path, int flags, ...) {
  bool isNameless = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  mode_t mode = isNameless || flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  bool writes = (flags & O_ACCMODE) != O_RDONLY && isInside(path);
  if (writes && named && isNameless) {
    errno = EOPNOTSUPP;
    return -1;
  }
  if (writes && strikes("open"))
    return failure();
  int file = REAL(open)(path, flags, mode);
  if (file >= 0 && file < kMaxFiles)
    written[file] = writes;
  return file;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

ssize_t write(int file, const void *bytes, size_t size) {
  if (!isWritten(file) || !strikes("write"))
    return REAL(write)(file, bytes, size);
  REAL(write)(file, bytes, size / 2);
  return failure();
}

int fsync(int file) {
  return isWritten(file) && strikes("fsync") ? failure() : REAL(fsync)(file);
}

/* As on a network file system, what had been accepted may be lost now. */
int close(int file) {
  if (!isWritten(file))
    return REAL(close)(file);
  written[file] = false;
  if (!strikes("close"))
    return REAL(close)(file);
  (void)!ftruncate(file, 1);
  REAL(close)(file);
  return failure();
}

int linkat(int fromFolder, const char *from, int toFolder, const char *to,
           int flags) {
  return isInside(to) && strikes("linkat")
             ? failure()
             : REAL(linkat)(fromFolder, from, toFolder, to, flags);
}

int rename(const char *from, const char *to) {
  return isInside(to) && strikes("rename") ? failure() : REAL(rename)(from, to);
}

int mkdir(const char *path, mode_t mode) {
  return isInside(path) && strikes("mkdir") ? failure()
                                            : REAL(mkdir)(path, mode);
}
