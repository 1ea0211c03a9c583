#include "config/build.h"

#include <ctype.h>
#include <string.h>

bool tree_text_is_null(const char *text)
{
    return !*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0 ||
           strcmp(text, "Null") == 0 || strcmp(text, "NULL") == 0;
}

Tree *tree_new_like(Arena *arena, TreeKind kind, const Tree *model)
{
    Tree *tree = ARENA_NEW(arena, Tree);
    *tree = (Tree){kind, model->position, model->origin, .key = model->key,
                   .key_position = model->key_position};
    return tree;
}

const Tree *tree_with_key(Arena *arena, const Tree *tree, const char *key, Position key_position)
{
    Tree *copy = arena_copy(arena, tree, sizeof *tree);
    copy->key = key;
    copy->key_position = key_position;
    return copy;
}

void tree_set_entries(Arena *arena, Tree *map, Trees entries)
{
    map->items = ARENA_ARRAY(arena, const Tree *, (size_t)entries.count);
    map->count = map->null_count = 0;
    VEC_EACH (entry, entries)
        if ((*entry)->kind != TREE_NULL)
            map->items[map->count++] = *entry;
    VEC_EACH (entry, entries)
        if ((*entry)->kind == TREE_NULL)
            map->items[map->count + map->null_count++] = *entry;
}

void tree_push_entries(Arena *arena, Trees *entries, const Tree *map)
{
    for (int i = 0; i < map->count + map->null_count; i++)
        VEC_PUSH(arena, *entries, map->items[i]);
}

/* NULL if `later` removes the key. */
static const Tree *combine(Arena *arena, const Tree *earlier, const Tree *later, bool deep)
{
    if (later->kind == TREE_NULL)
        return NULL;
    if (!deep || !earlier || later->kind != TREE_MAP)
        return later;
    Tree *map = tree_new_like(arena, TREE_MAP, later);
    Trees entries = {0};
    if (earlier->kind == TREE_MAP)
        tree_push_entries(arena, &entries, earlier);
    tree_push_entries(arena, &entries, later);
    tree_set_entries(arena, map, tree_merge_entries(arena, entries, true));
    map->bare = earlier->kind == TREE_SCALAR ? earlier : earlier->bare;
    return map;
}

Trees tree_merge_entries(Arena *arena, Trees entries, bool deep)
{
    Table places = {.arena = arena};
    const Tree **values = ARENA_ARRAY(arena, const Tree *, (size_t)entries.count);
    for (int i = 0; i < entries.count; i++) {
        const Tree *entry = entries.items[i];
        int first = table_intern(&places, entry->key, strlen(entry->key), i);
        values[first] = first == i ? entry : combine(arena, values[first], entry, deep);
    }
    Trees merged = {0};
    for (int i = 0; i < entries.count; i++)
        if (values[i])
            VEC_PUSH(arena, merged, values[i]);
    return merged;
}

const Tree *tree_with_entry(Arena *arena, const Tree *map, const Tree *entry)
{
    Trees entries = {0};
    tree_push_entries(arena, &entries, map);
    VEC_PUSH(arena, entries, entry);
    Tree *copy = arena_copy(arena, map, sizeof *map);
    tree_set_entries(arena, copy, tree_merge_entries(arena, entries, false));
    return copy;
}

static const char *item_type(const Tree *item)
{
    const Tree *type = item->kind == TREE_MAP ? tree_get(item, "type") : item;
    if (!type)
        type = item->bare;
    return type && type->text && isalpha((unsigned char)type->text[0]) ? type->text : NULL;
}

/* Counts one more of a type, however it is spelt. */
static int next_ordinal(Table *types, int *counts, const char *type)
{
    char spelling[TREE_MAX_KEY] = {0};
    size_t length = 0;
    for (; *type && length < sizeof spelling; type++)
        if (*type != '_' && *type != '-')
            spelling[length++] = (char)tolower((unsigned char)*type);
    return ++counts[table_intern(types, spelling, length, (int)types->count)];
}

const char **tree_item_names(Arena *arena, const Tree *list)
{
    const char **names = ARENA_ARRAY(arena, const char *, (size_t)list->count);
    int *counts = ARENA_ARRAY(arena, int, (size_t)list->count);
    Table types = {.arena = arena};
    for (int i = 0; i < list->count; i++) {
        const char *type = item_type(list->items[i]);
        const Tree *name = tree_get(list->items[i], "name");
        int ordinal = type ? next_ordinal(&types, counts, type) : i;
        names[i] = name && name->text ? name->text
                                      : arena_format(arena, "%s%d", type ? type : "", ordinal);
    }
    return names;
}
