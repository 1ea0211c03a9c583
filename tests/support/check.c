/* What a test calls, inside its own process. */
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char context[512];

void test_context(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
}

PRINTF_LIKE(2, 0) _Noreturn static void finish(int status, const char *format, va_list args)
{
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
    _Exit(status);
}

void test_skip(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    finish(TEST_SKIPPED, format, args);
}

void test_fail(const char *file, int line, const char *format, ...)
{
    printf("%s:%d: %s%s", file, line, context, *context ? ": " : "");
    va_list args;
    va_start(args, format);
    finish(EXIT_FAILURE, format, args);
}

const char *test_folder(void)
{
    const char *folder = getenv("TEST_FOLDER");
    CHECK(folder);
    return folder;
}

const char *test_file(Arena *arena, const char *name, const void *bytes, size_t size)
{
    const char *path = arena_format(arena, "%s/%s", test_folder(), name);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

void test_check_int(const char *file, int line, const char *what, long long found, long long wanted)
{
    if (found != wanted)
        test_fail(file, line, "%s is %lld, not %lld", what, found, wanted);
}

void test_check_string(const char *file, int line, const char *found, const char *wanted)
{
    if (!found || strcmp(found, wanted) != 0)
        test_fail(file, line, "found \"%s\", not \"%s\"", found ? found : "(null)", wanted);
}

void test_check_contains(const char *file, int line, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        test_fail(file, line, "\"%s\" lacks \"%s\"", text ? text : "(null)", part);
}

void test_check_close(const char *file, int line, const char *what, double found, double wanted,
                      double tolerance)
{
    if (!(fabs(found - wanted) <= tolerance * fmax(1, fabs(wanted))))
        test_fail(file, line, "%s is %.9g, not %.9g", what, found, wanted);
}
