#include "report/scale.h"

#include <float.h>
#include <math.h>

Scale scale_around(double low, double high)
{
    double margin = high > low ? 0.06 * (high - low) : fmax(0.1 * fabs(high), 1e-6);
    return (Scale){.low = low - margin, .high = high + margin};
}

double scale_place(Scale scale, double value)
{
    double along = scale.is_logarithmic ? log10(fmax(value, DBL_MIN)) : value;
    return fmin(fmax((along - scale.low) / (scale.high - scale.low), -100), 100);
}

int scale_ticks(Scale scale, double least_gap, double ticks[SCALE_MOST_TICKS])
{
    double rough = (scale.high - scale.low) / 4;
    double unit = pow(10, floor(log10(rough)));
    double gap = unit * (rough > 7 * unit ? 10 : rough > 3 * unit ? 5 : rough > 1.4 * unit ? 2 : 1);
    gap = fmax(gap, least_gap);
    int count = 0;
    for (; count < SCALE_MOST_TICKS; count++) {
        double along = (ceil(scale.low / gap) + count) * gap;
        if (along > scale.high)
            break;
        /* Half-way between powers of ten, 3 is near enough. */
        ticks[count] =
            !scale.is_logarithmic ? along : pow(10, floor(along)) * (along > floor(along) ? 3 : 1);
    }
    return count;
}

const char *scale_tick_text(Arena *arena, Scale scale, double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G"};
    if (scale.is_logarithmic)
        return arena_format(arena, "%g", value);
    int suffix = 0;
    while (suffix < 3 && (scale.high - scale.low) / 10 >= pow(1e3, suffix + 1))
        suffix++;
    return value == 0 ? "0"
                      : arena_format(arena, "%.8g%s", value / pow(1e3, suffix), suffixes[suffix]);
}

void scale_put_rules(Text *page, Scale scale, Frame frame)
{
    double ticks[SCALE_MOST_TICKS];
    for (int i = 0, count = scale_ticks(scale, 0, ticks); i < count; i++) {
        double y = frame.top + frame.height * (1 - scale_place(scale, ticks[i]));
        text_printf(page,
                    "<path class='rule' d='M%d %.1fh%d'/><text class='y' x='%d' y='%.1f'>%s</text>",
                    frame.left, y, frame.width, frame.left - 8, y + 4,
                    scale_tick_text(page->arena, scale, ticks[i]));
    }
}
