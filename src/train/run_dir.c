#include "train/run_dir.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNS "runs"

/* A file and not the folder itself, since NFS locks only what is open for writing. */
#define LOCK ".lock"

/* The N of PREFIX N SUFFIX, or -1. */
static int64_t number_between(const char *name, const char *prefix, const char *suffix)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return -1;
    const char *digits = name + strlen(prefix);
    size_t count = strspn(digits, "0123456789");
    if (!count || count > 18 || (count > 1 && *digits == '0') ||
        strcmp(digits + count, suffix) != 0)
        return -1;
    return strtoll(digits, NULL, 10);
}

static int64_t step_of(const char *name)
{
    return number_between(name, "step-", ".safetensors");
}

static int64_t picture_of(const char *name)
{
    return number_between(name, "sample-", ".png");
}

static int64_t text_of(const char *name)
{
    return number_between(name, "sample-", ".txt");
}

/* The N of a name that run_dir_set_aside gave to `file`, or -1. */
static int64_t aside_number(const char *name, const char *file)
{
    const char *ending = strrchr(file, '.');
    char prefix[NAME_MAX];
    snprintf(prefix, sizeof prefix, "old-%.*s-", (int)(ending - file), file);
    return number_between(name, prefix, ending);
}

static bool is_own(const char *name)
{
    static const char *const names[] = {RUN_CONFIG, RUN_METRICS, RUN_LAST, RUN_BEST, RUN_BOARD};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    /* An old-config-N.yaml is not among these, since it holds what a user wrote. */
    return step_of(name) >= 0 || picture_of(name) >= 0 || text_of(name) >= 0 ||
           aside_number(name, RUN_BEST) >= 0 || aside_number(name, RUN_METRICS) >= 0;
}

static bool is_own_temporary(Arena *arena, const char *name)
{
    return is_own(arena_substring(arena, name, file_temporary_stem(name)));
}

static bool classify(Arena *arena, const char *path, RunDirKind *kind, Error *error)
{
    *kind = RUN_DIR_EMPTY;
    FileKind file = FILE_ABSENT;
    if (!file_kind(path, &file, error))
        return false;
    if (file == FILE_ABSENT)
        return true;
    if (file != FILE_FOLDER)
        return error_set(error, STATUS_INPUT, "%s is a file; --out takes a directory", path);
    Names names = {0};
    RunMark mark;
    if (!folder_list(arena, path, &names, error) || !run_mark_read(arena, path, &mark, error))
        return false;
    bool was_locked = false;
    bool has_results = false;
    bool has_trials = false;
    VEC_EACH (name, names) {
        has_results |= is_own(*name) && strcmp(*name, RUN_CONFIG) != 0;
        has_trials |= strchr(*name, '=') || strcmp(*name, "trial") == 0;
        if (strcmp(*name, LOCK) == 0)
            was_locked = true;
        else if (is_own(*name))
            *kind = RUN_DIR_FOREIGN;
        else if (*kind == RUN_DIR_EMPTY && !is_own_temporary(arena, *name))
            *kind = RUN_DIR_SHARED;
    }
    /* No one sign is enough: a sweep leaves a lock in any folder, and people copy a marked config.
     * Nor is any needed: they also edit config.yaml, and `cp *` leaves the lock behind. */
    if (was_locked + (mark.began > 0) + has_results >= 2)
        *kind = RUN_DIR_RUN;
    else if (was_locked && has_trials)
        *kind = RUN_DIR_SWEEP;
    return true;
}

bool run_dir_kind(const char *path, RunDirKind *kind, Error *error)
{
    Arena arena = {0};
    bool ok = classify(&arena, path, kind, error);
    arena_free(&arena);
    return ok;
}

static int open_lock(const char *folder, int flags)
{
    Arena arena = {0};
    int lock = open(path_join(&arena, folder, LOCK), O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    int cause = errno;
    arena_free(&arena);
    errno = cause;
    return lock;
}

bool run_dir_open(RunDir *dir, const char *path, Error *error)
{
    if (!folder_make(path, error))
        return false;
    int lock = open_lock(path, O_CREAT);
    if (lock < 0)
        return error_errno(error, STATUS_SYSTEM, "cannot write in %s", path);
    /* Any other failure means a file system without locks, which is no reason not to train. */
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return error_set(error, STATUS_INPUT,
                         "%s is locked: another nntrain is running in it; wait for that one, or "
                         "choose another --out",
                         path);
    }
    *dir = (RunDir){.path = path, .locked = true, .lock = lock};
    return true;
}

bool run_dir_open_new(Arena *arena, RunDir *dir, const char *name, Error *error)
{
    if (!folder_make(RUNS, error))
        return false;
    const char *first = path_join(arena, RUNS, name);
    const char *path = first;
    /* Only one of several processes can make a folder, so each gets its own. */
    for (int number = 2; mkdir(path, 0777) != 0; number++) {
        if (errno != EEXIST)
            return error_errno(error, STATUS_SYSTEM, "cannot make %s", path);
        path = arena_format(arena, "%s-%d", first, number);
    }
    return folder_sync(RUNS, error) && run_dir_open(dir, path, error);
}

/* Closing alone would leave it locked while a process that another thread is starting has a copy of
 * the descriptor. */
void run_dir_close(RunDir *dir)
{
    if (dir->locked) {
        flock(dir->lock, LOCK_UN);
        close(dir->lock);
    }
    dir->locked = false;
}

bool run_dir_is_locked(const char *path)
{
    int lock = open_lock(path, 0);
    if (lock < 0)
        return false;
    bool is_locked = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(lock);
    return is_locked;
}

static int last_written_first(const void *a, const void *b)
{
    const RunMark *first = a;
    const RunMark *second = b;
    int order = (first->written < second->written) - (first->written > second->written);
    return order ? order : strverscmp(second->folder, first->folder);
}

bool run_dir_list_marks(Arena *arena, const char *name, RunMarks *marks, Error *error)
{
    *marks = (RunMarks){0};
    FileKind kind = FILE_ABSENT;
    Names entries = {0};
    if (!file_kind(RUNS, &kind, error) ||
        (kind == FILE_FOLDER && !folder_list(arena, RUNS, &entries, error)))
        return false;
    const char *prefix = arena_format(arena, "%s-", name);
    VEC_EACH (entry, entries) {
        if (strcmp(*entry, name) != 0 && number_between(*entry, prefix, "") < 0)
            continue;
        RunMark mark;
        if (!run_mark_read(arena, path_join(arena, RUNS, *entry), &mark, error))
            return false;
        if (mark.began)
            VEC_PUSH(arena, *marks, mark);
    }
    if (marks->count)
        qsort(marks->items, (size_t)marks->count, sizeof *marks->items, last_written_first);
    return true;
}

bool run_file_remove(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT ||
           error_errno(error, STATUS_SYSTEM, "cannot delete %s", path);
}

bool run_file_read(Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    FileKind kind = FILE_ABSENT;
    *bytes = (Bytes){0};
    return file_kind(path, &kind, error) &&
           (kind != FILE_REGULAR || file_read(arena, path, FILE_NO_LIMIT, bytes, error));
}

const char *run_file_text(Arena *arena, const char *path)
{
    Bytes bytes;
    return run_file_read(arena, path, &bytes, &(Error){0}) && bytes.data ? (const char *)bytes.data
                                                                         : "";
}

bool run_dir_is_report(const char *path)
{
    Arena arena = {0};
    bool is_report = strstr(run_file_text(&arena, path), "<footer>Made by nntrain ") != NULL;
    arena_free(&arena);
    return is_report;
}

/* If the old run's weights were kept from other users, so is all that takes their place. */
static void inherit_privacy(const char *last)
{
    const mode_t others = S_IRWXG | S_IRWXO;
    struct stat info;
    if (stat(last, &info) == 0)
        umask(umask(others) | (~info.st_mode & others & ~(mode_t)(S_IXGRP | S_IXOTH)));
}

static bool clear(Arena *arena, const char *folder, Names inputs, Error *error)
{
    Names names = {0};
    if (!folder_list(arena, folder, &names, error))
        return false;
    Names doomed = {0};
    VEC_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        if (!is_own(*name) && !(strcmp(*name, RUN_REPORT) == 0 && run_dir_is_report(path)))
            continue;
        VEC_EACH (input, inputs)
            if (file_same(path, *input))
                return error_set(error, STATUS_INPUT,
                                 "--overwrite would delete %s, which this run reads; copy it "
                                 "elsewhere, or choose another --out",
                                 path);
        VEC_PUSH(arena, doomed, path);
    }
    inherit_privacy(path_join(arena, folder, RUN_LAST));
    VEC_EACH (path, doomed)
        if (!run_file_remove(*path, error))
            return false;
    return true;
}

bool run_dir_clear(const RunDir *dir, Names inputs, Error *error)
{
    Arena arena = {0};
    bool ok = clear(&arena, dir->path, inputs, error);
    arena_free(&arena);
    return ok;
}

bool run_dir_tidy(const RunDir *dir, Error *error)
{
    Arena arena = {0};
    Names names = {0};
    bool ok = folder_list(&arena, dir->path, &names, error);
    VEC_EACH (name, names)
        if (ok && is_own_temporary(&arena, *name))
            ok = run_file_remove(path_join(&arena, dir->path, *name), error);
    arena_free(&arena);
    return ok;
}

const char *run_dir_step_path(Arena *arena, const char *path, int64_t step)
{
    return path_join(arena, path, arena_format(arena, "step-%" PRId64 ".safetensors", step));
}

const char *run_dir_sample_path(Arena *arena, const char *path, SampleKind kind, int64_t step)
{
    return path_join(
        arena, path,
        arena_format(arena, "sample-%" PRId64 ".%s", step, kind == SAMPLE_TEXT ? "txt" : "png"));
}

static int newest_first(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first < second) - (first > second);
}

static bool list_steps(Arena *arena, const char *path, int64_t (*number_of)(const char *name),
                       StepList *steps, Error *error)
{
    *steps = (StepList){0};
    Names names = {0};
    if (!folder_list(arena, path, &names, error))
        return false;
    VEC_EACH (name, names)
        if (number_of(*name) >= 0)
            VEC_PUSH(arena, *steps, number_of(*name));
    if (steps->count)
        qsort(steps->items, (size_t)steps->count, sizeof *steps->items, newest_first);
    return true;
}

bool run_dir_steps(Arena *arena, const char *path, StepList *steps, Error *error)
{
    return list_steps(arena, path, step_of, steps, error);
}

bool run_dir_samples(Arena *arena, const char *path, SampleKind kind, StepList *steps, Error *error)
{
    return list_steps(arena, path, kind == SAMPLE_TEXT ? text_of : picture_of, steps, error);
}

bool run_dir_set_aside(Arena *arena, const char *path, const char *file, const char **renamed,
                       Error *error)
{
    Names names = {0};
    if (!folder_list(arena, path, &names, error))
        return false;
    int64_t number = 1;
    VEC_EACH (name, names)
        number = max64(number, aside_number(*name, file) + 1);
    *renamed = path_join(arena, path,
                         arena_format(arena, "old-%s-%" PRId64 "%s", path_stem(arena, file), number,
                                      strrchr(file, '.')));
    if (rename(path_join(arena, path, file), *renamed) != 0)
        return error_errno(error, STATUS_SYSTEM, "cannot write %s", *renamed);
    return folder_sync(path, error);
}
