/* A libcuda.so.1 with one GPU, which can be opened but runs nothing. The environment may set:
 *
 *   MOCK_FAILURE       "FUNCTION=N", for that function to return error N
 *   MOCK_VERSION       the driver's CUDA version, as in 13000
 *   MOCK_ARCHITECTURE  the card's, as in 90
 *
 * It needs none of the toolkit's headers, so that a build for the CPU alone is tested too. */
#include "runtime/functions.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76, OUT_OF_MEMORY = 2, UNAVAILABLE = 46 };

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static int attribute(int which)
{
    int architecture = setting("MOCK_ARCHITECTURE", 90);
    return which == ATTRIBUTE_MAJOR   ? architecture / 10
           : which == ATTRIBUTE_MINOR ? architecture % 10
                                      : 0;
}

static const char *error_text(int error)
{
    return error == OUT_OF_MEMORY ? "out of memory"
           : error == UNAVAILABLE ? "busy or unavailable"
                                  : "an error";
}

/* Pointers and whole numbers are passed alike, so one signature does for every function. */
static int answer(const char *function, void *first, void *second)
{
    const char *failure = getenv("MOCK_FAILURE");
    size_t length = strlen(function);
    if (failure && strncmp(failure, function, length) == 0 && failure[length] == '=')
        return (int)strtol(failure + length + 1, NULL, 10);
    if (strcmp(function, "cuDriverGetVersion") == 0)
        *(int *)first = setting("MOCK_VERSION", 99000);
    else if (strcmp(function, "cuDeviceGetCount") == 0)
        *(int *)first = 1;
    else if (strcmp(function, "cuDeviceGetName") == 0)
        snprintf(first, (size_t)(int)(intptr_t)second, "Mock GPU");
    else if (strcmp(function, "cuDeviceGetAttribute") == 0)
        *(int *)first = attribute((int)(intptr_t)second);
    else if (strcmp(function, "cuGetErrorString") == 0)
        *(const char **)second = error_text((int)(intptr_t)first);
    return 0;
}

/* The toolkit's header renames some functions, so each is defined under every such name. */
#define DEFINE_AS(symbol, name)                                                                    \
    int symbol(void *first, void *second);                                                         \
    int symbol(void *first, void *second)                                                          \
    {                                                                                              \
        return answer(#name, first, second);                                                       \
    }
#define DEFINE(name) DEFINE_AS(name, name) DEFINE_AS(name##_v2, name) DEFINE_AS(name##_v3, name)

DRIVER_FUNCTIONS(DEFINE)
