#include "train/saver.h"

#include "base/clock.h"
#include "base/memory.h"
#include "train/run_dir.h"

#include <errno.h>
#include <unistd.h>

/* A small model finds a new best many times a second, and each write waits for the disk. A sweep
 * has hundreds of such runs at once. */
static const double seconds_between_bests = 1;

static void snapshot_free(Snapshot *snapshot)
{
    arena_free(&snapshot->arena);
    *snapshot = (Snapshot){0};
}

static bool write_snapshot(const Saver *saver, const Snapshot *snapshot, const char *path,
                           Error *error)
{
    CheckpointInfo info = saver->info;
    info.progress = snapshot->progress;
    return checkpoint_write(path, &info, saver->state, snapshot->values, error);
}

/* Gives last.safetensors a second name rather than moving it, so that it never disappears. */
static bool keep_as(Arena *arena, const char *last, const char *older, Error *error)
{
    if (!run_file_remove(older, error))
        return false;
    if (link(last, older) == 0 || errno == ENOENT)
        return true;
    if (errno == ENOSPC || errno == EDQUOT)
        return error_errno(error, STATUS_SYSTEM, "cannot write %s", older);
    /* File systems without hard links say so in many ways. If it was a fault, the copy meets it. */
    Bytes bytes = {0};
    return file_read(arena, last, FILE_NO_LIMIT, &bytes, error) &&
           file_write(older, bytes.data, bytes.size, error);
}

/* Files of this step or later ones are of a history that a resume has left behind. */
static bool prune(Arena *arena, const Saver *saver, Error *error)
{
    StepList steps = {0};
    if (!run_dir_steps(arena, saver->folder, &steps, error))
        return false;
    int kept = 0;
    VEC_EACH (step, steps) {
        if (*step < saver->last_step && kept < saver->keep)
            kept++;
        else if (!run_file_remove(run_dir_step_path(arena, saver->folder, *step), error))
            return false;
    }
    return true;
}

static bool write_last(Saver *saver, Snapshot *snapshot, Error *error)
{
    Arena *arena = &snapshot->arena;
    const char *path = path_join(arena, saver->folder, RUN_LAST);
    const char *older = run_dir_step_path(arena, saver->folder, saver->last_step);
    bool rotates = saver->keep > 0 && saver->last_step >= 0 && saver->last_step < snapshot->step;
    /* The log goes first, so that after a power cut it still reaches the checkpoint. */
    if (!run_log_sync(saver->log, error) || (rotates && !keep_as(arena, path, older, error)) ||
        !write_snapshot(saver, snapshot, path, error))
        return false;
    saver->last_step = snapshot->step;
    return prune(arena, saver, error);
}

/* The best goes first, so that no last.safetensors tells of a best that is not on the disk. */
static void write_queued(void *context)
{
    Saver *saver = context;
    Snapshot *best = &saver->writing[SAVE_BEST];
    Snapshot *last = &saver->writing[SAVE_LAST];
    if (best->values) {
        const char *path = path_join(&best->arena, saver->folder, RUN_BEST);
        saver->failed = !write_snapshot(saver, best, path, &saver->error);
    }
    if (last->values && !saver->failed)
        saver->failed = !write_last(saver, last, &saver->error);
}

/* Waits for the write in hand, and starts the next. After a failure nothing more is written. */
static bool advance(Saver *saver, Error *error)
{
    background_wait(&saver->writer);
    const Snapshot *last = &saver->writing[SAVE_LAST];
    if (last->values && !saver->failed)
        saver->failed = !saver->saved(saver->context, last->step, &saver->error);

    bool any = false;
    for (int kind = 0; kind < SAVE_KINDS; kind++) {
        snapshot_free(&saver->writing[kind]);
        if (saver->failed)
            snapshot_free(&saver->waiting[kind]);
        saver->writing[kind] = saver->waiting[kind];
        saver->waiting[kind] = (Snapshot){0};
        any = any || saver->writing[kind].values;
    }
    if (saver->failed) {
        *error = saver->error;
        return false;
    }
    if (saver->writing[SAVE_BEST].values)
        saver->next_best_at = clock_seconds() + seconds_between_bests;
    if (any)
        background_start(&saver->writer, write_queued, saver);
    return true;
}

bool saver_poll(Saver *saver, Error *error)
{
    if (background_busy(&saver->writer))
        return true;
    bool is_urgent =
        saver->waiting[SAVE_LAST].values || saver->writing[SAVE_LAST].values || saver->failed;
    return (!is_urgent && clock_seconds() < saver->next_best_at) || advance(saver, error);
}

bool saver_save(Saver *saver, SaveKind kind, Backend *backend, const Progress *progress,
                Error *error)
{
    Snapshot *snapshot = &saver->waiting[kind];
    if (kind == SAVE_LAST && snapshot->values && !advance(saver, error))
        return false;
    snapshot_free(snapshot);
    float *values = arena_try_alloc(&snapshot->arena, (size_t)saver->state->floats, sizeof(float));
    if (!values)
        return error_set(error, STATUS_SYSTEM, "out of memory for a checkpoint of %s",
                         saver->folder);
    memory_prefer_huge_pages(values, (size_t)saver->state->floats * sizeof(float));
    if (!backend->ops->read_state(backend, values, error)) {
        snapshot_free(snapshot);
        return false;
    }
    snapshot->values = values;
    snapshot->progress = progress_to_json(&snapshot->arena, progress);
    snapshot->step = progress->step;
    return saver_poll(saver, error);
}

bool saver_finish(Saver *saver, Error *error)
{
    bool ok = advance(saver, error);
    return ok && advance(saver, error);
}
