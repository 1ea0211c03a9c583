/* For LD_PRELOAD: makes chosen system calls fail, or raises a signal at one.
 *
 *     FAULT="CALL GLOB N ACTION"
 *
 * applies to the Nth call of that name whose file's path matches, or with N of 0 to every one.
 * ACTION is an errno value, or minus a signal's number, or INTERRUPT_TWICE.
 * The file $FAULT_FIRED is made when it happens. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INTERRUPT_TWICE = -102 };

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool fails(const char *call, const char *path)
{
    static atomic_long seen;
    const char *fault = getenv("FAULT");
    char name[16];
    char glob[256];
    int used = 0;
    if (!fault || sscanf(fault, "%15s %255s%n", name, glob, &used) != 2 ||
        strcmp(name, call) != 0 || fnmatch(glob, path, 0) != 0)
        return false;
    char *rest = NULL;
    long nth = strtol(fault + used, &rest, 10);
    int action = (int)strtol(rest, NULL, 10);
    if (++seen != nth && nth != 0)
        return false;

    const char *fired = getenv("FAULT_FIRED");
    if (fired)
        REAL(close)(creat(fired, 0600));
    if (action == INTERRUPT_TWICE) {
        raise(SIGINT);
        usleep(100000);
        raise(SIGINT);
    } else if (action < 0) {
        raise(-action);
    } else {
        errno = action;
    }
    return action > 0;
}

static bool fails_on(const char *call, int descriptor)
{
    int before = errno;
    char name[64];
    char path[PATH_MAX] = "";
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    bool is_known = readlink(name, path, sizeof path - 1) > 0;
    errno = before;
    return is_known && fails(call, path);
}

/* The parameters are named as the C library's headers have them. */

ssize_t read(int fd, void *buf, size_t nbytes)
{
    return fails_on("read", fd) ? -1 : REAL(read)(fd, buf, nbytes);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return fails_on("write", fd) ? -1 : REAL(write)(fd, buf, n);
}

int fsync(int fd)
{
    return fails_on("fsync", fd) ? -1 : REAL(fsync)(fd);
}

int close(int fd)
{
    return fails_on("close", fd) ? -1 : REAL(close)(fd);
}

int rename(const char *old, const char *new)
{
    return fails("rename", new) ? -1 : REAL(rename)(old, new);
}

int link(const char *from, const char *to)
{
    return fails("link", to) ? -1 : REAL(link)(from, to);
}

int unlink(const char *name)
{
    return fails("unlink", name) ? -1 : REAL(unlink)(name);
}

int mkdir(const char *path, mode_t mode)
{
    return fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int stat(const char *file, struct stat *buf)
{
    return fails("stat", file) ? -1 : REAL(stat)(file, buf);
}
