#include "config/values.h"

#include "base/suggest.h"
#include "base/text.h"
#include "config/notes.h"
#include "config/slips.h"
#include "config/vars.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool value_mismatch(Config *config, const Option *option, const Tree *tree, const char *wanted,
                    Error *error)
{
    const char *hint = tree->text ? slip_in_scalar(tree->text) : "";
    if (!*hint && tree->text && option->choices) {
        Suggestion suggestion = {.word = tree->text};
        for (int i = 0; option->choices[i]; i++)
            suggestion_offer(&suggestion, option->choices[i]);
        hint = suggestion_text(config->arena, &suggestion);
    }
    return error_at(error, tree->position, "'%s' must be %s, not %s%s", option->name, wanted,
                    tree_describe(config->arena, tree), hint);
}

bool value_check_length(const Option *option, const Tree *tree, int count, Error *error)
{
    if (option->length && count != option->length)
        return error_at(error, tree->position, "'%s' must be a list of %d, not of %d", option->name,
                        option->length, count);
    return true;
}

const char *words_describe(Arena *arena, const char *const *words)
{
    Text text = {.arena = arena};
    for (int i = 0; words[i]; i++) {
        if (i)
            text_puts(&text, words[i + 1] ? ", " : " or ");
        text_puts(&text, words[i]);
    }
    return text_string(&text);
}

/* -1 if the tree is none of the words. */
static int find_word(const char *const *words, const Tree *tree)
{
    for (int i = 0; tree->text && words && words[i]; i++)
        if (words_alike(words[i], tree->text))
            return i;
    return -1;
}

bool value_is_bool(const Tree *tree, bool *value)
{
    int index = find_word(CHOICES("false", "true", "no", "yes", "off", "on", "0", "1"), tree);
    *value = index % 2 == 1;
    return index >= 0 && tree->text[0] != '-';
}

bool value_read_bool(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error)
{
    if (!value_is_bool(tree, out))
        return value_mismatch(config, option, tree, "true or false", error);
    note_spelling(config, tree, *(bool *)out ? "true" : "false");
    return true;
}

bool value_read_string(Config *config, const Option *option, const Tree *tree, void *out,
                       Error *error)
{
    *(const char **)out = tree->text;
    return tree->text || value_mismatch(config, option, tree, "text", error);
}

bool value_read_path(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error)
{
    if (!tree->text || !*tree->text)
        return value_mismatch(config, option, tree, "a path", error);
    *(const char **)out = config_path(config, tree, NULL);
    return true;
}

bool value_read_choice(Config *config, const Option *option, const Tree *tree, void *out,
                       Error *error)
{
    int index = find_word(option->choices, tree);
    if (index < 0)
        return value_mismatch(config, option, tree, words_describe(config->arena, option->choices),
                              error);
    note_spelling(config, tree, option->choices[index]);
    memcpy(out, &index, sizeof index);
    return true;
}

Range option_range(const Option *option)
{
    const char *text = option->range ? option->range : "(-inf, inf)";
    char *end = NULL;
    Range range = {.low = strtod(text + 1, &end), .low_open = *text == '('};
    if (*end == ',')
        range.high = strtod(end + 1, &end);
    if (!strspn(text, "[(") || !strspn(end, "])") || range.low > range.high)
        BUG("the range '%s' of '%s' is malformed", text, option->name);
    range.high_open = *end == ')';
    return range;
}

const char *range_describe(Arena *arena, Range range)
{
    Text text = {.arena = arena};
    if (isfinite(range.low))
        text_printf(&text, "%s %.15g", range.low_open ? "above" : "at least", range.low);
    if (isfinite(range.high))
        text_printf(&text, "%s%s %.15g", text.length ? " and " : "",
                    range.high_open ? "below" : "at most", range.high);
    return text_string(&text);
}

bool value_check_range(Config *config, const Option *option, Position position, double value,
                       Error *error)
{
    Range range = option_range(option);
    if ((range.low_open ? value > range.low : value >= range.low) &&
        (range.high_open ? value < range.high : value <= range.high))
        return true;
    return error_at(error, position, "'%s' must be %s, not %.15g", option->name,
                    range_describe(config->arena, range), value);
}

typedef struct {
    const char *const *spellings;
    IntervalUnit unit;
    double scale;
} UnitName;

static const UnitName units[] = {
    {CHOICES("steps", "step"), INTERVAL_STEPS, 1},
    {CHOICES("epochs", "epoch"), INTERVAL_EPOCHS, 1},
    {CHOICES("ms"), INTERVAL_SECONDS, 1e-3},
    {CHOICES("s", "sec", "secs", "second", "seconds"), INTERVAL_SECONDS, 1},
    {CHOICES("m", "min", "mins", "minute", "minutes"), INTERVAL_SECONDS, 60},
    {CHOICES("h", "hour", "hours"), INTERVAL_SECONDS, 60 * 60},
    {CHOICES("d", "day", "days"), INTERVAL_SECONDS, 24 * 60 * 60},
};

/* The length of a text without the letters that it ends with. */
static size_t amount_length(const char *text)
{
    size_t length = strlen(text);
    while (length && isalpha((unsigned char)text[length - 1]))
        length--;
    return length;
}

static bool read_amount(Config *config, const Tree *tree, size_t length, double *amount,
                        Error *error)
{
    Tree before_unit = *tree;
    before_unit.text = arena_substring(config->arena, tree->text, length);
    const Expr *expr = NULL;
    return expr_parse(config->arena, &before_unit, &expr, error) &&
           config_number(config, expr, amount, error);
}

/* The unit that a text ends with, or NULL; and the length of what comes before it. */
static const UnitName *split_unit(const char *text, size_t *length)
{
    *length = amount_length(text);
    for (int i = 0; *length && i < COUNT_OF(units); i++)
        if (find_word(units[i].spellings, &(Tree){.text = text + *length}) >= 0)
            return &units[i];
    return NULL;
}

static const char *interval_wanted(const Option *option)
{
    if (option->only_seconds)
        return "a time, such as 30s, 5m or 2h";
    return option->no_seconds ? "a number of steps or epochs, such as '500 steps' or '1 epoch'"
                              : "an interval, such as 10s, 5m, '500 steps' or '1 epoch'";
}

bool value_read_interval(Config *config, const Option *option, const Tree *tree, void *out,
                         Error *error)
{
    size_t length = 0;
    const UnitName *unit = tree->text ? split_unit(tree->text, &length) : NULL;
    if (!unit || (unit->unit == INTERVAL_SECONDS ? option->no_seconds : option->only_seconds))
        return value_mismatch(config, option, tree, interval_wanted(option), error);
    double amount = 0;
    if (!read_amount(config, tree, length, &amount, error))
        return false;
    if (amount < 0 || amount > 1e15)
        return value_mismatch(config, option, tree, "between 0 and 1e15", error);
    bool whole = unit->unit == INTERVAL_STEPS;
    if (whole && !number_is_whole(amount))
        return value_mismatch(config, option, tree,
                              arena_format(config->arena, "whole %s", unit->spellings[0]), error);
    amount = whole ? round(amount) : amount * unit->scale;
    *(Interval *)out = (Interval){unit->unit, amount};
    return value_check_range(config, option, tree->position, amount, error);
}

bool value_read_size(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error)
{
    static const char *const names[] = {"B",  "KiB", "MiB", "GiB", "TiB",
                                        "kB", "MB",  "GB",  "TB",  NULL};
    static const double scales[] = {1, 0x1p10, 0x1p20, 0x1p30, 0x1p40, 1e3, 1e6, 1e9, 1e12};
    size_t length = tree->text ? amount_length(tree->text) : 0;
    int unit = length ? find_word(names, &(Tree){.text = tree->text + length}) : -1;
    if (unit < 0)
        return value_mismatch(config, option, tree, "a size, such as 512MiB or 2GB", error);
    double amount = 0;
    if (!read_amount(config, tree, length, &amount, error))
        return false;
    double bytes = amount * scales[unit];
    if (bytes < 1 || bytes > 0x1p50)
        return value_mismatch(config, option, tree, "between 1B and 1024TiB", error);
    *(int64_t *)out = (int64_t)bytes;
    return true;
}

bool option_is_wide(const Option *option)
{
    return option->type == OPTION_INT && option->size == sizeof(int64_t);
}

static const char *numbers_wanted(Arena *arena, const Option *option)
{
    static const char *const kinds[] = {
        [OPTION_INT] = "a whole number",
        [OPTION_NUMBER] = "a number",
        [OPTION_PAIR] = "one or two whole numbers",
        [OPTION_INTS] = "a list of whole numbers",
        [OPTION_NUMBERS] = "a list of numbers",
    };
    if (!option->choices)
        return kinds[option->type];
    return arena_format(arena, "%s, %s%s", kinds[option->type], option->choices[1] ? "" : "or ",
                        words_describe(arena, option->choices));
}

static bool is_list(const Option *option)
{
    return option->type == OPTION_INTS || option->type == OPTION_NUMBERS;
}

static bool evaluate_numbers(Config *config, const Option *option, const Tree *tree,
                             Constant *numbers, Error *error)
{
    const char *wanted = numbers_wanted(config->arena, option);
    if (!tree->text && (tree->kind != TREE_LIST || !tree->count))
        return value_mismatch(config, option, tree, wanted, error);
    if (tree->text && tree->text[0] == '(' && strchr(tree->text, ',') &&
        !strchr(tree->text + 1, '('))
        return error_at(error, tree->position,
                        "a list is written in square brackets, as in [3, 3]");
    const Expr *expr = NULL;
    if (!expr_parse(config->arena, tree, &expr, error))
        return false;
    if (option->choices && expr->kind == EXPR_NAME && !config_has_var(config, expr->name))
        return value_mismatch(config, option, tree, wanted, error);
    /* Whoever writes `rotary: true` or `ema: yes` needs to hear what the number is for. */
    if (expr->kind == EXPR_NAME && option->help && value_is_bool(tree, &(bool){0}) &&
        !config_has_var(config, expr->name))
        return error_at(error, tree->position, "'%s' must be %s, not '%s'\n  %s", option->name,
                        wanted, tree->text, option->help);
    if (!config_constant(config, expr, numbers, error))
        return false;
    if (numbers->rank > (is_list(option) || option->type == OPTION_PAIR) ||
        (option->type == OPTION_PAIR && numbers->columns > 2))
        return value_mismatch(config, option, tree, wanted, error);
    return true;
}

static bool check_number(Config *config, const Option *option, Position position, double number,
                         Error *error)
{
    if (option->type == OPTION_NUMBER || option->type == OPTION_NUMBERS)
        return value_check_range(config, option, position, number, error);
    double limit = option->type == OPTION_INTS || option_is_wide(option) ? 0x1p53 : INT_MAX;
    if (fabs(number) <= limit && !number_is_whole(number))
        return error_at(error, position, "'%s' must be a whole number, not %.15g", option->name,
                        number);
    if (!value_check_range(config, option, position, round(number), error))
        return false;
    if (fabs(number) > limit)
        return error_at(error, position, "'%s' is past the limit of %.0f", option->name, limit);
    return true;
}

static void store_integers(const Option *option, int64_t first, int64_t second, void *out)
{
    if (option->type == OPTION_PAIR)
        memcpy(out, (int[]){(int)first, (int)second}, 2 * sizeof(int));
    else if (option_is_wide(option))
        *(int64_t *)out = first;
    else
        *(int *)out = (int)first;
}

static void store_numbers(Arena *arena, const Option *option, Constant numbers, void *out)
{
    if (option->type == OPTION_NUMBERS) {
        *(NumberList *)out = (NumberList){numbers.values, numbers.columns};
    } else if (option->type == OPTION_INTS) {
        int64_t *items = ARENA_ARRAY(arena, int64_t, (size_t)numbers.columns);
        for (int i = 0; i < numbers.columns; i++)
            items[i] = llround(numbers.values[i]);
        *(IntList *)out = (IntList){items, numbers.columns};
    } else if (option->type == OPTION_NUMBER) {
        *(double *)out = numbers.values[0];
    } else {
        store_integers(option, llround(numbers.values[0]),
                       llround(numbers.values[numbers.columns - 1]), out);
    }
}

/* A seed may have more digits than arithmetic in doubles would keep. */
static bool is_wide_integer(const Option *option, const Tree *tree, int64_t *value)
{
    if (!option_is_wide(option) || !tree->text)
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoll(tree->text, &end, 10);
    return end > tree->text && !*end && !errno;
}

bool value_read_numbers(Config *config, const Option *option, const Tree *tree, void *out,
                        Error *error)
{
    int word = find_word(option->choices, tree);
    if (word >= 0) {
        note_spelling(config, tree, option->choices[word]);
        store_integers(option, OPTION_WORD(word), OPTION_WORD(word), out);
        return true;
    }
    int64_t wide = 0;
    if (is_wide_integer(option, tree, &wide)) {
        store_integers(option, wide, wide, out);
        return value_check_range(config, option, tree->position, (double)wide, error);
    }
    Constant numbers = {.rank = 1, .values = ARENA_NEW(config->arena, double)};
    bool empty = is_list(option) && tree->kind == TREE_LIST && !tree->count;
    if ((!empty && !evaluate_numbers(config, option, tree, &numbers, error)) ||
        !value_check_length(option, tree, numbers.columns, error))
        return false;
    for (int i = 0; i < numbers.columns; i++) {
        Position position = tree->kind == TREE_LIST ? tree->items[i]->position : tree->position;
        if (!check_number(config, option, position, numbers.values[i], error))
            return false;
    }
    store_numbers(config->arena, option, numbers, out);
    return true;
}
