#include "config/tree.h"

#include <ctype.h>
#include <string.h>

enum { DESCRIBED_BYTES = 60 };

const Tree *tree_get(const Tree *map, const char *key)
{
    for (int i = 0; map && map->kind == TREE_MAP && i < map->count; i++)
        if (strcmp(map->items[i]->key, key) == 0)
            return map->items[i];
    return NULL;
}

Position tree_position(const Tree *map, const char *key)
{
    const Tree *value = tree_get(map, key);
    if (value)
        return value->position;
    return map ? map->position : (Position){0};
}

const char *tree_describe(Arena *arena, const Tree *tree)
{
    if (!tree || tree->kind == TREE_NULL)
        return "nothing";
    if (tree->kind != TREE_SCALAR)
        return tree->kind == TREE_LIST ? "a list" : "a map";
    size_t length = strnlen(tree->text, DESCRIBED_BYTES);
    while (length && (tree->text[length] & 0xC0) == 0x80)
        length--;
    char *text =
        arena_format(arena, "'%.*s%s'", (int)length, tree->text, tree->text[length] ? "..." : "");
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    return text;
}

void position_advance(Position *position, char byte)
{
    if (byte == '\n') {
        position->line++;
        position->column = 1;
    } else if ((byte & 0xC0) != 0x80) {
        position->column++;
    }
}
