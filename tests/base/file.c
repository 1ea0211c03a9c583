#include "base/file.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "support/test.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *content_of(Arena *arena, const char *path)
{
    Bytes bytes = {0};
    Error error;
    CHECK_OK(file_read(arena, path, FILE_NO_LIMIT, &bytes, &error), error);
    return (const char *)bytes.data;
}

TEST(a_failed_write_leaves_the_old_file_and_nothing_else)
{
    const char *path = test_file(arena, "kept", "old", 3);
    Error error;
    struct rlimit before;
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max}) == 0);
    bool written = file_write(path, "too long", 8, &error);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0 && !written);
    CHECK_INT(error.status, STATUS_SYSTEM);
    CHECK_CONTAINS(error.message, "kept: File too large");
    CHECK_STRING(content_of(arena, path), "old");

    CHECK_OK(file_write(path, "new", 3, &error), error);
    CHECK_STRING(content_of(arena, path), "new");
    Names names;
    CHECK_OK(folder_list(arena, test_folder(), &names, &error), error);
    CHECK_INT(names.count, 1);
}

TEST(a_write_passes_over_a_stale_temporary)
{
    const char *name = arena_format(arena, "a.bin.tmp-%d-0", (int)getpid());
    const char *stale = test_file(arena, name, "stale", 5);
    Error error;
    CHECK_OK(file_write(path_join(arena, test_folder(), "a.bin"), "", 0, &error), error);
    CHECK_STRING(content_of(arena, stale), "stale");
    CHECK_INT((int)file_temporary_stem(name), 5);
    CHECK_INT((int)file_temporary_stem("a.tmp-mine"), 0);
}

TEST(an_error_never_means_absent)
{
    const char *loop = path_join(arena, test_folder(), "loop");
    FileKind kind = FILE_REGULAR;
    Error error;
    CHECK(file_kind(loop, &kind, &error) && kind == FILE_ABSENT);
    CHECK(symlink(loop, loop) == 0);
    CHECK(!file_kind(loop, &kind, &error));
}

TEST(reading_keeps_to_its_limit)
{
    const char *path = test_file(arena, "five", "12345", 5);
    Bytes bytes;
    Error error;
    CHECK_OK(file_read(arena, path, 5, &bytes, &error), error);
    CHECK(!file_read(arena, path, 4, &bytes, &error));
    CHECK_CONTAINS(error.message, "larger than the limit of 4 B");
    CHECK(!file_read(arena, "/dev/zero", 1 << 20, &bytes, &error));
    CHECK(!file_read(arena, test_folder(), FILE_NO_LIMIT, &bytes, &error));
    CHECK_INT(error.status, STATUS_INPUT);
}

TEST(folders_are_made_with_their_parents)
{
    const char *path = path_join(arena, test_folder(), "a/b/c/");
    FileKind kind = FILE_ABSENT;
    Error error;
    CHECK_OK(folder_make(path, &error) && folder_make(path, &error), error);
    CHECK(file_kind(path, &kind, &error) && kind == FILE_FOLDER);
    CHECK(!folder_make(test_file(arena, "file", "", 0), &error));
    CHECK_CONTAINS(error.message, "Not a directory");
}

TEST(paths_come_apart)
{
    static const char *const cases[][4] = {
        /* path, folder, name, stem */
        {"a/b.c", "a", "b.c", "b"}, {"b.tar.gz", ".", "b.tar.gz", "b.tar"},
        {"a//b/", "a", "b", "b"},   {"/.rc", "/", ".rc", ".rc"},
        {"/", "/", "/", "/"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CHECK_STRING(path_folder(arena, cases[i][0]), cases[i][1]);
        CHECK_STRING(path_name(arena, cases[i][0]), cases[i][2]);
        CHECK_STRING(path_stem(arena, cases[i][0]), cases[i][3]);
    }
    CHECK_STRING(path_join(arena, "a/", "b"), "a/b");
    CHECK_STRING(path_join(arena, "a", "/b"), "/b");
    CHECK_STRING(path_absolute(arena, "src/../not/there"),
                 path_join(arena, path_absolute(arena, "."), "not/there"));
}

TEST(memory_that_would_not_fit_is_refused)
{
    Error error;
    CHECK(!memory_take(arena, INT64_MAX, 4, "the data", &error));
    CHECK(!memory_take(arena, 2, memory_available(), "the data", &error));
    CHECK_CONTAINS(error.message, "the data: needs");
    CHECK_INT(error.status, STATUS_INPUT);
}
