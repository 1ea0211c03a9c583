#include "train/run_log.h"

#include "train/run_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Whether a line is a whole event of no later than `step`. */
static bool is_kept(const char *line, size_t length, int64_t step, bool *ended)
{
    Arena arena = {0};
    const Json *event = NULL;
    Error torn;
    bool kept = json_parse(&arena, line, length, &event, &torn) &&
                json_integer(json_get(event, "step"), INT64_MAX) <= step;
    if (kept) {
        const char *reason = json_string(json_get(event, "reason"), "signal");
        *ended = strcmp(reason, "signal") != 0;
    }
    arena_free(&arena);
    return kept;
}

/* Lines are picked one by one because a checkpoint's own event comes when its write is done, by
 * which time later steps may have been logged. */
size_t run_log_cut(char *text, size_t size, int64_t step, bool *ended)
{
    size_t kept = 0;
    *ended = false;
    for (size_t at = 0; step > 0 && at < size;) {
        const char *newline = memchr(text + at, '\n', size - at);
        if (!newline)
            break;
        size_t length = (size_t)(newline - text) + 1 - at;
        if (is_kept(text + at, length, step, ended)) {
            memmove(text + kept, text + at, length);
            kept += length;
        }
        at += length;
    }
    return kept;
}

static bool cut_back(Arena *arena, RunLog *log, const char *path, int64_t step, Error *error)
{
    Bytes bytes;
    if (!run_file_read(arena, path, &bytes, error))
        return false;
    size_t kept = run_log_cut((char *)bytes.data, bytes.size, step, &log->ended);
    return kept == bytes.size || file_write(path, bytes.data, kept, error);
}

bool run_log_open(RunLog *log, const char *path, int64_t step, Error *error)
{
    *log = (RunLog){0};
    Arena arena = {0};
    bool ok = cut_back(&arena, log, path, step, error);
    arena_free(&arena);
    if (!ok)
        return false;
    log->file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log->file < 0)
        return error_errno(error, STATUS_SYSTEM, "cannot write %s", path);
    log->path = path;
    return true;
}

bool run_log_append(RunLog *log, const char *line, Error *error)
{
    Arena arena = {0};
    const char *whole = arena_format(&arena, "%s\n", line);
    bool ok = descriptor_write(log->file, whole, strlen(whole)) ||
              error_errno(error, STATUS_SYSTEM, "cannot write %s", log->path);
    arena_free(&arena);
    return ok;
}

bool run_log_sync(const RunLog *log, Error *error)
{
    return fsync(log->file) == 0 || errno == EINVAL ||
           error_errno(error, STATUS_SYSTEM, "cannot write %s", log->path);
}

bool run_log_close(RunLog *log, Error *error)
{
    bool ok = !log->path || close(log->file) == 0 ||
              error_errno(error, STATUS_SYSTEM, "cannot write %s", log->path);
    log->path = NULL;
    return ok;
}
