#include "config/resolved.h"

#include "config/notes.h"
#include "config/write.h"

#include <stdlib.h>
#include <string.h>

/* How far a part of a config is spelt out. */
typedef enum {
    DETAIL_FULL,
    DETAIL_OUTSIDE_LISTS,
    DETAIL_NONE, /* no defaults, and a bare type stays bare */
} Detail;

/* A copy of a tree with the notes applied. */
static const Tree *resolve(Arena *arena, const Config *config, const Tree *written, Detail detail)
{
    const Tree *tree = written;
    const Note *note = notes_find(config, tree);
    for (; note && note->meaning; note = notes_find(config, tree))
        tree = note->meaning;
    if (detail == DETAIL_OUTSIDE_LISTS && tree->kind == TREE_LIST)
        detail = DETAIL_NONE;

    Trees items = {0};
    for (int i = 0; i < tree->count; i++)
        VEC_PUSH(arena, items, resolve(arena, config, tree->items[i], detail));
    for (int i = 0; note && detail != DETAIL_NONE && i < note->defaults.count; i++)
        VEC_PUSH(arena, items, resolve(arena, config, note->defaults.items[i], detail));
    bool was_bare = written->kind != TREE_MAP && tree->kind == TREE_MAP && items.count == 1;
    if (detail == DETAIL_NONE && was_bare)
        return tree_with_key(arena, items.items[0], written->key, (Position){0});
    Tree *copy = ARENA_NEW(arena, Tree);
    *copy = (Tree){tree->kind,           .text = tree->text,   .quoted = tree->quoted,
                   .items = items.items, .count = items.count, .key = written->key};
    return copy;
}

static const char *write_resolved(const Config *config, Detail detail)
{
    Arena scratch = {0};
    const char *text = tree_write(&scratch, resolve(&scratch, config, config->root, detail));
    text = arena_string(config->arena, text);
    arena_free(&scratch);
    return text;
}

static bool is_within_limits(const char *text)
{
    static const Origin origin = {0};
    Arena scratch = {0};
    const Tree *tree = NULL;
    Error ignored;
    bool parsed = tree_parse(&scratch, &origin, text, strlen(text), &tree, &ignored);
    arena_free(&scratch);
    return parsed;
}

const char *config_resolved(const Config *config)
{
    const char *full = write_resolved(config, DETAIL_FULL);
    return is_within_limits(full) ? full : write_resolved(config, DETAIL_OUTSIDE_LISTS);
}

const Tree *config_note_default(Config *config, const Tree *map, const char *key, const char *text)
{
    if (!map || map->kind != TREE_MAP || tree_get(map, key))
        return NULL;
    Tree *entry = tree_new_like(config->arena, TREE_SCALAR, map);
    entry->key = arena_string(config->arena, key);
    entry->text = arena_string(config->arena, text);
    note_default(config, map, entry);
    return entry;
}

/* A long double holds any seed exactly. */
static bool parse_number(const char *text, long double *number)
{
    char digits[64] = {0};
    size_t length = 0;
    for (; *text && length < sizeof digits - 1; text++)
        if (*text != '_')
            digits[length++] = *text;
    char *end = NULL;
    *number = strtold(digits, &end);
    return !*text && end > digits && !*end;
}

static bool same_scalar(const char *a, const char *b)
{
    long double first = 0;
    long double second = 0;
    return strcmp(a, b) == 0 ||
           (parse_number(a, &first) && parse_number(b, &second) && first == second);
}

static void compare(Arena *arena, const char *path, const Tree *before, const Tree *after,
                    ConfigChanges *changes);

static const char *path_below(Arena *arena, const char *path, const char *part)
{
    return *path ? arena_format(arena, "%s.%s", path, part) : part;
}

static void compare_maps(Arena *arena, const char *path, const Tree *before, const Tree *after,
                         ConfigChanges *changes)
{
    Table places = {.arena = arena};
    bool *matched = ARENA_ARRAY(arena, bool, (size_t)after->count);
    for (int i = 0; i < after->count; i++)
        table_intern(&places, after->items[i]->key, strlen(after->items[i]->key), i);
    for (int i = 0; i < before->count; i++) {
        const Tree *entry = before->items[i];
        int place = table_get(&places, entry->key, strlen(entry->key));
        if (place != TABLE_ABSENT)
            matched[place] = true;
        compare(arena, path_below(arena, path, entry->key), entry,
                place == TABLE_ABSENT ? NULL : after->items[place], changes);
    }
    for (int i = 0; i < after->count; i++)
        if (!matched[i])
            compare(arena, path_below(arena, path, after->items[i]->key), NULL, after->items[i],
                    changes);
}

/* Lists of layers and the like are compared item by item. False, with nothing added, if the lists
 * differ in a way that is better shown whole. */
static bool compare_lists(Arena *arena, const char *path, const Tree *before, const Tree *after,
                          ConfigChanges *changes)
{
    if (before->count != after->count)
        return false;
    const char **names = tree_item_names(arena, before);
    int known = changes->count;
    for (int i = 0; i < before->count; i++) {
        int so_far = changes->count;
        compare(arena, path_below(arena, path, names[i]), before->items[i], after->items[i],
                changes);
        if (changes->count > so_far && before->items[i]->kind != TREE_MAP) {
            changes->count = known;
            return false;
        }
    }
    return true;
}

static void compare(Arena *arena, const char *path, const Tree *before, const Tree *after,
                    ConfigChanges *changes)
{
    if (before && after && before->kind == after->kind) {
        if (before->kind == TREE_MAP) {
            compare_maps(arena, path, before, after, changes);
            return;
        }
        if (before->kind == TREE_LIST ? compare_lists(arena, path, before, after, changes)
                                      : !before->text || same_scalar(before->text, after->text))
            return;
    }
    ConfigChange change = {path, before ? tree_write_line(arena, before) : NULL,
                           after ? tree_write_line(arena, after) : NULL};
    VEC_PUSH(arena, *changes, change);
}

bool config_diff(Arena *arena, const char *before, const char *after, ConfigChanges *changes,
                 Error *error)
{
    static const Origin origins[] = {{.name = "the saved config"}, {.name = "the new config"}};
    const Tree *trees[2] = {0};
    *changes = (ConfigChanges){0};
    if (!tree_parse(arena, &origins[0], before, strlen(before), &trees[0], error) ||
        !tree_parse(arena, &origins[1], after, strlen(after), &trees[1], error))
        return false;
    compare(arena, "", trees[0], trees[1], changes);
    return true;
}
