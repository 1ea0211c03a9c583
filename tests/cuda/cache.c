/* The limit on the cache's kernels. The large entries are sparse files, which take no room. */
#include "runtime/cache.h"
#include "base/numbers.h"
#include "base/storage.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

enum { EIGHTH = CACHE_KERNEL_BYTES / 8, ENTRY_BYTES = 100 };

static const char *path_of(Arena *arena, const char *kind, CacheKey key)
{
    return arena_format(arena, "%s/%016" PRIx64 ".%s", cache_folder(arena), key, kind);
}

static bool is_kept(Arena *arena, const char *kind, CacheKey key)
{
    return access(path_of(arena, kind, key), F_OK) == 0;
}

/* With its checksum, the entry has ENTRY_BYTES. */
static void put_kernels(CacheKey key)
{
    static const uint8_t image[ENTRY_BYTES - sizeof(uint64_t)];
    CHECK(cache_put("kernels", key, (Bytes){image, sizeof image}));
}

static void age(const char *path, time_t hours)
{
    time_t then = time(NULL) - hours * 3600;
    CHECK(utime(path, &(struct utimbuf){then, then}) == 0);
}

/* Makes an entry behind the cache's back. */
static void plant(Arena *arena, const char *kind, CacheKey key, off_t bytes, time_t hours)
{
    const char *path = path_of(arena, kind, key);
    Error error;
    CHECK_OK(folder_make(cache_folder(arena), &error) && file_write(path, "", 0, &error), error);
    CHECK(truncate(path, bytes) == 0);
    age(path, hours);
}

/* Kernels 1 to 8, of which 8 is the oldest, leave room for that many more entries. */
static void nearly_fill(Arena *arena, off_t entries)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    for (int key = 1; key <= 8; key++)
        plant(arena, "kernels", key, key == 8 ? EIGHTH - entries * ENTRY_BYTES : EIGHTH, key);
}

TEST(the_cache_drops_its_least_recently_used_kernels_and_nothing_else)
{
    static const char *const others[] = {"plan", "choice", "verdict", "images"};
    nearly_fill(arena, 2);
    for (int i = 0; i < COUNT_OF(others); i++)
        plant(arena, others[i], 1, EIGHTH, 100);
    put_kernels(9);
    put_kernels(10);
    CHECK(is_kept(arena, "kernels", 8));

    age(path_of(arena, "kernels", 9), 50);
    age(path_of(arena, "kernels", 10), 50);
    CHECK(cache_get(arena, "kernels", 9, &(Bytes){0}));
    put_kernels(11);
    for (int key = 1; key <= 11; key++) {
        test_context("kernels %d", key);
        CHECK_INT(is_kept(arena, "kernels", key), key <= 5 || key == 9 || key == 11);
    }
    for (int i = 0; i < COUNT_OF(others); i++)
        CHECK(is_kept(arena, others[i], 1));
}

TEST(the_cache_reads_its_folder_only_when_its_total_is_unknown_or_too_large)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    plant(arena, "kernels", 1, CACHE_KERNEL_BYTES, 1);
    put_kernels(2);
    CHECK(!is_kept(arena, "kernels", 1));
    plant(arena, "kernels", 1, CACHE_KERNEL_BYTES, 1);
    put_kernels(3);
    CHECK(is_kept(arena, "kernels", 1));
}

TEST(kernels_deleted_by_hand_cost_the_cache_no_others)
{
    nearly_fill(arena, 1);
    put_kernels(9);
    CHECK(unlink(path_of(arena, "kernels", 1)) == 0);
    put_kernels(10);
    CHECK(is_kept(arena, "kernels", 8));
}

/* Only the very last entry passes the limit, so none may go uncounted. */
TEST(the_cache_counts_the_kernels_of_every_process)
{
    enum { PROCESSES = 4, EACH = 10, ALL = PROCESSES * EACH, FIRST = 100 };
    nearly_fill(arena, ALL);
    put_kernels(9);
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        for (int i = 0; i < EACH; i++)
            put_kernels(FIRST + process * EACH + i);
        _exit(0);
    }
    for (int status = 0; wait(&status) > 0;)
        CHECK_INT(status, 0);
    CHECK(!is_kept(arena, "kernels", 8));
    for (int key = FIRST; key < FIRST + ALL; key++)
        CHECK(cache_get(arena, "kernels", key, &(Bytes){0}));
}
