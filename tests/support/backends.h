/* Running one test on every device. */
#pragma once

#include "backend/backend.h"
#include "support/test.h"

typedef struct {
    bool gpu;
    Precision precision;
    Engine engine;
} TestDevice;

/* Skips the test, unless the environment sets NNTRAIN_REQUIRE_GPU, which makes it fail. */
_Noreturn void test_lacks_gpu(const Error *why);

/* Opens a back end, or if that needs a GPU and there is none, ends as above. */
Backend *test_backend(TestDevice device);

#define BACKEND_VARIANT(name, suffix, ...)                                                         \
    TEST(name##_##suffix)                                                                          \
    {                                                                                              \
        name(arena, (TestDevice){__VA_ARGS__});                                                    \
    }

/* Defines a test that gets `arena` and `device`, and runs in fp32 on the CPU and on each engine. */
#define BACKEND_TEST(name)                                                                         \
    static void name(Arena *arena, TestDevice device);                                             \
    BACKEND_VARIANT(name, cpu, .gpu = false)                                                       \
    BACKEND_VARIANT(name, gpu_library, .gpu = true, .engine = ENGINE_LIBRARY)                      \
    BACKEND_VARIANT(name, gpu_resident, .gpu = true, .engine = ENGINE_RESIDENT)                    \
    static void name(__attribute__((unused)) Arena *arena, TestDevice device)
