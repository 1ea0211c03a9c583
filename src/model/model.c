#include "model/model.h"

#include <string.h>

bool name_check(const char *name, Position position, Error *error)
{
    static const char allowed[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t length = strlen(name);
    if (length > MODEL_MAX_NAME)
        return error_at(error, position, "this name has %zu bytes; the limit is %d", length,
                        MODEL_MAX_NAME);
    if (length == 0 || strspn(name, allowed) < length || (name[0] >= '0' && name[0] <= '9'))
        return error_at(error, position,
                        "'%s' cannot be a name: use letters, digits and '_', with no digit first",
                        name);
    return true;
}

bool names_check_patterns(const PatternList *patterns, const char *const *names, int count,
                          Position position, Error *error)
{
    const char *unused = patterns_find_unused(patterns, names, count);
    if (!unused)
        return true;
    return error_at(error, position,
                    "the pattern '%s' matches no tensor; their names are like '%s', and `nntrain "
                    "check` lists the layers",
                    unused, count ? names[0] : "conv1.weight");
}

bool definitions_read(Config *config, const Tree *map, Definitions *definitions, Error *error)
{
    if (!map)
        return true;
    if (map->kind != TREE_MAP)
        return error_at(error, map->position, "'%s' must map names to expressions, but is %s",
                        map->key, tree_describe(config->arena, map));
    for (int i = 0; i < map->count; i++) {
        const Tree *item = map->items[i];
        Definition definition = {.name = item->key, .position = item->key_position};
        if (!name_check(item->key, item->key_position, error) ||
            !expr_parse(config->arena, item, &definition.expr, error))
            return false;
        VEC_PUSH(config->arena, *definitions, definition);
    }
    return true;
}

const Network *model_network(const Model *model, const char *name)
{
    int index = table_get(&model->network_names, name, strlen(name));
    return index == TABLE_ABSENT ? NULL : &model->networks.items[index];
}

bool model_frozen(const Model *model, const char *name)
{
    int by_lora = table_get(&model->lora_frozen, name, strlen(name));
    return by_lora == TABLE_ABSENT ? patterns_select(&model->freeze, name) : by_lora;
}
