/* What reading a config has learnt about its nodes, from which the resolved config is written. */
#pragma once

#include "config/build.h"
#include "config/document.h"

typedef struct {
    const Tree *meaning; /* the node spelt out: an absolute path, a bare type as a map; or NULL */
    Trees defaults;      /* of a map: entries for keys that it lacks */
    int listed;          /* of a list, the variants in it; of their family, those in all lists */
} Note;

ConfigNotes *notes_new(Arena *arena);
/* The note under the address of a node, an option or a family. notes_find gives NULL where there is
 * none. */
Note *notes_open(Config *config, const void *address);
const Note *notes_find(const Config *config, const void *address);

/* Records how a scalar is spelt in the resolved config. */
void note_spelling(Config *config, const Tree *scalar, const char *text);
/* Does nothing if the map has a default under that key already. */
void note_default(Config *config, const Tree *map, const Tree *entry);
