/* Keys that a schema does not have, and what was probably meant by them. */
#pragma once

#include "base/file.h"
#include "config/schema.h"

/* Fails at the first unknown key of a map. `variants` is the schema's family, or NULL. */
bool keys_check(Config *config, const Schema *schema, const Variants *variants, const Tree *map,
                Error *error);
/* The end of a message about a word that is none of `known`. */
const char *keys_advise(Arena *arena, const char *word, Names known);
/* The dotted path of `key`, or else of its synonym, in the schema or up to `most_depth` sections
 * below it; or NULL. */
const char *keys_find(Arena *arena, const Schema *schema, const char *key, int most_depth);
