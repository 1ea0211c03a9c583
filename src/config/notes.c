#include "config/notes.h"

#include <string.h>

struct ConfigNotes {
    Table indices;
    VEC(Note *) notes;
};

ConfigNotes *notes_new(Arena *arena)
{
    ConfigNotes *notes = ARENA_NEW(arena, ConfigNotes);
    notes->indices.arena = arena;
    return notes;
}

Note *notes_open(Config *config, const void *address)
{
    ConfigNotes *all = config->notes;
    int index = table_intern(&all->indices, &address, sizeof address, all->notes.count);
    if (index == all->notes.count)
        VEC_PUSH(config->arena, all->notes, ARENA_NEW(config->arena, Note));
    return all->notes.items[index];
}

const Note *notes_find(const Config *config, const void *address)
{
    int index = table_get(&config->notes->indices, &address, sizeof address);
    return index == TABLE_ABSENT ? NULL : config->notes->notes.items[index];
}

void note_spelling(Config *config, const Tree *scalar, const char *text)
{
    if (strcmp(scalar->text, text) == 0)
        return;
    Tree *meaning = tree_new_like(config->arena, TREE_SCALAR, scalar);
    meaning->text = text;
    notes_open(config, scalar)->meaning = meaning;
}

void note_default(Config *config, const Tree *map, const Tree *entry)
{
    Note *note = notes_open(config, map);
    VEC_EACH (known, note->defaults)
        if (strcmp((*known)->key, entry->key) == 0)
            return;
    VEC_PUSH(config->arena, note->defaults, entry);
}
