#include "train/best.h"

#include "base/numbers.h"
#include "train/run_dir.h"

#include <inttypes.h>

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

/* The files beside a checkpoint may be of a later step, or of another run. Without the one that
 * `standing` tells of, the path of `best` is NULL. */
static bool find_best(Arena *arena, const Checkpoint *resumed, const Standing *standing,
                      Checkpoint *best, Error *error)
{
    const char *folder = path_folder(arena, resumed->path);
    const char *beside[] = {path_join(arena, folder, RUN_BEST),
                            run_dir_step_path(arena, folder, standing->best_step)};
    *best = *resumed;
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
    Checkpoint best = {0};
    if (!find_best(arena, resumed, standing, &best, error))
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

static bool retire_best(Arena *arena, const Checkpoint *resumed, const char *folder, EventSink sink,
                        Error *error)
{
    Checkpoint best = {0};
    if (!read_if_sound(arena, path_join(arena, folder, RUN_BEST), &best, error))
        return false;
    if (!best.path || is_the_best(&best, &resumed->progress.standing))
        return true;
    const char *renamed = NULL;
    if (!run_dir_retire_best(arena, folder, &renamed, error))
        return false;
    sink_note(sink, "the best weights of the history left behind, of step %" PRId64 ", are now %s",
              best.progress.step, renamed);
    return true;
}

bool best_retire(const Checkpoint *resumed, const char *folder, EventSink sink, Error *error)
{
    Arena arena = {0};
    bool ok = retire_best(&arena, resumed, folder, sink, error);
    arena_free(&arena);
    return ok;
}
