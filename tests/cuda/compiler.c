/* Where NVRTC runs. This needs no GPU. */
#include "runtime/compiler.h"

#include "support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static Nvrtc real;
static int compiled_here;

static nvrtcResult count_and_compile(nvrtcProgram program, int count, const char *const *options)
{
    compiled_here++;
    return real.nvrtcCompileProgram(program, count, options);
}

static Bytes compiled(Arena *arena)
{
    Error error;
    if (!nvrtc_open(arena, &real, &error))
        test_skip("%s", error.message);
    Nvrtc counting = real;
    counting.nvrtcCompileProgram = count_and_compile;
    Names options = {0};
    VEC_PUSH(arena, options, "-arch=sm_80");
    Bytes image;
    CHECK_OK(compiler_run(arena, &counting, "__global__ void mark(int *x) { *x = 1; }", options,
                          &image, &error),
             error);
    return image;
}

static void check_falls_back(Arena *arena, Bytes expected)
{
    CHECK_INT(compiled_here, 0);
    Bytes image = compiled(arena);
    CHECK_INT(compiled_here, 1);
    CHECK(image.size == expected.size && memcmp(image.data, expected.data, image.size) == 0);
}

TEST(a_source_compiles_in_another_process)
{
    Bytes image = compiled(arena);
    CHECK(image.size > 4 && memcmp(image.data, "\177ELF", 4) == 0);
    CHECK_INT(compiled_here, 0);
}

/* The C library's loader then prints to standard output before the program starts. */
TEST(what_the_process_prints_is_not_in_the_image)
{
    Bytes expected = compiled(arena);
    setenv("LD_SHOW_AUXV", "1", 1);
    Bytes image = compiled(arena);
    CHECK_INT(compiled_here, 0);
    CHECK(image.size == expected.size && memcmp(image.data, expected.data, image.size) == 0);
}

TEST(an_image_that_the_process_cannot_hand_over_is_compiled_here)
{
    Bytes expected = compiled(arena);
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    signal(SIGXFSZ, SIG_IGN);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){expected.size / 2, before.rlim_max}) == 0);
    check_falls_back(arena, expected);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
}

TEST(a_process_whose_status_is_lost_is_not_trusted)
{
    Bytes expected = compiled(arena);
    signal(SIGCHLD, SIG_IGN);
    check_falls_back(arena, expected);
}
