/* The Config itself. config/config.h loads it, and the rest of this folder reads it. */
#pragma once

#include "config/tree.h"

typedef struct ConfigVars ConfigVars;
typedef struct ConfigNotes ConfigNotes;
typedef struct Schema Schema;

typedef struct {
    Arena *arena;     /* holds the config and all that is read from it */
    const Tree *root; /* a map, without `extends` */
    const char *stem; /* the file's name without folder and ending; "stdin" for "-" */
    int classes;      /* the built-in `classes`: set it once the data is known. 0 until then. */
    const char *const *files; /* every file that was read, this one first */
    int file_count;
    const Schema *top; /* if set, an error says where in it a misplaced key belongs */

    ConfigVars *vars;
    ConfigNotes *notes;
} Config;
