#include "train/claim.h"

#include <string.h>

/* Whether `path` is the folder, or a file in it. */
static bool is_within(Arena *arena, const char *path, const char *folder)
{
    return file_same(path, folder) || file_same(path_folder(arena, path), folder);
}

static bool check_out(const Claim *claim, Arena *arena, RunDirKind kind, Error *error)
{
    const char *out = claim->out;
    if (kind == RUN_DIR_FOREIGN)
        return error_set(error, STATUS_INPUT,
                         "%s is not a run directory, but has files that a run would replace; "
                         "choose another --out",
                         out);
    if (kind == RUN_DIR_SWEEP)
        return error_set(error, STATUS_INPUT, "%s holds a sweep; choose another --out, such as %s",
                         out, path_join(arena, out, "final"));
    if (kind == RUN_DIR_SHARED && claim->overwrite)
        return error_set(error, STATUS_INPUT,
                         "%s is not a run directory, so --overwrite has nothing to replace there",
                         out);
    if (kind != RUN_DIR_RUN || claim->overwrite)
        return true;
    if (!claim->resume)
        return error_set(error, STATUS_INPUT,
                         "%s already holds a run; add --resume to continue it, or --overwrite to "
                         "replace it",
                         out);
    return !claim->resume_from || is_within(arena, claim->resume_from, out) ||
           error_set(error, STATUS_INPUT,
                     "%s holds another run than %s; add --overwrite to replace it", out,
                     claim->resume_from);
}

bool claim_out(Claim *claim, Arena *arena, Error *error)
{
    RunDirKind kind = RUN_DIR_EMPTY;
    return run_dir_kind(claim->out, &kind, error) &&
           (kind != RUN_DIR_RUN || run_dir_open(&claim->dir, claim->out, error)) &&
           check_out(claim, arena, kind, error);
}

/* A run goes on in place from its newest checkpoint. From any other it would lose what came later,
 * so that takes an explicit --out. */
static bool out_of_checkpoint(Claim *claim, Arena *arena, Error *error)
{
    const char *named = claim->resume_from;
    const char *folder =
        strcmp(path_name(arena, named), RUN_LAST) == 0 ? path_folder(arena, named) : named;
    FileKind file = FILE_ABSENT;
    RunDirKind kind = RUN_DIR_EMPTY;
    if (!file_kind(folder, &file, error) ||
        (file == FILE_FOLDER && !run_dir_kind(folder, &kind, error)))
        return false;
    if (kind == RUN_DIR_RUN)
        claim->out = folder;
    return true;
}

bool claim_named(Claim *claim, Arena *arena, Error *error)
{
    if (claim->overwrite && !claim->out)
        return error_set(error, STATUS_INPUT,
                         "--overwrite needs --out to say which run to replace");
    if (claim->overwrite && claim->resume && !claim->resume_from)
        return error_set(error, STATUS_INPUT, "give --resume or --overwrite, not both");
    if (!claim->out && claim->resume_from && !out_of_checkpoint(claim, arena, error))
        return false;
    return !claim->out || claim_out(claim, arena, error);
}

bool claim_directory(Claim *claim, Arena *arena, const char *name, Names inputs, Error *error)
{
    RunDir *dir = &claim->dir;
    if (!claim->out)
        return run_dir_open_new(arena, dir, name, error);
    if (dir->locked)
        return (!claim->overwrite || run_dir_clear(dir, inputs, error)) && run_dir_tidy(dir, error);
    RunDirKind kind = RUN_DIR_EMPTY;
    if (!run_dir_open(dir, claim->out, error) || !run_dir_kind(dir->path, &kind, error))
        return false;
    if (kind == RUN_DIR_RUN)
        return error_set(error, STATUS_INPUT,
                         "another nntrain has just put a run in %s; choose another --out",
                         dir->path);
    return run_dir_tidy(dir, error);
}
