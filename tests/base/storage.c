#include "base/storage.h"

#include "base/mapping.h"
#include "base/memory.h"
#include "base/threads.h"
#include "support/test.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROOM = 24 << 20, ROWS = 4096, ROW_VALUES = 3000 }; /* 94 MiB in all */

/* Leaves ROOM bytes under one of the limits that `ulimit` sets. */
static void cap_memory(int resource)
{
#ifdef __SANITIZE_ADDRESS__
    test_skip("AddressSanitizer fits under no cap on memory");
#endif
    struct rlimit limit = {(rlim_t)1 << 30, (rlim_t)1 << 30};
    CHECK(setrlimit(resource, &limit) == 0);
    limit.rlim_cur -= (rlim_t)(memory_available() - ROOM);
    CHECK(setrlimit(resource, &limit) == 0);
}

static void fill_row(void *values, int64_t item, int worker)
{
    (void)worker;
    int64_t row = item * 1237 % ROWS;
    for (int64_t i = row * ROW_VALUES; i < (row + 1) * ROW_VALUES; i++)
        ((int64_t *)values)[i] += i;
}

static void check_four_times_the_room(Arena *arena, int resource)
{
    ThreadPool *pool = pool_open(3);
    cap_memory(resource);
    Error error;
    int64_t *values = storage_take(arena, ROWS, ROW_VALUES * sizeof *values, "rows", &error);
    CHECK_OK(values, error);
    pool_for(pool, ROWS, fill_row, values);
    pool_close(pool);
    for (int64_t i = 0; i < (int64_t)ROWS * ROW_VALUES; i++)
        if (values[i] != i)
            CHECK_INT(values[i], i);
}

TEST(holds_more_than_a_cap_on_data)
{
    check_four_times_the_room(arena, RLIMIT_DATA);
}

TEST(holds_more_than_a_cap_on_address_space)
{
    check_four_times_the_room(arena, RLIMIT_AS);
}

TEST(refuses_more_than_the_disk_has)
{
    Error error;
    CHECK(!storage_take(arena, (int64_t)1 << 30, (int64_t)1 << 30, "rows", &error));
    CHECK_CONTAINS(error.message, "rows: needs");
    CHECK_CONTAINS(error.message, "XDG_CACHE_HOME");
}

static const char *map_text(Arena *arena, const char *path)
{
    Error error;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const char *text = mapping_open(arena, descriptor, 4, false, "f.npy", &error);
    close(descriptor);
    CHECK_OK(text, error);
    return text;
}

TEST(a_mapped_file_is_never_changed)
{
    Error error;
    const char *mapped = map_text(arena, test_file(arena, "f", "abc", 4));
    char *copy = storage_writable(arena, mapped, 4, "f", &error);
    copy[0] = 'x';
    CHECK_STRING(mapped, "abc");
    CHECK_STRING(copy, "xbc");
    CHECK(storage_writable(arena, copy, 4, "f", &error) == copy);
}

TEST(a_file_that_is_cut_short_is_named)
{
    const char *path = test_file(arena, "f", "abc", 4);
    const volatile char *mapped = map_text(arena, path);
    int messages[2];
    CHECK(truncate(path, 0) == 0 && pipe(messages) == 0);
    if (fork() == 0) {
        dup2(messages[1], STDERR_FILENO);
        _exit(mapped[0]);
    }
    int status = 0;
    char message[200] = "";
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == STATUS_SYSTEM);
    CHECK(read(messages[0], message, sizeof message - 1) > 0);
    CHECK_CONTAINS(message, "f.npy: the file was cut short");
}
