/* Trees as YAML that parses to the same tree. */
#pragma once

#include "config/tree.h"

/* A map as a document laid out for people. */
const char *tree_write(Arena *arena, const Tree *map);
/* Any tree on one line. */
const char *tree_write_line(Arena *arena, const Tree *tree);
