/* Another process of this program, whose output is kept until it ends. It is sent SIGTERM if this
 * one dies, however that happens. */
#pragma once

#include "base/file.h"

#include <sys/types.h>

/* Starts as {0}, which is no process. */
typedef struct {
    pid_t process;
    int out, err;
} Child;

typedef struct {
    int status; /* as a shell gives it: the exit code, or 128 plus the signal that killed it */
    const char *out, *err;
} ChildResult;

/* The child reads this process's standard input anew from its start, if `shares_input`. */
bool child_start(Child *child, Names arguments, bool shares_input, Error *error);
/* Whether it has ended, which leaves no process. Never waits. */
bool child_collect(Child *child, Arena *arena, ChildResult *result);
void child_stop(const Child *child);
