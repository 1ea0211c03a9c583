#include "train/settings.h"

#include "base/numbers.h"
#include "config/write.h"

#include <ctype.h>
#include <string.h>

/* The first row that a key is under decides. A key that is under none is SETTING_TRAINING. Where
 * the data is, and how its files are parsed, is incidental: the hash of the samples covers both. */
static const struct {
    const char *key;
    SettingKind kind;
} kinds[] = {
    {"model", SETTING_MODEL},
    {"networks", SETTING_MODEL},
    {"lora", SETTING_MODEL},
    {"data.augment", SETTING_TRAINING},
    {"data.generate", SETTING_TRAINING},
    {"data.path", SETTING_INCIDENTAL},
    {"data.fallback", SETTING_INCIDENTAL},
    {"data.train", SETTING_INCIDENTAL},
    {"data.val", SETTING_INCIDENTAL},
    {"data.test", SETTING_INCIDENTAL},
    {"data.header", SETTING_INCIDENTAL},
    {"data.encoding", SETTING_INCIDENTAL},
    {"data.decimal", SETTING_INCIDENTAL},
    {"data.device_memory", SETTING_INCIDENTAL},
    {"data", SETTING_PREPARATION},
    {"train.epochs", SETTING_LENGTH},
    {"train.steps", SETTING_LENGTH},
    {"train.time_limit", SETTING_LENGTH},
    {"callbacks.early_stop", SETTING_LENGTH},
    {"callbacks.checkpoint", SETTING_INCIDENTAL},
    {"callbacks.log", SETTING_INCIDENTAL},
    {"callbacks.sample", SETTING_INCIDENTAL},
    {"name", SETTING_INCIDENTAL},
    {"device", SETTING_INCIDENTAL},
    {"engine", SETTING_INCIDENTAL},
    {"threads", SETTING_INCIDENTAL},
    {"metrics", SETTING_INCIDENTAL},
};

bool setting_is_under(const char *path, const char *key)
{
    size_t length = strlen(key);
    return strncmp(path, key, length) == 0 && (!path[length] || path[length] == '.');
}

SettingKind setting_kind(const char *path)
{
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (setting_is_under(path, kinds[i].key))
            return kinds[i].kind;
    return SETTING_TRAINING;
}

const char *setting_defined_name(Arena *arena, const char *path)
{
    const char *dot = strchr(path, '.');
    if (!dot || !(setting_is_under(path, "vars") || setting_is_under(path, "outputs")))
        return NULL;
    return arena_substring(arena, dot + 1, strcspn(dot + 1, "."));
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool setting_mentions(const Tree *tree, const char *name)
{
    if (!tree || !*name)
        return false;
    for (const char *at = tree->text; at && (at = strstr(at, name)); at++)
        if ((at == tree->text || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
            return true;
    for (int i = 0; i < tree->count; i++)
        if (setting_mentions(tree->items[i], name))
            return true;
    return false;
}

const char *setting_change_text(Arena *arena, const ConfigChange *change)
{
    return arena_format(arena, "%s was %s and is now %s", change->path,
                        change->before ? change->before : "unset",
                        change->after ? change->after : "unset");
}

static bool uses_var(const Tree *tree, const Tree *vars, const char *name, bool *visited)
{
    if (setting_mentions(tree, name))
        return true;
    for (int i = 0; i < vars->count; i++) {
        if (visited[i] || !setting_mentions(vars->items[i], name))
            continue;
        visited[i] = true;
        if (uses_var(tree, vars, vars->items[i]->key, visited))
            return true;
    }
    return false;
}

bool setting_uses_var(Arena *arena, const Config *config, const Tree *tree, const char *name)
{
    const Tree *vars = tree_get(config->root, "vars");
    return vars && uses_var(tree, vars, name, ARENA_ARRAY(arena, bool, vars->count));
}

static ConfigChange trace_var(Arena *arena, const Config *now, ConfigChange change)
{
    const Tree *fields = tree_get(tree_get(now->root, "data"), "fields");
    const char *name = setting_defined_name(arena, change.path);
    if (name && setting_is_under(change.path, "vars") && setting_uses_var(arena, now, fields, name))
        change.path = arena_format(arena, "data.fields.*, through %s,", change.path);
    return change;
}

/* A field that only one config describes is told of key by key, since some of those may change and
 * others may not. */
static void push_keys(Arena *arena, const char *path, const Tree *tree, bool is_new,
                      ConfigChanges *changes)
{
    for (int i = 0; tree->kind == TREE_MAP && i < tree->count; i++)
        push_keys(arena, arena_format(arena, "%s.%s", path, tree->items[i]->key), tree->items[i],
                  is_new, changes);
    if (tree->kind == TREE_MAP)
        return;
    const char *value = tree_write_line(arena, tree);
    VEC_PUSH(arena, *changes, (ConfigChange){path, is_new ? NULL : value, is_new ? value : NULL});
}

/* The map that a change adds or removes under data.fields, or NULL. */
static const Tree *whole_field(Arena *arena, const ConfigChange *change)
{
    static const Origin origin = {.name = "data.fields"};
    const char *text = change->before ? change->before : change->after;
    const Tree *tree = NULL;
    Error ignored;
    return setting_is_under(change->path, "data.fields") && !(change->before && change->after) &&
                   tree_parse(arena, &origin, text, strlen(text), &tree, &ignored) &&
                   tree->kind == TREE_MAP
               ? tree
               : NULL;
}

/* `weights` only says how the run began, so it may be left out, and its folder may have moved. */
static bool diff_weights(Arena *arena, const Checkpoint *checkpoint, const char *now,
                         ConfigChanges *changes, Error *error)
{
    ConfigChanges all = {0};
    if (!config_diff(arena, checkpoint->info.config, now, &all, error))
        return false;
    VEC_EACH (change, all) {
        bool has_moved = strcmp(change->path, "weights.file") == 0 && change->before &&
                         change->after &&
                         !strcmp(path_name(arena, change->before), path_name(arena, change->after));
        if (setting_is_under(change->path, "weights") && change->after && !has_moved)
            VEC_PUSH(arena, *changes, *change);
    }
    return true;
}

bool settings_diff(Arena *arena, const Checkpoint *checkpoint, const Config *before,
                   const Config *now, ConfigChanges *changes, Error *error)
{
    const char *resolved = config_resolved(now);
    ConfigChanges all = {0};
    *changes = (ConfigChanges){0};
    if (!config_diff(arena, config_resolved(before), resolved, &all, error))
        return false;
    VEC_EACH (change, all) {
        ConfigChange traced = trace_var(arena, now, *change);
        const Tree *field = whole_field(arena, change);
        if (field)
            push_keys(arena, change->path, field, change->after != NULL, changes);
        else if (!setting_is_under(change->path, "weights"))
            VEC_PUSH(arena, *changes, traced);
    }
    return !tree_get(now->root, "weights") ||
           diff_weights(arena, checkpoint, resolved, changes, error);
}
