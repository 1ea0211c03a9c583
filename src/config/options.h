/* Reading a config into structs, as the tables of config/schema.h say. */
#pragma once

#include "config/schema.h"

/* The keys that the loader itself acts on, `extends` and `vars`, for the top-level schema to
 * include. Its struct is ConfigOptions. */
typedef struct {
    const Tree *extends, *vars;
} ConfigOptions;

extern const Schema config_schema;

/* Zeroes `out` and fills it from a map, which may be NULL for all defaults. What is read, defaults
 * included, is noted for the resolved config. A tree may be read more than once. */
bool options_read(Config *config, const Schema *schema, const Tree *map, void *out, Error *error);
bool options_read_variant(Config *config, const Variants *variants, const Tree *tree, Variant *out,
                          Error *error);
/* Reads one value as `option` says (its name is for messages; its offset is ignored), for keys that
 * the user names and for values that may take several forms. An INT with no `size` is an int. */
bool options_read_value(Config *config, const Option *option, const Tree *value, void *out,
                        Error *error);

/* options_read for one part of a map: it passes over the keys that the schema does not have. */
bool options_read_part(Config *config, const Schema *schema, const Tree *map, void *out,
                       Error *error);
