#include "config/override.h"

#include "base/suggest.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 200, LISTED_NAMES = 12 };

typedef struct {
    Arena *arena;
    VEC(const char *) parts;
    const Tree *value;
    Position position;
    Error *error;
} Override;

static bool edit(const Override *override, const Tree *tree, int part, const Tree **edited);

/* -1 if there is no such item. */
static int find_item(const char **names, int count, const char *part)
{
    char *end = NULL;
    long index = strtol(part, &end, 10);
    if (!*end)
        return index >= -count && index < count ? (int)((index + count) % count) : -1;
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], part) == 0)
            return i;
    for (int i = 0; i < count; i++)
        if (words_alike(names[i], part))
            return i;
    return -1;
}

static void no_such_item(const Override *override, const char **names, int count, int part)
{
    Text known = {.arena = override->arena};
    for (int i = 0; i < count && i < LISTED_NAMES; i++)
        text_printf(&known, "%s%s", i ? ", " : "", names[i]);
    const char *name = override->parts.items[part];
    error_fill_at(override->error, override->position, "'%s' has no '%s' (it has %s%s)%s",
                  override->parts.items[part - 1], name, count ? text_string(&known) : "no items",
                  count > LISTED_NAMES ? ", ..." : "",
                  suggest(override->arena, name, names, count));
}

static bool edit_list(const Override *override, const Tree *list, int part, const Tree **edited)
{
    Arena *arena = override->arena;
    const char **names = tree_item_names(arena, list);
    int index = find_item(names, list->count, override->parts.items[part]);
    if (index < 0) {
        no_such_item(override, names, list->count, part);
        return false;
    }
    const Tree *item = list->items[index];
    if (!edit(override, item, part + 1, &item))
        return false;
    Tree *copy = tree_new_like(arena, TREE_LIST, list);
    copy->items = ARENA_ARRAY(arena, const Tree *, (size_t)list->count);
    for (int i = 0; i < list->count; i++)
        if (i != index || item->kind != TREE_NULL)
            copy->items[copy->count++] = i == index ? item : list->items[i];
    *edited = copy;
    return true;
}

/* Whether a part that is no key of a map goes on into its `layers`. An option such as `repeat` may
 * be absent too, but options are set, not gone through, and do not end in an ordinal. */
static bool means_layer(const Override *override, const Tree *layers, int part)
{
    if (!layers || layers->kind != TREE_LIST)
        return false;
    const char *name = override->parts.items[part];
    return strchr("0123456789", name[strlen(name) - 1]) ||
           find_item(tree_item_names(override->arena, layers), layers->count, name) >= 0;
}

static bool edit_map(const Override *override, const Tree *map, int part, const Tree **edited)
{
    const char *key = override->parts.items[part];
    const Tree *old = tree_get(map, key);
    const Tree *layers = tree_get(map, "layers");
    int next = part + 1;
    if (!old && part > 0 && means_layer(override, layers, part)) {
        old = layers;
        key = layers->key;
        next = part;
    }
    const Tree *value = override->value;
    /* Deleting under a key that is absent must not bring that key into being. */
    if ((old || value->kind != TREE_NULL) && !edit(override, old, next, &value))
        return false;
    value =
        tree_with_key(override->arena, value, key, old ? old->key_position : override->position);
    *edited = tree_with_entry(override->arena, map, value);
    return true;
}

/* `tree`, which may be NULL, is what the parts before `part` name. */
static bool edit(const Override *override, const Tree *tree, int part, const Tree **edited)
{
    if (part == override->parts.count) {
        *edited = override->value;
        return true;
    }
    if (tree && tree->kind == TREE_LIST)
        return edit_list(override, tree, part, edited);
    if (tree && tree->kind == TREE_MAP)
        return edit_map(override, tree, part, edited);
    Tree *map = tree_new_like(override->arena, TREE_MAP, override->value);
    map->bare = tree && tree->kind == TREE_SCALAR ? tree : NULL;
    return edit_map(override, map, part, edited);
}

static bool split_key(Override *override, const char *argument)
{
    for (const char *at = argument;; at++) {
        size_t length = strcspn(at, ".=");
        if (!length || !at[length])
            return error_at(override->error, override->position,
                            "expected KEY=VALUE, as in optimizer.lr=3e-4");
        if (length > TREE_MAX_KEY || override->parts.count + 1 >= TREE_MAX_DEPTH)
            return error_at(override->error, override->position,
                            "the key is past the limit of %d parts of %d bytes", TREE_MAX_DEPTH,
                            TREE_MAX_KEY);
        VEC_PUSH(override->arena, override->parts, arena_substring(override->arena, at, length));
        at += length;
        if (*at == '=')
            return true;
    }
}

bool override_apply(Arena *arena, const char *argument, TreeUsage *usage, const Tree **root,
                    Error *error)
{
    Origin *origin = ARENA_NEW(arena, Origin);
    origin->name = arena_format(arena, "%.*s%s", QUOTED_BYTES, argument,
                                strlen(argument) > QUOTED_BYTES ? "..." : "");
    origin->command_line = true;
    Override override = {arena, .position.file = origin->name, .error = error};
    if (!split_key(&override, argument))
        return false;
    const char *text = strchr(argument, '=') + 1;
    /* Most likely a shell variable that was never set. */
    if (!*text)
        return error_at(error, override.position,
                        "the value is empty; write null to delete the key");
    return tree_parse_value(arena, origin, text, usage, override.parts.count, &override.value,
                            error) &&
           edit(&override, *root, 0, root);
}
