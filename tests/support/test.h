/* The test harness. Each test runs in a process of its own, from the repository's root, and ends at
 * its first failed check. */
#pragma once

#include "base/arena.h"

/* Defines and registers a test, which gets an `arena` that is freed for it. */
#define TEST(name)                                                                                 \
    static void name(Arena *arena);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(__FILE__, #name, name);                                                      \
    }                                                                                              \
    static void name(__attribute__((unused)) Arena *arena)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
/* For a fallible call: CHECK_OK(thing_load(&thing, &error), error). */
#define CHECK_OK(call, error) ((call) ? (void)0 : FAIL("%s", (error).message))
#define CHECK_INT(found, wanted) test_check_int(__FILE__, __LINE__, #found, found, wanted)
#define CHECK_STRING(found, wanted) test_check_string(__FILE__, __LINE__, found, wanted)
#define CHECK_CONTAINS(text, part) test_check_contains(__FILE__, __LINE__, text, part)
/* |found - wanted| <= tolerance * max(1, |wanted|). NaN never passes. */
#define CHECK_CLOSE(found, wanted, tolerance)                                                      \
    test_check_close(__FILE__, __LINE__, #found, found, wanted, tolerance)

/* Names the table row in hand, for the message if a check fails. */
PRINTF_LIKE(1, 2) void test_context(const char *format, ...);
/* Ends the test, which is then counted and listed as skipped. */
PRINTF_LIKE(1, 2) _Noreturn void test_skip(const char *format, ...);
/* An empty folder for this test alone, removed afterwards. */
const char *test_folder(void);
/* Writes a file of that name in test_folder(), and returns its path. */
const char *test_file(Arena *arena, const char *name, const void *bytes, size_t size);

void test_register(const char *file, const char *name, void (*body)(Arena *arena));
PRINTF_LIKE(3, 4) _Noreturn void test_fail(const char *file, int line, const char *format, ...);
void test_check_int(const char *file, int line, const char *what, long long found,
                    long long wanted);
void test_check_string(const char *file, int line, const char *found, const char *wanted);
void test_check_contains(const char *file, int line, const char *text, const char *part);
void test_check_close(const char *file, int line, const char *what, double found, double wanted,
                      double tolerance);

/* The exit status by which a test, in C or in shell, says that it was skipped. */
enum { TEST_SKIPPED = 77 };
