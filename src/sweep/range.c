#include "sweep/range.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 4 };

static bool parse_end(const char *text, const char *stop, double *number)
{
    Arena arena = {0};
    const char *end = arena_substring(&arena, text, (size_t)(stop - text));
    char *rest = NULL;
    *number = strtod(end, &rest);
    bool ok = rest != end && !rest[strspn(rest, " ")] && fabs(*number) <= 1e30;
    arena_free(&arena);
    return ok;
}

bool range_parse(const char *key, const char *value, Range *range, Error *error)
{
    *range = (Range){0};
    size_t name = strspn(value, "abcdefghijklmnopqrstuvwxyz_");
    const char *dots = strstr(value, "..");
    /* No expression has two dots, or calls uniform, or gives log two arguments. */
    bool is_misspelt = strncmp(value, "uniform(", strlen("uniform(")) == 0 ||
                       (strncmp(value, "log(", strlen("log(")) == 0 && strchr(value, ',') &&
                        !strchr(value + name + 1, '('));
    if (value[name] != '(' || !(dots || is_misspelt) || strchr(value, '['))
        return true;
    range->kind = strncmp(value, "log(", name + 1) == 0       ? RANGE_LOG
                  : strncmp(value, "uniform(", name + 1) == 0 ? RANGE_UNIFORM
                                                              : RANGE_NONE;
    const char *last = value + strlen(value) - 1;
    if (!range->kind || *last != ')' || !dots || dots[2] == '.' ||
        !parse_end(value + name + 1, dots, &range->low) || !parse_end(dots + 2, last, &range->high))
        return error_set(error, STATUS_INPUT,
                         "%s=%s is not a range; write log(LOW..HIGH) or uniform(LOW..HIGH), with "
                         "two numbers",
                         key, value);
    if (range->low >= range->high)
        return error_set(error, STATUS_INPUT,
                         "%s=%s is empty; a range goes from a lower number to a higher one", key,
                         value);
    return range->kind != RANGE_LOG || range->low > 0 ||
           error_set(error, STATUS_INPUT,
                     "%s=%s has no logarithm at its low end; start above 0, or use uniform(...)",
                     key, value);
}

static double between(RangeKind kind, double low, double high, double share)
{
    return kind == RANGE_LOG ? low * pow(high / low, share) : low + (high - low) * share;
}

/* A value is never rounded onto an end, which the key may not allow. A narrow range, such as one
 * from 0.999 to 0.9999, gets the digits that tell its values apart. */
const char *range_value(Arena *arena, Range range, double share)
{
    if (range.is_whole)
        return arena_format(
            arena, "%.0f",
            fmin(floor(between(range.kind, range.low, range.high + 1, share)), range.high));
    double value = between(range.kind, range.low, range.high, share);
    double narrowness = fmax(fabs(range.low), fabs(range.high)) / (range.high - range.low);
    for (int digits = DIGITS + (int)fmax(floor(log10(narrowness)), 0);; digits++) {
        const char *text = arena_format(arena, "%.*g", digits, value);
        double rounded = strtod(text, NULL);
        if ((rounded > range.low && rounded < range.high) || digits >= 17)
            return text;
    }
}
