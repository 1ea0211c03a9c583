#include "sweep/folder.h"

#include "base/humanize.h"
#include "base/numbers.h"
#include "base/table.h"
#include "sweep/out_of_fold.h"
#include "sweep/winner.h"
#include "train/run_dir.h"

#include <string.h>
#include <unistd.h>

static bool check_own(Arena *arena, const char *out, const char *name, bool is_own, Error *error)
{
    const char *path = path_join(arena, out, name);
    return is_own || access(path, F_OK) != 0 ||
           error_set(error, STATUS_INPUT,
                     "%s is not as a sweep wrote it, and this one would replace it; move it, or "
                     "choose another --out",
                     path);
}

/* Out-of-fold predictions are written only beside the list of the winner's runs. */
static bool check_files(Arena *arena, const char *out, Error *error)
{
    bool has_winner = winner_read(arena, out, &(Winner){0});
    return check_own(arena, out, SWEEP_SUMMARY,
                     summary_is_own(path_join(arena, out, SWEEP_SUMMARY)), error) &&
           check_own(arena, out, WINNER_CONFIG,
                     winner_config_is_own(path_join(arena, out, WINNER_CONFIG)), error) &&
           check_own(arena, out, WINNER_LIST, has_winner, error) &&
           check_own(arena, out, OUT_OF_FOLD_CSV, has_winner, error) &&
           check_own(arena, out, OUT_OF_FOLD_NPY, has_winner, error);
}

static bool check_config(Arena *arena, const char *out, ConfigSnapshot config, Error *error)
{
    const char *path = path_join(arena, out, WINNER_CONFIG);
    return !snapshot_includes(config, path) ||
           error_set(error, STATUS_INPUT,
                     "the sweep would replace its own config, %s; choose another --out", path);
}

static bool is_run(Arena *arena, const char *out, const char *name)
{
    RunDirKind kind = RUN_DIR_EMPTY;
    return run_dir_kind(path_join(arena, out, name), &kind, &(Error){0}) && kind == RUN_DIR_RUN;
}

static bool check_no_sweep(Arena *arena, const char *out, Error *error)
{
    Names names = {0};
    if (!folder_list(arena, out, &names, error))
        return false;
    VEC_EACH (name, names)
        if (strcmp(*name, SWEEP_SUMMARY) == 0 || is_run(arena, out, *name))
            return error_set(error, STATUS_INPUT,
                             "%s already holds a sweep; add --resume to continue it, or choose "
                             "another --out",
                             out);
    return true;
}

bool sweep_folder_check(const char *out, ConfigSnapshot config, bool resumes, Error *error)
{
    RunDirKind kind = RUN_DIR_EMPTY;
    if (!run_dir_kind(out, &kind, error))
        return false;
    if (kind == RUN_DIR_RUN)
        return error_set(error, STATUS_INPUT, "%s holds a single run; choose another --out", out);
    Arena arena = {0};
    bool ok = kind == RUN_DIR_EMPTY ||
              (check_config(&arena, out, config, error) && check_files(&arena, out, error) &&
               (resumes || check_no_sweep(&arena, out, error)));
    arena_free(&arena);
    return ok;
}

bool sweep_folder_check_runs(const char *out, const Trials *trials, EventSink sink, Error *error)
{
    Arena arena = {0};
    Table own = {.arena = &arena};
    Names names = {0};
    Names others = {0};
    folder_list(&arena, out, &names, &(Error){0});
    for (int trial = 0; trial < trials->count; trial++) {
        const char *name = trials_name(&arena, trials, trial);
        table_intern(&own, name, strlen(name), trial);
    }
    bool continues = false;
    VEC_EACH (name, names) {
        if (table_get(&own, *name, strlen(*name)) != TABLE_ABSENT)
            continues = true;
        else if (is_run(&arena, out, *name))
            VEC_PUSH(&arena, others, *name);
    }
    bool ok = continues || others.count <= 1 ||
              error_set(error, STATUS_INPUT,
                        "%s holds other trials than these, such as %s; repeat that sweep's keys "
                        "in their order, or choose another --out",
                        out, others.items[0]);
    if (ok && others.count)
        sink_note(sink,
                  "%s also holds runs that are not among these trials, and will not be ranked: %s",
                  out, format_names(&arena, others));
    arena_free(&arena);
    return ok;
}

static bool is_temporary(Arena *arena, const char *name)
{
    static const char *const files[] = {SWEEP_SUMMARY, WINNER_CONFIG, WINNER_LIST, OUT_OF_FOLD_CSV,
                                        OUT_OF_FOLD_NPY};
    const char *stem = arena_substring(arena, name, file_temporary_stem(name));
    for (int i = 0; i < COUNT_OF(files); i++)
        if (strcmp(stem, files[i]) == 0)
            return true;
    return false;
}

bool sweep_folder_tidy(const char *out, Error *error)
{
    Arena arena = {0};
    Names names = {0};
    bool ok = folder_list(&arena, out, &names, error);
    VEC_EACH (name, names)
        if (ok && (is_temporary(&arena, *name) || !strcmp(*name, OUT_OF_FOLD_CSV) ||
                   !strcmp(*name, OUT_OF_FOLD_NPY)))
            ok = run_file_remove(path_join(&arena, out, *name), error);
    arena_free(&arena);
    return ok;
}
