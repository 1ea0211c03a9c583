/* Making and combining trees, for the rest of src/config. A finished node is never changed. */
#pragma once

#include "base/table.h"
#include "config/tree.h"

enum { TREE_MAX_KEY = 255 };

typedef VEC(const Tree *) Trees;

/* What a config has used of its limits, over all its files and overrides. Starts as {0}. */
typedef struct {
    int nodes;
    int merged;    /* entries that `<<` has copied */
    int operators; /* bytes that could each add terms to an expression */
    size_t file_bytes, text_bytes;
} TreeUsage;

/* tree_parse, for a document that will hang `depth` levels down in a larger one. */
bool tree_parse_within(Arena *arena, const Origin *origin, const void *bytes, size_t size,
                       TreeUsage *usage, int depth, const Tree **tree, Error *error);
/* A value on one line, from the command line or a schema. Unless it looks like a list, a map or a
 * quoted string it is taken letter for letter, so `!head.*` and `a #1` need no second quotes. */
bool tree_parse_value(Arena *arena, const Origin *origin, const char *text, TreeUsage *usage,
                      int depth, const Tree **tree, Error *error);
bool tree_text_is_null(const char *text);

/* An empty node in the place of `model`: with its position, origin and key. */
Tree *tree_new_like(Arena *arena, TreeKind kind, const Tree *model);
const Tree *tree_with_key(Arena *arena, const Tree *tree, const char *key, Position key_position);
/* Gives a new map its entries, whose keys differ, putting the null ones last. */
void tree_set_entries(Arena *arena, Tree *map, Trees entries);
/* Appends all of a map's entries, the null ones too. */
void tree_push_entries(Arena *arena, Trees *entries, const Tree *map);
/* Where a key is repeated, the later value takes the earlier's place, and a null removes it. If
 * `deep`, two maps are merged in the same way instead. */
Trees tree_merge_entries(Arena *arena, Trees entries, bool deep);
/* A copy of a map with `entry` set, or removed if it is null. */
const Tree *tree_with_entry(Arena *arena, const Tree *map, const Tree *entry);

/* What each item of a list is called in a dotted path: its name, its type and ordinal, or failing
 * both its index. */
const char **tree_item_names(Arena *arena, const Tree *list);
