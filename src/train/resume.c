#include "train/resume.h"

#include "train/run_dir.h"

/* best.safetensors comes last: after a resume from an older checkpoint, it may be of a history that
 * was left behind. */
static bool list_candidates(Arena *arena, const char *folder, Names *paths, Error *error)
{
    StepList steps = {0};
    if (!run_dir_steps(arena, folder, &steps, error))
        return false;
    VEC_PUSH(arena, *paths, path_join(arena, folder, RUN_LAST));
    VEC_EACH (step, steps)
        VEC_PUSH(arena, *paths, run_dir_step_path(arena, folder, *step));
    VEC_PUSH(arena, *paths, path_join(arena, folder, RUN_BEST));
    return true;
}

bool resume_find(Arena *arena, const char *folder, EventSink sink, Checkpoint *checkpoint,
                 Error *error)
{
    *checkpoint = (Checkpoint){0};
    Names paths = {0};
    if (!list_candidates(arena, folder, &paths, error))
        return false;
    bool any = false;
    VEC_EACH (path, paths) {
        FileKind kind = FILE_ABSENT;
        if (!file_kind(*path, &kind, error))
            return false;
        if (kind == FILE_ABSENT)
            continue;
        bool damaged = false;
        if (!checkpoint_read(arena, *path, checkpoint, &damaged, error)) {
            if (!damaged)
                return false;
            sink_warn(sink, "skipping %s", error->message);
            any = true;
        } else if (checkpoint->progress.diverged) {
            sink_note(sink, "skipping %s, which was saved as training diverged", *path);
        } else {
            return true;
        }
    }
    *checkpoint = (Checkpoint){0};
    return !any || error_set(error, STATUS_INPUT,
                             "every checkpoint in %s is damaged; restore one, or start again with "
                             "--overwrite",
                             folder);
}

bool resume_open(Arena *arena, const char *path, EventSink sink, Checkpoint *checkpoint,
                 Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind == FILE_FOLDER)
        return resume_find(arena, path, sink, checkpoint, error) &&
               (checkpoint->path ||
                error_set(error, STATUS_INPUT, "%s has no checkpoint to resume", path));
    return checkpoint_read(arena, path, checkpoint, NULL, error) &&
           (!checkpoint->progress.diverged ||
            error_set(error, STATUS_INPUT,
                      "%s was saved as training diverged, so no run can go on from it; --out %s "
                      "--resume goes back to before that",
                      path, path_folder(arena, path)));
}
