#include "config/keys.h"

#include "base/suggest.h"
#include "config/slips.h"
#include "config/values.h"

#include <string.h>

enum { MAX_SECTION_DEPTH = 2 };

static void list_keys(Arena *arena, const Schema *schema, Names *keys)
{
    for (int i = 0; schema && i < schema->count; i++) {
        const Option *option = &schema->options[i];
        if (option->type == OPTION_FLATTEN)
            list_keys(arena, option->schema, keys);
        else if (option->name)
            VEC_PUSH(arena, *keys, option->name);
    }
}

static bool has_key(const Schema *schema, const char *key)
{
    for (int i = 0; schema && i < schema->count; i++) {
        const Option *option = &schema->options[i];
        if (option->type == OPTION_FLATTEN ? has_key(option->schema, key)
                                           : option->name && strcmp(option->name, key) == 0)
            return true;
    }
    return false;
}

const char *keys_advise(Arena *arena, const char *word, Names known)
{
    const char *hint = slip_in_scalar(word);
    if (!*hint)
        hint = slip_from_pytorch(word);
    if (!*hint)
        hint = suggest(arena, word, known.items, known.count);
    if (*hint || !known.count)
        return *hint ? hint : "; it takes none";
    VEC_PUSH(arena, known, NULL);
    return arena_format(arena, "; expected %s", words_describe(arena, known.items));
}

/* The dotted path of `key` in the schema or its sections, down to `depth` of them; or NULL. */
static const char *find_home(Arena *arena, const Schema *schema, const char *key, int depth)
{
    if (has_key(schema, key))
        return key;
    for (int i = 0; schema && depth > 0 && i < schema->count; i++) {
        const Option *option = &schema->options[i];
        const Variants *family = option->variants;
        if (!option->name || option->holds != HOLDS_ONE || option->type == OPTION_STRUCTS)
            continue;
        const char *rest =
            find_home(arena, family ? family->common : option->schema, key, depth - 1);
        for (int k = 0; !rest && family && family->at(k); k++)
            rest = find_home(arena, family->at(k), key, depth - 1);
        if (rest)
            return arena_format(arena, "%s.%s", option->name, rest);
    }
    return NULL;
}

const char *keys_find(Arena *arena, const Schema *schema, const char *key, int most_depth)
{
    const char *names[] = {key, synonym_of(key)};
    const char *home = NULL;
    for (int i = 0; i < COUNT_OF(names) && names[i]; i++)
        for (int depth = 0; !home && depth <= most_depth; depth++)
            home = find_home(arena, schema, names[i], depth);
    return home;
}

/* The end of a message about a key of the top level or of a section that belongs in another of
 * them, as `epochs` does in `train`; or NULL. */
static const char *advice_if_misplaced(const Config *config, const Tree *map, const char *key)
{
    const char *section = map == config->root ? "" : map->key;
    if (!section || (*section && !has_key(config->top, section)))
        return NULL;
    const char *home = keys_find(config->arena, config->top, key, MAX_SECTION_DEPTH);
    /* An option of another type of optimizer is where it belongs. */
    const char *dot = home ? strrchr(home, '.') : NULL;
    if (!home || (dot && strcmp(home, arena_format(config->arena, "%s%s", section, dot)) == 0))
        return NULL;
    return arena_format(config->arena, "; did you mean %s'%s'?",
                        !*section || strchr(home, '.') ? "" : "the top level's ", home);
}

bool keys_check(Config *config, const Schema *schema, const Variants *variants, const Tree *map,
                Error *error)
{
    const Schema *common = variants ? variants->common : NULL;
    for (int i = 0; i < map->count + map->null_count; i++) {
        const char *key = map->items[i]->key;
        if (has_key(schema, key) || has_key(common, key) || (variants && strcmp(key, "type") == 0))
            continue;
        Names keys = {0};
        list_keys(config->arena, schema, &keys);
        list_keys(config->arena, common, &keys);
        const char *misplaced = advice_if_misplaced(config, map, key);
        return error_at(error, map->items[i]->key_position, "unknown option '%s' for %s%s", key,
                        schema->name,
                        misplaced ? misplaced : keys_advise(config->arena, key, keys));
    }
    return true;
}
