#include "reference/catalog.h"

#include "data/spec.h"
#include "program/augment/augment.h"
#include "program/spec.h"
#include "train/callbacks.h"

#include <string.h>

/* Two keys are read by folders that their own schemas may not include. */
static Option with_links(const Schema *schema, Option option)
{
    if (schema == &spec_schema && strcmp(option.name, "callbacks") == 0)
        option.schema = &callbacks_schema;
    if (schema == &data_schema && strcmp(option.name, "augment") == 0) {
        option.variants = &augmentation_variants;
        option.holds = HOLDS_LIST;
    }
    return option;
}

static void push_options(Arena *arena, const Schema *schema, OptionVec *options)
{
    for (int i = 0; schema && i < schema->count; i++) {
        const Option *option = &schema->options[i];
        if (option->type == OPTION_FLATTEN)
            push_options(arena, option->schema, options);
        else if (option->name)
            VEC_PUSH(arena, *options, with_links(schema, *option));
    }
}

OptionVec catalog_options(Arena *arena, const Schema *schema)
{
    OptionVec options = {0};
    push_options(arena, schema, &options);
    return options;
}

Holds option_holds(const Option *option)
{
    bool is_list = option->type == OPTION_STRUCTS || option->type == OPTION_VARIANTS;
    return is_list ? HOLDS_LIST : option->holds;
}

const Topic *catalog_find(const Catalog *catalog, const Option *option)
{
    for (int i = 0; i < catalog->count; i++)
        if (catalog->items[i].schema == option->schema &&
            catalog->items[i].variants == option->variants)
            return &catalog->items[i];
    return NULL;
}

static void follow(Arena *arena, const char *prefix, const Schema *schema, Catalog *catalog)
{
    static const char *const item[] = {
        [HOLDS_ONE] = "", [HOLDS_LIST] = ".N", [HOLDS_MAP] = ".NAME"};
    OptionVec options = catalog_options(arena, schema);
    VEC_EACH (option, options) {
        if (!option->schema && !option->variants)
            continue;
        const char *path =
            arena_format(arena, "%s%s%s", prefix, option->name, item[option_holds(option)]);
        const Topic *known = catalog_find(catalog, option);
        if (!known)
            VEC_PUSH(arena, *catalog, (Topic){path, option->schema, option->variants});
        else if (strlen(path) < strlen(known->path))
            catalog->items[known - catalog->items].path = path;
        else
            continue;
        const char *below = arena_format(arena, "%s.", path);
        const Variants *variants = option->variants;
        follow(arena, below, variants ? variants->common : option->schema, catalog);
        for (int i = 0; variants && variants->at(i); i++)
            follow(arena, below, variants->at(i), catalog);
    }
}

Catalog catalog_build(Arena *arena)
{
    Catalog catalog = {0};
    VEC_PUSH(arena, catalog, (Topic){"", .schema = &spec_schema});
    follow(arena, "", &spec_schema, &catalog);
    return catalog;
}
