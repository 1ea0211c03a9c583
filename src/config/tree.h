/* A YAML document as a tree whose nodes know where they were written. Aliases and `<<` are already
 * expanded, and no node is shared. Scalars stay text: their key's type decides what they mean. */
#pragma once

#include "base/arena.h"

enum {
    TREE_MAX_BYTES = 16 << 20,
    TREE_MAX_NODES = 1000000,
    TREE_MAX_DEPTH = 128,
};

/* Where a piece of YAML came from. */
typedef struct {
    const char *name;   /* for messages */
    const char *folder; /* what its paths are relative to; NULL for the working directory */
    bool command_line;
} Origin;

typedef enum { TREE_NULL, TREE_SCALAR, TREE_LIST, TREE_MAP } TreeKind;

typedef struct Tree Tree;

struct Tree {
    TreeKind kind;
    Position position;
    const Origin *origin;

    const char *text;   /* of a scalar; NULL otherwise */
    const char *source; /* the scalar as it was written, from `position` on; may be NULL */
    bool quoted;

    const Tree **items; /* of a list, or the values of a map, in the order written */
    int count;
    /* A key whose value is null counts as absent. Such entries follow the `count` others, so that
     * only the check for unknown keys sees them. */
    int null_count;
    /* The scalar whose place this map took: `sgd`, after `optimizer.lr=1` on `optimizer: sgd`. */
    const Tree *bare;

    const char *key; /* of a value in a map; NULL otherwise */
    Position key_position;
};

/* Parses one document, in UTF-8, or in UTF-16 with a byte order mark. An empty one gives a
 * TREE_NULL. */
bool tree_parse(Arena *arena, const Origin *origin, const void *bytes, size_t size,
                const Tree **tree, Error *error);

/* The value of a key. NULL if it is absent or null, or if `map` is NULL or not a map. */
const Tree *tree_get(const Tree *map, const char *key);
/* Where a message about a key should point: at its value, or at the map if it has none. */
Position tree_position(const Tree *map, const char *key);
/* For messages: "a list", "a map", "nothing", or a scalar's text in quotes, cut short. */
const char *tree_describe(Arena *arena, const Tree *tree);

/* Moves a position past one byte of UTF-8. */
void position_advance(Position *position, char byte);
