#include "train/best.h"

#include "base/numbers.h"
#include "train/run_dir.h"

#include <inttypes.h>
#include <string.h>

static bool is_the_best(const Checkpoint *checkpoint, const Standing *standing)
{
    return checkpoint->progress.step == standing->best_step &&
           checkpoint->progress.standing.best == standing->best;
}

/* The checkpoint's path is NULL if the file is absent or damaged. */
static bool read_if_sound(Arena *arena, const char *path, Checkpoint *checkpoint, Error *error)
{
    FileKind kind = FILE_ABSENT;
    bool damaged = false;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind == FILE_REGULAR && checkpoint_read(arena, path, checkpoint, &damaged, error))
        return true;
    *checkpoint = (Checkpoint){0};
    return kind != FILE_REGULAR || damaged;
}

bool best_find(Arena *arena, const char *folder, const Standing *standing, Checkpoint *best,
               Error *error)
{
    const char *beside[] = {path_join(arena, folder, RUN_BEST),
                            run_dir_step_path(arena, folder, standing->best_step)};
    *best = (Checkpoint){0};
    for (int i = 0; i < COUNT_OF(beside) && !is_the_best(best, standing); i++)
        if (!read_if_sound(arena, beside[i], best, error))
            return false;
    if (!is_the_best(best, standing))
        best->path = NULL;
    return true;
}

static bool bring_best(Arena *arena, const Checkpoint *resumed, const Standing *standing,
                       const char *path, EventSink sink, Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind != FILE_ABSENT)
        return true;
    Checkpoint best = *resumed;
    if (!is_the_best(resumed, standing) &&
        !best_find(arena, path_folder(arena, resumed->path), standing, &best, error))
        return false;
    if (best.path)
        return safetensors_write(path, &best.file, error);
    sink_note(sink,
              "the best weights so far, of step %" PRId64 ", are not beside %s, so there will be "
              "a %s only if this run beats them",
              standing->best_step, resumed->path, path);
    return true;
}

bool best_bring(const Checkpoint *resumed, const Standing *standing, const char *folder,
                EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = !standing->best_step || bring_best(&arena, resumed, standing,
                                                 path_join(&arena, folder, RUN_BEST), sink, error);
    arena_free(&arena);
    return ok;
}

static bool retire_best(Arena *arena, const Standing *standing, const char *folder, EventSink sink,
                        Error *error)
{
    Checkpoint best = {0};
    if (!read_if_sound(arena, path_join(arena, folder, RUN_BEST), &best, error))
        return false;
    if (!best.path || is_the_best(&best, standing))
        return true;
    const char *renamed = NULL;
    if (!run_dir_set_aside(arena, folder, RUN_BEST, &renamed, error))
        return false;
    sink_note(sink, "the best weights until now, of step %" PRId64 ", are now %s",
              best.progress.step, renamed);
    return true;
}

bool best_retire(const Standing *standing, const char *folder, EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = retire_best(&arena, standing, folder, sink, error);
    arena_free(&arena);
    return ok;
}

static bool take_best(Arena *arena, EventSink sink, Checkpoint *checkpoint, Error *error)
{
    const Checkpoint last = *checkpoint;
    const Progress *progress = &last.progress;
    const char *folder = path_folder(arena, last.path);
    if (strcmp(path_name(arena, last.path), RUN_BEST) == 0) {
        sink_note(sink, "%s has no " RUN_LAST ", so its best weights are used, of step %" PRId64,
                  folder, progress->step);
        return true;
    }
    if (!progress->stopped_early && !(progress->diverged && progress->standing.best_step))
        return true;
    const char *ending = progress->diverged ? "diverged" : "stopped early";
    if (!best_find(arena, folder, &progress->standing, checkpoint, error))
        return false;
    if (!checkpoint->path)
        return error_set(error, STATUS_INPUT,
                         "%s %s, so it stands for its best weights, of step %" PRId64
                         ", but its " RUN_BEST " is absent, damaged or another one; restore it, "
                         "or name %s",
                         folder, ending, progress->standing.best_step, last.path);
    sink_note(sink, "%s %s, so its best weights are used: %s, of step %" PRId64, folder, ending,
              checkpoint->path, checkpoint->progress.step);
    return true;
}

bool best_choose(Arena *arena, const char *named, EventSink sink, Checkpoint *checkpoint,
                 Error *error)
{
    if (strcmp(named, checkpoint->path) != 0 && !take_best(arena, sink, checkpoint, error))
        return false;
    if (checkpoint->progress.diverged)
        sink_warn(sink, "%s was saved as training diverged, so its weights are of little use",
                  checkpoint->path);
    return true;
}
