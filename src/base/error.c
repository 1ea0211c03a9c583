#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PRINTF_LIKE(2, 0) static void vappend(Error *error, const char *format, va_list args)
{
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, args);
}

PRINTF_LIKE(2, 3) static void append(Error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vappend(error, format, args);
    va_end(args);
}

void error_fill(Error *error, Status status, const char *format, ...)
{
    Error fresh = {.status = status}; /* The arguments may point into `error`. */
    va_list args;
    va_start(args, format);
    vappend(&fresh, format, args);
    va_end(args);
    *error = fresh;
}

void error_vfill_at(Error *error, Position position, const char *format, va_list args)
{
    Error fresh = {.status = STATUS_INPUT};
    if (position.file && position.line)
        append(&fresh, "%s:%d:%d: ", position.file, position.line, position.column);
    else if (position.file)
        append(&fresh, "%s: ", position.file);
    vappend(&fresh, format, args);
    *error = fresh;
}

void error_fill_at(Error *error, Position position, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_vfill_at(error, position, format, args);
    va_end(args);
}

void error_fill_errno(Error *error, Status status, const char *format, ...)
{
    int cause = errno;
    Error fresh = {.status = status};
    va_list args;
    va_start(args, format);
    vappend(&fresh, format, args);
    va_end(args);
    append(&fresh, ": %s", strerror(cause));
    *error = fresh;
}

void error_fill_prefix(Error *error, const char *format, ...)
{
    Error fresh = {.status = error->status};
    va_list args;
    va_start(args, format);
    vappend(&fresh, format, args);
    va_end(args);
    append(&fresh, ": %s", error->message);
    *error = fresh;
}

void bug_at(const char *file, int line, const char *format, ...)
{
    Error report = {0};
    va_list args;
    va_start(args, format);
    vappend(&report, format, args);
    va_end(args);
    fprintf(stderr, "nntrain: internal error at %s:%d: %s\n", file, line, report.message);
    abort();
}
