#include "report/chart.h"

#include "report/html.h"
#include "report/scale.h"

#include <math.h>

enum { WIDTH = 480, HEIGHT = 250, LEFT = 58, RIGHT = 16, TOP = 8, BOTTOM = 26 };
enum { PLOT_WIDTH = WIDTH - LEFT - RIGHT, PLOT_HEIGHT = HEIGHT - TOP - BOTTOM };
enum { MOST_DOTS = 30 };

/* Scores that span a greater ratio get a logarithmic axis. */
static const double logarithmic_ratio = 30;

typedef struct {
    Scale time, values;
    bool by_epoch; /* else time is in steps */
} Axes;

static bool epochs_differ(Lines lines)
{
    bool differ = false;
    VEC_EACH (line, lines) {
        if (line->run->steps_per_epoch < 1)
            return false;
        differ |= line->run->steps_per_epoch != lines.items->run->steps_per_epoch;
    }
    return differ;
}

static double time_of(Axes axes, const Line *line, const Point *point)
{
    return axes.by_epoch ? point->step / (double)line->run->steps_per_epoch : point->step;
}

static double peak_of(const Line *line)
{
    double peak = 0;
    VEC_EACH (point, line->series->points)
        peak = fmax(peak, fabs(point->value));
    return peak;
}

/* A run that only learns slowly stays near where it began, and within reach of the best. */
static bool has_blown_up(const Line *line, const Line *best)
{
    if (record_has_diverged(line->run) && !record_has_diverged(best->run))
        return true;
    double peak = peak_of(line);
    double usual = peak_of(best);
    return series_is_score(line->series) && usual > 0 && peak > 10 * usual &&
           (peak > 100 * usual || peak > 2 * fabs(line->series->points.items->value));
}

/* The evaluation after the first step is of a model that has learned nothing yet, and would flatten
 * the rest of the curve. So it is drawn, but may be out of view. So may a run that has blown up. */
static Axes fit_axes(Lines lines, LinesOf kind)
{
    Axes axes = {.by_epoch = epochs_differ(lines)};
    double low = INFINITY;
    double high = -INFINITY;
    VEC_EACH (line, lines) {
        const Series *series = line->series;
        bool is_left_out = kind == LINES_OF_RUNS && has_blown_up(line, lines.items);
        VEC_EACH (point, series->points) {
            axes.time.high = fmax(axes.time.high, time_of(axes, line, point));
            if (is_left_out || (series->is_evaluation && point->step == 1 &&
                                series->points.count > 2 && point == series->points.items))
                continue;
            low = fmin(low, point->value);
            high = fmax(high, point->value);
        }
    }
    bool is_logarithmic =
        series_is_score(lines.items->series) && low > 0 && high > logarithmic_ratio * low;
    if (is_logarithmic) {
        low = log10(low);
        high = log10(high);
    }
    axes.time.high = axes.time.high > 0 ? axes.time.high : 1;
    axes.values = scale_around(low, high);
    axes.values.is_logarithmic = is_logarithmic;
    return axes;
}

static void put_axes(Text *page, Axes axes)
{
    Scale time = axes.time;
    double ticks[SCALE_MOST_TICKS];
    scale_put_rules(page, axes.values, (Frame){LEFT, TOP, PLOT_WIDTH, PLOT_HEIGHT});
    text_printf(page, "<path class='axis' d='M%d %dh%d'/>", LEFT, TOP + PLOT_HEIGHT, PLOT_WIDTH);
    for (int i = 0, count = scale_ticks(time, !axes.by_epoch, ticks); i < count; i++) {
        double unit = time.high >= 2e6 ? 1e6 : time.high >= 1e4 ? 1e3 : 1;
        const char *suffix = unit == 1e6 ? "M" : unit == 1e3 ? "k" : "";
        text_printf(page, "<text class='x' x='%.1f' y='%d'>%s</text>",
                    LEFT + PLOT_WIDTH * scale_place(time, ticks[i]), HEIGHT - 8,
                    i               ? arena_format(page->arena, "%g%s", ticks[i] / unit, suffix)
                    : axes.by_epoch ? "epoch 0"
                                    : "step 0");
    }
}

static void put_line(Text *page, const Line *line, Axes axes)
{
    const Series *series = line->series;
    const char *name = html_text(page, line->name);
    Text dots = {.arena = page->arena};
    text_printf(page, "<g class='c%d'><title>%s</title><polyline points='", line->colour, name);
    VEC_EACH (point, series->points) {
        double x = PLOT_WIDTH * scale_place(axes.time, time_of(axes, line, point));
        double y = PLOT_HEIGHT * (1 - scale_place(axes.values, point->value));
        text_printf(page, "%.1f,%.1f ", x, y);
        if (series->points.count <= MOST_DOTS)
            text_printf(&dots,
                        "<circle cx='%.1f' cy='%.1f' r='2.5'><title>%s, step %.0f: %s</title>"
                        "</circle>",
                        x, y, name, point->step, html_metric(page, point->value));
    }
    text_printf(page, "'/>%s</g>", text_string(&dots));
}

void chart_put(Text *page, const char *title, Lines lines, LinesOf kind)
{
    int points = 0;
    VEC_EACH (line, lines)
        points += line->series->points.count;
    if (!points)
        return;
    Axes axes = fit_axes(lines, kind);
    text_printf(page, "<figure class='card chart'><figcaption><b>%s</b>", html_text(page, title));
    VEC_EACH (line, lines)
        if (kind == LINES_OF_SPLITS && series_is_score(line->series))
            text_printf(page, "<span><i class='swatch c%d'></i>%s</span>", line->colour,
                        html_text(page, line->name));
    text_printf(page, "</figcaption><svg viewBox='0 0 %d %d' role='img' aria-label='%s'>", WIDTH,
                HEIGHT, html_text(page, title));
    put_axes(page, axes);
    /* An inner svg clips what it holds. The first line is drawn last, and so on top. */
    text_printf(page, "<svg x='%d' y='%d' width='%d' height='%d'>", LEFT, TOP, PLOT_WIDTH + RIGHT,
                PLOT_HEIGHT);
    for (int i = lines.count - 1; i >= 0; i--)
        put_line(page, &lines.items[i], axes);
    text_puts(page, "</svg></svg></figure>\n");
}
