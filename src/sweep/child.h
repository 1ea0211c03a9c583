/* Another process of this program, with a channel to it. It is sent SIGTERM if this one dies,
 * however that happens. */
#pragma once

#include "base/file.h"
#include "sweep/channel.h"

#include <sys/types.h>

/* The descriptor of the child's end of the channel. */
enum { CHILD_SOCKET = 3 };

/* Starts as {0}, which is no process. */
typedef struct {
    pid_t process;
    Channel channel;
    int output; /* keeps all that it prints */
} Child;

typedef struct {
    int status; /* as a shell gives it: the exit code, or 128 plus the signal that killed it */
    const char *output;
} ChildResult;

/* `input` is what the child finds on its standard input. */
bool child_start(Child *child, Names arguments, Bytes input, Error *error);
/* Closes the channel, and waits for the process to end. */
ChildResult child_collect(Child *child, Arena *arena);
void child_stop(const Child *child);
