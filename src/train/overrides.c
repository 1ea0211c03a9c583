#include "train/overrides.h"

#include "base/numbers.h"
#include "train/settings.h"

#include <fnmatch.h>
#include <string.h>

static const char fitted[] = "data is prepared as it was in training";
static const char trained[] = "it applies only to training";
static const char whole[] = "every input is used";
static const char unscored[] = "nothing is scored";
static const char unread[] = "only the files on the command line are read";

/* The first row that matches a key decides, and a key that matches none has its effect. */
static const struct {
    const char *pattern;
    const char *why_idle; /* NULL if it has an effect */
    bool only_in_predict;
} keys[] = {
    {.pattern = "data.fields.*.transpose"},
    {.pattern = "data.fields.*.invert"},
    {.pattern = "data.fields.*.column"},
    {.pattern = "data.fields.*.columns"},
    {"data.fields*", fitted, false},
    {"data.text*", fitted, false},
    {"data.tokenizer.file", fitted, false},
    {"data.types*", fitted, false},
    {"data.series.time*", fitted, false},
    {"data.series.group*", fitted, false},
    {"data.stratify", fitted, false},
    {"data.augment*", trained, false},
    {"data.holdout*", whole, true},
    {"data.fold*", fitted, false},
    {"data.limit", whole, true},
    {"data.series.splits*", whole, true},
    {"data.path", unread, true},
    {"data.fallback", unread, true},
    {"data.train*", unread, true},
    {"data.val*", unread, true},
    {"data.test*", unread, true},
    {"class_weights*", unscored, true},
    {"freeze*", trained, false},
    {.pattern = "train.batch_size"},
    {"train.*", trained, false},
    {"optimizer*", trained, false},
    {"monitor*", trained, false},
    {.pattern = "callbacks.evaluate.samples"},
    {"callbacks*", trained, false},
};

/* Training may have found the shape in the files, where the config did not state it. */
static bool repeats_shape(Arena *arena, Fields fields, const ConfigChange *change)
{
    for (int i = 0; change->after && i < fields.count; i++) {
        const Field *field = &fields.items[i];
        if (!strcmp(change->path, arena_format(arena, "data.fields.%s.shape", field->name)))
            return strcmp(change->after, dims_text(arena, field->dim, field->rank)) == 0;
    }
    return false;
}

/* A table's columns are found by what training recorded, so they cannot be picked anew. */
static bool picks_from_table(Arena *arena, Fields fields, const char *path)
{
    for (int i = 0; i < fields.count; i++) {
        const char *key = arena_format(arena, "data.fields.%s.column", fields.items[i].name);
        if (fields.items[i].column_count && strncmp(path, key, strlen(key)) == 0)
            return true;
    }
    return false;
}

static bool any_has_void(Fields fields)
{
    VEC_EACH (field, fields)
        if (field->has_void)
            return true;
    return false;
}

static const char *why_idle(Arena *arena, Fields fields, const char *path, ModelUse use)
{
    if (picks_from_table(arena, fields, path))
        return "a table's columns are found by the names that they had in training";
    if (strcmp(path, "data.images.void") == 0 && !any_has_void(fields))
        return "the model was trained with no void";
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (fnmatch(keys[i].pattern, path, 0) == 0)
            return !keys[i].only_in_predict || use == USE_PREDICT ? keys[i].why_idle : NULL;
    return NULL;
}

/* Only keys at or below `section` count, or all if that is NULL. */
static bool check(const Experiment *now, const Checkpoint *checkpoint, ModelUse use,
                  const char *section, Error *error)
{
    Arena arena = {0};
    Experiment before = {0};
    ConfigChanges changes = {0};
    bool ok = experiment_read_stored(&before, &arena, checkpoint, (Overrides){0}, error) &&
              settings_diff(&arena, checkpoint, &before.config, &now->config, &changes, error);
    VEC_EACH (change, changes) {
        const char *why = why_idle(&arena, now->dataset.fields, change->path, use);
        bool counts = !section || (change->after && setting_is_under(change->path, section));
        if (ok && why && counts && !repeats_shape(&arena, now->dataset.fields, change))
            ok = error_set(error, STATUS_INPUT,
                           "%s, which would have no effect, since %s; leave it out",
                           setting_change_text(&arena, change), why);
    }
    arena_free(&arena);
    return ok;
}

bool overrides_check(const Experiment *now, const Checkpoint *checkpoint, ModelUse use,
                     Error *error)
{
    return check(now, checkpoint, use, NULL, error);
}

bool overrides_check_fields(const Experiment *now, const Checkpoint *checkpoint, Error *error)
{
    return check(now, checkpoint, USE_SCORE, "data.fields", error);
}
