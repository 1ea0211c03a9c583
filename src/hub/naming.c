#include "hub/naming.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define NEXT_NUMBER "*+1"

enum { MAX_JOINED = 64 };

static const Option naming_options[] = {
    OPTION(Naming, strip, STRING, "A prefix to take off the names in the file."),
    OPTION(Naming, rename, TREE,
           "A map from parts of the model's names to what the file has in their place. A list "
           "joins several tensors, and tensors that get the same name split one.",
           .holds = HOLDS_MAP),
    OPTION(Naming, aliases, TREE,
           "A map from last parts of the file's names to what they stand for, as `gamma: weight`.",
           .holds = HOLDS_MAP),
    OPTION(Naming, transpose, PATTERNS, "The model's matrices that the file has transposed."),
    OPTION(Naming, ignore, PATTERNS,
           "The file's tensors that the model does without. With this or `rename`, any other that "
           "is left over is an error."),
    OPTION(Naming, transformers_class, STRING,
           "For `export` to a folder: what transformers calls the model with its new head."),
};

const Schema naming_schema = SCHEMA("weights", Naming, naming_options, .help = "");

static int count_stars(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == '*';
    return count;
}

/* A list's items, or a scalar as the only one. */
static int count_of_targets(const Tree *rule)
{
    return rule->kind == TREE_LIST ? rule->count : 1;
}

static const Tree *target_at(const Tree *rule, int index)
{
    return rule->kind == TREE_LIST ? rule->items[index] : rule;
}

static bool check_rule(const Tree *rule, Error *error)
{
    if (count_stars(rule->key) > 1)
        return error_at(error, rule->key_position, "'%s' may have only one '*'", rule->key);
    if (!*rule->key || count_of_targets(rule) < 1 || count_of_targets(rule) > MAX_JOINED)
        return error_at(error, rule->position, "rename gives a part of a name 1 to %d names",
                        MAX_JOINED);
    for (int i = 0; i < count_of_targets(rule); i++) {
        const Tree *target = target_at(rule, i);
        if (target->kind != TREE_SCALAR)
            return error_at(error, target->position,
                            "'%s' must be renamed to a name, or to a list of names", rule->key);
        if (count_stars(target->text) > count_stars(rule->key))
            return error_at(error, target->position, "'%s' has more '*' than '%s' has",
                            target->text, rule->key);
    }
    return true;
}

bool naming_check(const Naming *naming, Error *error)
{
    const Tree *maps[] = {naming->rename, naming->aliases};
    for (int i = 0; i < COUNT_OF(maps); i++)
        if (maps[i] && maps[i]->kind != TREE_MAP)
            return error_at(error, maps[i]->position, "'%s' must map names to names", maps[i]->key);
    for (int i = 0; naming->aliases && i < naming->aliases->count; i++)
        if (naming->aliases->items[i]->kind != TREE_SCALAR)
            return error_at(error, naming->aliases->items[i]->position, "an alias is one name");
    for (int i = 0; naming->rename && i < naming->rename->count; i++)
        if (!check_rule(naming->rename->items[i], error))
            return false;
    return true;
}

/* A rule's key at the start of some whole parts of a name. */
typedef struct {
    const Tree *rule; /* NULL if none matches there */
    size_t length;
    const char *starred; /* what its '*' stands for */
} Match;

static bool starts_with_parts(const char *name, const char *parts)
{
    size_t length = strlen(parts);
    return strncmp(name, parts, length) == 0 && (!name[length] || name[length] == '.');
}

static Match match_rule(Arena *arena, const Tree *rule, const char *name)
{
    const char *key = rule->key;
    size_t before = strcspn(key, "*");
    if (!key[before])
        return (Match){starts_with_parts(name, key) ? rule : NULL, before, ""};
    if (strncmp(name, key, before) != 0)
        return (Match){0};
    const char *after = key + before + 1;
    for (size_t size = strcspn(name + before, "."); size; size--)
        if (starts_with_parts(name + before + size, after))
            return (Match){rule, before + size + strlen(after),
                           arena_substring(arena, name + before, size)};
    return (Match){0};
}

static Match match_first(Arena *arena, const Tree *rules, const char *name)
{
    Match match = {0};
    for (int i = 0; rules && i < rules->count && !match.rule; i++)
        match = match_rule(arena, rules->items[i], name);
    return match;
}

static void put_target(Text *text, const char *target, const char *starred)
{
    size_t before = strcspn(target, "*");
    text_append(text, target, before);
    if (strncmp(target + before, NEXT_NUMBER, strlen(NEXT_NUMBER)) == 0)
        text_printf(text, "%llu%s", strtoull(starred, NULL, 10) + 1,
                    target + before + strlen(NEXT_NUMBER));
    else if (target[before])
        text_printf(text, "%s%s", starred, target + before + 1);
}

/* The name with each list's item `which`. `count` grows to the longest of those lists. */
static const char *rename_once(Arena *arena, const Tree *rules, const char *name, int which,
                               int *count)
{
    Text text = {.arena = arena};
    while (*name) {
        Match match = match_first(arena, rules, name);
        if (match.rule) {
            int targets = count_of_targets(match.rule);
            *count = (int)max64(*count, targets);
            put_target(&text, target_at(match.rule, which % targets)->text, match.starred);
        } else {
            match.length = strcspn(name, ".");
            text_append(&text, name, match.length);
        }
        name += match.length;
        /* A part that is renamed to nothing takes its dot along. */
        if (*name && text.length && text.bytes[text.length - 1] != '.')
            text_puts(&text, ".");
        name += *name == '.';
    }
    return arena_substring(arena, text_string(&text),
                           text.length - (text.length && text.bytes[text.length - 1] == '.'));
}

Names naming_in_file(Arena *arena, const Naming *naming, const char *name)
{
    Names names = {0};
    for (int count = 1; names.count < count;) {
        const char *renamed = rename_once(arena, naming->rename, name, names.count, &count);
        VEC_PUSH(arena, names, renamed);
    }
    return names;
}

const char *naming_stripped(const Naming *naming, const char *name)
{
    size_t length = naming->strip ? strlen(naming->strip) : 0;
    return length && strncmp(name, naming->strip, length) == 0
               ? name + length + (name[length] == '.')
               : name;
}

const char *naming_key(Arena *arena, const Naming *naming, const char *name)
{
    name = naming_stripped(naming, name);
    const char *dot = strrchr(name, '.');
    const char *last = dot ? dot + 1 : name;
    const Tree *alias = tree_get(naming->aliases, last);
    return alias ? arena_format(arena, "%.*s%s", (int)(last - name), name, alias->text) : name;
}
