#include "cli/arguments.h"

#include "base/suggest.h"
#include "config/keys.h"
#include "program/spec.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const Flag common_flags[] = {
    {.name = "--json", .help = "Print results as JSON, one object a line."},
    {.name = "--help", .help = "Print this."},
    {0},
};

const char *flag_spelling(Arena *arena, const Flag *flag)
{
    if (!flag->value)
        return flag->name;
    return arena_format(arena, flag->value_is_optional ? "%s[=%s]" : "%s %s", flag->name,
                        flag->value);
}

static const FlagUse *find_use(const Arguments *arguments, const char *flag)
{
    VEC_EACH (use, arguments->flags)
        if (strcmp(use->flag->name, flag) == 0)
            return use;
    return NULL;
}

static const Flag *find_flag(const Flag *flags, Suggestion *wanted)
{
    for (const Flag *flag = flags; flag && flag->name; flag++) {
        if (strcmp(flag->name, wanted->word) == 0)
            return flag;
        suggestion_offer(wanted, flag->name);
    }
    return NULL;
}

/* The end of a message about an unknown flag, which may be a config's key: --batch-size 64. */
static const char *advise_override(Arena *arena, const char *flag, const char *value)
{
    char *key = arena_string(arena, flag + strspn(flag, "-"));
    for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    const char *home = strchr(key, '.') ? key : keys_find(arena, &spec_schema, key, 1);
    if (!home || !value || *value == '-')
        return "; a config key is set with KEY=VALUE, as in train.epochs=5";
    return arena_format(arena, "; a config key is set with KEY=VALUE: %s=%s", home, value);
}

/* Takes the flag at *words, and the next word too if that is its value. */
static bool take_flag(Arena *arena, const Syntax *syntax, char *const **words, Arguments *arguments,
                      Error *error)
{
    const char *word = **words;
    size_t length = strcspn(word, "=");
    Suggestion wanted = {.word = arena_substring(arena, word, length)};
    const Flag *flag = find_flag(syntax->flags, &wanted);
    if (!flag)
        flag = find_flag(common_flags, &wanted);
    const char *value = word[length] ? word + length + 1 : NULL;
    const char *next = (*words)[1];
    if (!flag)
        return error_set(error, STATUS_INPUT, "unknown option '%s'%s", wanted.word,
                         wanted.best || !syntax->takes_overrides
                             ? suggestion_text(arena, &wanted)
                             : advise_override(arena, wanted.word, value ? value : next));

    bool needs_value = flag->value && !flag->value_is_optional;
    if (!value && needs_value && next && strncmp(next, "--", 2) != 0)
        value = *++*words;
    if (value && !flag->value)
        return error_set(error, STATUS_INPUT, "%s takes no value", flag->name);
    if (value ? !*value && !flag->may_be_empty : needs_value)
        return error_set(error, STATUS_INPUT, "%s needs a value: %s=%s", flag->name, flag->name,
                         flag->value);
    if (flag->value && !flag->repeats && find_use(arguments, flag->name))
        return error_set(error, STATUS_INPUT, "%s is given twice", flag->name);
    VEC_PUSH(arena, arguments->flags, (FlagUse){flag, value});
    return true;
}

/* Files have '=' in their names too, as a sweep's trials do. */
static bool is_override(const char *word)
{
    return word[strcspn(word, "=/")] == '=' && access(word, F_OK) != 0;
}

/* No flag has the name of a config's key, so `out=runs/a` can only have meant the flag. */
static bool check_overrides(Arena *arena, const Syntax *syntax, Names overrides, Error *error)
{
    VEC_EACH (word, overrides) {
        const char *name = arena_format(arena, "--%.*s", (int)strcspn(*word, "="), *word);
        const Flag *flag = find_flag(syntax->flags, &(Suggestion){.word = name});
        if (flag)
            return error_set(error, STATUS_INPUT, "%s is a flag, not a key of the config: write %s",
                             name + 2, flag_spelling(arena, flag));
    }
    return true;
}

static bool check_operands(const Syntax *syntax, const Arguments *arguments, Error *error)
{
    if (syntax->operand && !arguments->operands.count)
        return error_set(error, STATUS_INPUT, "%s is needed", syntax->operand);
    if (arguments->operands.count <= syntax->most_operands)
        return true;
    const char *extra = arguments->operands.items[syntax->most_operands];
    VEC_EACH (use, arguments->flags)
        if (use->flag->value_is_optional && !use->value)
            return error_set(error, STATUS_INPUT, "unexpected argument '%s'; did you mean %s=%s?",
                             extra, use->flag->name, extra);
    if (syntax->stray)
        return error_set(error, STATUS_INPUT,
                         "unexpected argument '%s'; %s, and an override is KEY=VALUE", extra,
                         syntax->stray);
    return error_set(error, STATUS_INPUT, "unexpected argument '%s'%s", extra,
                     syntax->takes_overrides ? "; an override is KEY=VALUE, with no spaces" : "");
}

bool arguments_parse(Arena *arena, const Syntax *syntax, char *const *words, Arguments *arguments,
                     Error *error)
{
    *arguments = (Arguments){0};
    bool only_operands = false;
    for (; *words; words++) {
        const char *word = *words;
        bool has_room = arguments->operands.count < syntax->most_operands;
        if (!only_operands && strcmp(word, "--") == 0) {
            only_operands = true;
        } else if (!only_operands && word[0] == '-' && word[1]) {
            if (!take_flag(arena, syntax, &words, arguments, error))
                return false;
        } else if (!only_operands && syntax->takes_overrides &&
                   (has_room ? is_override(word) : strchr(word, '=') != NULL)) {
            VEC_PUSH(arena, arguments->overrides, word);
        } else {
            VEC_PUSH(arena, arguments->operands, word);
        }
    }
    return check_overrides(arena, syntax, arguments->overrides, error) &&
           check_operands(syntax, arguments, error);
}

bool arguments_has(const Arguments *arguments, const char *flag)
{
    return find_use(arguments, flag) != NULL;
}

const char *arguments_value(const Arguments *arguments, const char *flag)
{
    const FlagUse *use = find_use(arguments, flag);
    return use ? use->value : NULL;
}

bool arguments_count(const Arguments *arguments, const char *flag, int64_t most, int64_t *count,
                     Error *error)
{
    const char *text = arguments_value(arguments, flag);
    char *end = NULL;
    *count = text ? strtoll(text, &end, 10) : 1;
    return !text || (!*end && *count >= 1 && *count <= most) ||
           error_set(error, STATUS_INPUT, "%s takes a whole number from 1 to %lld, not '%s'", flag,
                     (long long)most, text);
}

Overrides arguments_overrides(const Arguments *arguments)
{
    return (Overrides){arguments->overrides.items, arguments->overrides.count};
}
