/* Every schema and family that a config can use, found by following the top level's options. */
#pragma once

#include "config/options.h"

typedef VEC(Option) OptionVec;

/* Either a map of options or a family of types. */
typedef struct {
    const char *path; /* its shortest: "data.fields.NAME"; "" for the top level */
    const Schema *schema;
    const Variants *variants;
} Topic;

typedef VEC(Topic) Catalog;

/* The top level comes first, and each topic before those that it leads to. */
Catalog catalog_build(Arena *arena);
/* The topic that an option's value is about, or NULL. */
const Topic *catalog_find(const Catalog *catalog, const Option *option);
/* The keys of a schema, which may be NULL, with those of the schemas that it includes. */
OptionVec catalog_options(Arena *arena, const Schema *schema);
/* Whether an option's value is one of its topic, a list of them or a map of them. */
Holds option_holds(const Option *option);
