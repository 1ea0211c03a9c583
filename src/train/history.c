#include "train/history.h"

#include "train/run_dir.h"

#include <string.h>

/* `text` is NULL if there is no such file. */
static bool read_text(Arena *arena, const char *folder, const char *name, const char **text,
                      Error *error)
{
    Bytes bytes;
    bool ok = run_file_read(arena, path_join(arena, folder, name), &bytes, error);
    *text = (const char *)bytes.data;
    return ok;
}

static bool has_finished(Arena *arena, const char *log)
{
    const char *reason = json_string(json_get(end_event_find(arena, log), "reason"), "signal");
    return strcmp(reason, "signal") != 0 && strcmp(reason, "diverged") != 0;
}

bool history_check_unfinished(const char *folder, Error *error)
{
    Arena arena = {0};
    const char *log = NULL;
    bool ok =
        read_text(&arena, folder, RUN_METRICS, &log, error) &&
        (!log || !has_finished(&arena, log) ||
         error_set(error, STATUS_INPUT,
                   "%s holds a finished run whose checkpoints are gone; put them back, choose "
                   "another --out, or replace the run with --out %s --overwrite",
                   folder, folder));
    arena_free(&arena);
    return ok;
}

static bool set_aside(Arena *arena, const char *folder, const char *name, EventSink sink,
                      Error *error)
{
    const char *renamed = NULL;
    if (!run_dir_set_aside(arena, folder, name, &renamed, error))
        return false;
    sink_note(sink, "the %s that was in %s is now %s", name, folder, renamed);
    return true;
}

static bool keep(Arena *arena, const char *folder, const Checkpoint *resumed, EventSink sink,
                 Error *error)
{
    const char *config = NULL;
    const char *log = NULL;
    if (!read_text(arena, folder, RUN_CONFIG, &config, error) ||
        (!resumed->path && !read_text(arena, folder, RUN_METRICS, &log, error)))
        return false;
    bool has_history = log && strstr(log, "\"event\":\"train\"");
    bool is_edited =
        config && !run_mark_is_untouched(config, resumed->path ? resumed->info.config : NULL);
    return (!has_history || set_aside(arena, folder, RUN_METRICS, sink, error)) &&
           (!config || !(is_edited || has_history) ||
            set_aside(arena, folder, RUN_CONFIG, sink, error));
}

bool history_keep(const char *folder, const Checkpoint *resumed, EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = keep(&arena, folder, resumed, sink, error);
    arena_free(&arena);
    return ok;
}
