#include "sweep/elders.h"

#include "base/table.h"
#include "train/run_mark.h"
#include "train/settings.h"

/* Numbers the trials so that those of the same data agree. */
static int data_number(Table *known, const Trials *trials, int trial)
{
    Arena arena = {0};
    Text values = {.arena = &arena};
    VEC_EACH (axis, trials->axes)
        if (setting_is_under(axis->key, "data") && setting_kind(axis->key) != SETTING_TRAINING)
            text_printf(&values, "%s\n", trials_value(axis, trial));
    int number = table_intern(known, text_string(&values), values.length, (int)known->count);
    arena_free(&arena);
    return number;
}

const char **elders_find(Arena *arena, const Trials *trials, const char *out)
{
    Table known = {.arena = arena};
    const char **of_data = ARENA_ARRAY(arena, const char *, trials->count);
    for (int trial = 0; trial < trials->count; trial++) {
        Arena scratch = {0};
        const char *folder = path_join(&scratch, out, trials_name(&scratch, trials, trial));
        RunMark mark;
        if (run_mark_read(&scratch, folder, &mark, &(Error){0}) && mark.began &&
            mark.began < CHECKPOINT_FORMAT && checkpoint_is_in(&scratch, folder))
            of_data[data_number(&known, trials, trial)] = arena_string(arena, folder);
        arena_free(&scratch);
    }
    if (!known.count)
        return NULL;
    const char **elders = ARENA_ARRAY(arena, const char *, trials->count);
    for (int trial = 0; trial < trials->count; trial++)
        elders[trial] = of_data[data_number(&known, trials, trial)];
    return elders;
}

bool elder_read(Arena *arena, const char *folder, const CheckpointInfo **info, Error *error)
{
    Checkpoint *checkpoint = ARENA_NEW(arena, Checkpoint);
    const char *path = NULL;
    *info = folder ? &checkpoint->info : NULL;
    return !folder || (checkpoint_locate(arena, folder, &path, error) &&
                       checkpoint_read(arena, path, checkpoint, NULL, error));
}
