/* The one error convention: a fallible call returns false and fills an Error. Only the command line
 * prints it. A message says where, what, and what to do, in lower case with no final full stop. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* The values are the process's exit codes. */
typedef enum {
    STATUS_OK = 0,
    STATUS_SYSTEM = 1, /* the disk or the device failed */
    STATUS_INPUT = 2,  /* bad usage, config or data */
    STATUS_DIVERGED = 3,
} Status;

/* A place in a user's text. Lines and columns count from 1; 0, or a NULL file, means unknown. */
typedef struct {
    const char *file;
    int line, column;
} Position;

typedef struct {
    Status status;
    char message[2048];
} Error;

/* These fill `error` and are false, so that a caller can `return error_set(...)`. They are macros
 * so that the compiler and the static analyser see that. */
#define error_set(error, status, ...) (error_fill(error, status, __VA_ARGS__), false)
/* Bad input: "file:line:column: message". */
#define error_at(error, position, ...) (error_fill_at(error, position, __VA_ARGS__), false)
/* "message: the text for errno". */
#define error_errno(error, status, ...) (error_fill_errno(error, status, __VA_ARGS__), false)
/* Puts "context: " before the message that is already there. */
#define error_prefix(error, ...) (error_fill_prefix(error, __VA_ARGS__), false)

PRINTF_LIKE(3, 4) void error_fill(Error *error, Status status, const char *format, ...);
PRINTF_LIKE(3, 4) void error_fill_at(Error *error, Position position, const char *format, ...);
PRINTF_LIKE(3, 0)
void error_vfill_at(Error *error, Position position, const char *format, va_list args);
PRINTF_LIKE(3, 4) void error_fill_errno(Error *error, Status status, const char *format, ...);
PRINTF_LIKE(2, 3) void error_fill_prefix(Error *error, const char *format, ...);

/* A broken invariant of our own, which no input should be able to cause. Aborts. */
#define BUG(...) bug_at(__FILE__, __LINE__, __VA_ARGS__)
PRINTF_LIKE(3, 4) _Noreturn void bug_at(const char *file, int line, const char *format, ...);
