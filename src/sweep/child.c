#include "sweep/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The parent may have threads, so only async-signal-safe calls are made here. */
_Noreturn static void become(int input, int output, int socket, pid_t parent, char *const *argv,
                             const sigset_t *mask)
{
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        sigprocmask(SIG_SETMASK, mask, NULL) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
        dup2(socket, CHILD_SOCKET) >= 0 && fcntl(CHILD_SOCKET, F_SETFD, 0) == 0)
        execv("/proc/self/exe", argv);
    _exit(STATUS_SYSTEM);
}

static void release(Child *child)
{
    channel_close(&child->channel);
    if (child->output >= 0)
        close(child->output);
    *child = (Child){0};
}

bool child_start(Child *child, Names arguments, Bytes input, Error *error)
{
    Arena arena = {0};
    char **argv = ARENA_ARRAY(&arena, char *, arguments.count + 2);
    argv[0] = program_invocation_name;
    for (int i = 0; i < arguments.count; i++)
        argv[i + 1] = arena_string(&arena, arguments.items[i]);

    /* Held back until the child has dropped this process's handler, which would swallow it. */
    sigset_t stop;
    sigset_t mask;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, &mask);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
    pid_t parent = getpid();
    int sockets[] = {-1, -1};
    child->output = memfd_create("output", MFD_CLOEXEC);
    int file = memfd_create("input", MFD_CLOEXEC);
    bool is_ready = child->output >= 0 && file >= 0 &&
                    descriptor_write(file, input.data, input.size) &&
                    lseek(file, 0, SEEK_SET) == 0 &&
                    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0;
    child->channel = (Channel){.socket = sockets[0]};
    child->process = is_ready ? fork() : -1;
    if (child->process == 0)
        become(file, child->output, sockets[1], parent, argv, &mask);
    bool ok = child->process > 0 || error_errno(error, STATUS_SYSTEM, "cannot start a process");
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (file >= 0)
        close(file);
    if (is_ready)
        close(sockets[1]);
    if (!ok)
        release(child);
    arena_free(&arena);
    return ok;
}

static const char *read_back(Arena *arena, int file)
{
    Bytes bytes;
    Error ignored;
    bool ok = lseek(file, 0, SEEK_SET) == 0 &&
              file_read_descriptor(arena, file, "output", FILE_NO_LIMIT, &bytes, &ignored);
    return ok ? (const char *)bytes.data : "";
}

ChildResult child_collect(Child *child, Arena *arena)
{
    int status = 0;
    channel_close(&child->channel);
    while (waitpid(child->process, &status, 0) < 0 && errno == EINTR)
        continue;
    ChildResult result = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                          read_back(arena, child->output)};
    release(child);
    return result;
}

void child_stop(const Child *child)
{
    if (child->process)
        kill(child->process, SIGTERM);
}
