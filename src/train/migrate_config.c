#include "train/migrate_config.h"

#include "base/numbers.h"
#include "base/suggest.h"

#include <string.h>

typedef struct {
    Config *config;
    const CheckpointInfo *run;
    Error *error;
} Migration;

static const Tree *find_key(const Migration *migration, const char *key)
{
    const Tree *tree = migration->config->root;
    for (size_t length = 0; tree && *key; key += length + (key[length] != '\0')) {
        length = strcspn(key, ".");
        tree = tree_get(tree, arena_substring(migration->config->arena, key, length));
    }
    return tree;
}

static bool set_key(Migration *migration, const char *key, const char *value)
{
    const char *setting = arena_format(migration->config->arena, "%s=%s", key, value);
    return config_amend(migration->config, setting, migration->error);
}

/* `key` is a dotted path through maps, and `value` is spelt as on the command line. */
static bool keep_default(Migration *migration, const char *key, const char *value)
{
    return find_key(migration, key) || set_key(migration, key, value);
}

/* The name of the first metric, in a list of names or a map of them; or NULL. */
static const char *first_metric(const Migration *migration)
{
    const Tree *metrics = find_key(migration, "metrics");
    const Tree *first = metrics && metrics->count ? metrics->items[0] : metrics;
    return !first ? NULL : metrics->kind == TREE_MAP ? first->key : first->text;
}

/* Format 1 watched the first metric, and minimised all but the accuracies. The run's best
 * checkpoint, its cuts in the rate and its early stop were all decided that way. */
static bool keep_monitor(Migration *migration)
{
    Progress progress;
    Watch watch;
    if (!progress_from_json(migration->config->arena, migration->run->progress, &progress) ||
        !watch_parse(migration->config->arena, progress.standing.monitor, &watch))
        return true;
    const Tree *monitor = find_key(migration, "monitor");
    const Tree *named = monitor && monitor->text ? monitor : tree_get(monitor, "metric");
    const char *metric = named ? named->text : first_metric(migration);
    const Tree *mode = tree_get(monitor, "mode");
    if (!metric || strcmp(metric, watch.metric) != 0)
        return true;
    bool is_stated = mode && !(mode->text && strcmp(mode->text, "auto") == 0);
    return (named || keep_default(migration, "monitor.metric", metric)) &&
           (is_stated || set_key(migration, "monitor.mode", watch.maximize ? "max" : "min"));
}

/* Sets `key` in each layer or augmentation of that type which lacks it, at or below `path`. */
static bool keep_option(Migration *migration, const Tree *tree, const char *path, const char *type,
                        const char *key, const char *value)
{
    Arena *arena = migration->config->arena;
    const Tree *name = tree && tree->kind == TREE_MAP ? tree_get(tree, "type") : tree;
    const char *text = name ? name->text : NULL;
    if (text && words_alike(text, type))
        return tree_get(tree, key) ||
               set_key(migration, arena_format(arena, "%s.%s", path, key), value);
    for (int i = 0; tree && i < tree->count; i++) {
        const Tree *item = tree->items[i];
        if (tree->kind == TREE_MAP && item->kind == TREE_SCALAR)
            continue;
        const char *part = tree->kind == TREE_MAP ? item->key : arena_format(arena, "%d", i);
        if (!keep_option(migration, item, arena_format(arena, "%s.%s", path, part), type, key,
                         value))
            return false;
    }
    return true;
}

/* Format 1 counted the elements of any shape with three axes channel by channel. */
static bool keep_reshapes(Migration *migration)
{
    static const char *const sections[] = {"model", "networks"};
    for (int i = 0; i < COUNT_OF(sections); i++)
        if (!keep_option(migration, find_key(migration, sections[i]), sections[i], "reshape",
                         "order", "channels_first"))
            return false;
    return true;
}

/* In format 1, a flip or a shift moved only the field that it named. */
static bool keep_moves(Migration *migration)
{
    const Tree *list = find_key(migration, "data.augment");
    return keep_option(migration, list, "data.augment", "flip", "with", "[]") &&
           keep_option(migration, list, "data.augment", "translate", "with", "[]");
}

/* Format 1 read only PNG and JPEG, took labels only from folders, paired files in sorted order, and
 * did not turn a PNG upright. */
static bool keep_images(Migration *migration)
{
    return !find_key(migration, "data") || find_key(migration, "data.generate") ||
           (keep_default(migration, "data.images.endings", "[png, jpg, jpeg]") &&
            keep_default(migration, "data.images.labels", "folders") &&
            keep_default(migration, "data.images.pairing", "order") &&
            keep_default(migration, "data.images.exif", "not_png"));
}

/* In the order in which they apply. Each is for runs that began in its format or an earlier one. */
static const struct {
    int format;
    bool (*apply)(Migration *migration);
} steps[] = {
    {1, keep_monitor},
    {1, keep_reshapes},
    {1, keep_moves},
    {1, keep_images},
};

bool migrate_config(Config *config, const CheckpointInfo *run, Error *error)
{
    Migration migration = {config, run, error};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (checkpoint_began(run) <= steps[i].format && !steps[i].apply(&migration))
            return false;
    return true;
}
