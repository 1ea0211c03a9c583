#include "base/humanize.h"

#include "base/numbers.h"
#include "base/text.h"

#include <math.h>

const char *format_count(Arena *arena, int64_t count)
{
    if (count < 1000)
        return arena_format(arena, "%d", (int)count);
    return arena_format(arena, "%s,%03d", format_count(arena, count / 1000), (int)(count % 1000));
}

const char *format_rough(Arena *arena, double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    int prefix = 0;
    for (; number >= 999.5 && prefix < COUNT_OF(prefixes) - 1; prefix++)
        number /= 1000;
    return arena_format(arena, "%.3g%s", number, prefixes[prefix]);
}

const char *format_duration(Arena *arena, double seconds)
{
    if (seconds < 1e-3)
        return arena_format(arena, "%.1f us", seconds * 1e6);
    if (seconds < 0.1)
        return arena_format(arena, "%.2f ms", seconds * 1e3);
    if (seconds < 60)
        return arena_format(arena, "%.*f s", seconds < 10 ? 2 : 1, seconds);
    double large = floor(seconds / (seconds < 3600 ? 60 : 3600));
    if (seconds < 3600)
        return arena_format(arena, "%.0fm %02.0fs", large, floor(fmod(seconds, 60)));
    return arena_format(arena, "%.0fh %02.0fm", large, floor(fmod(seconds / 60, 60)));
}

const char *format_metric(Arena *arena, double value)
{
    if (isnan(value))
        return "nan";
    bool is_ordinary = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e5);
    return arena_format(arena, is_ordinary ? "%.4f" : "%.3e", value);
}

const char *format_names(Arena *arena, Names names)
{
    enum { NAMES_SHOWN = 4 };
    Text text = {.arena = arena};
    for (int i = 0; i < names.count && i < NAMES_SHOWN; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names.items[i]);
    if (names.count > NAMES_SHOWN)
        text_printf(&text, " and %d more", names.count - NAMES_SHOWN);
    return text_string(&text);
}
