/* The sections that plot one value against another: ROC curves, and predicted against actual. */
#include "report/scale.h"
#include "report/sections.h"

#include <math.h>

enum { LEFT = 66, TOP = 8, SIDE = 300, RIGHT = 22, BOTTOM = 42 };

/* A square plot, whose axes have one scale. */
typedef struct {
    Scale scale;
    const char *across, *up; /* what the axes show */
} Square;

static double x_of(Square square, double value)
{
    return LEFT + SIDE * scale_place(square.scale, value);
}

static double y_of(Square square, double value)
{
    return TOP + SIDE * (1 - scale_place(square.scale, value));
}

/* Opens the svg, and draws the grid and the diagonal. */
static void begin_square(Text *page, Square square)
{
    text_printf(page, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s against %s'>",
                LEFT + SIDE + RIGHT, TOP + SIDE + BOTTOM, square.up, square.across);
    double ticks[SCALE_MOST_TICKS];
    for (int i = 0, count = scale_ticks(square.scale, 0, ticks); i < count; i++) {
        double x = x_of(square, ticks[i]);
        double y = y_of(square, ticks[i]);
        const char *text = scale_tick_text(page->arena, square.scale, ticks[i]);
        text_printf(page,
                    "<path class='rule' d='M%d %.1fh%dM%.1f %dv%d'/>"
                    "<text class='y' x='%d' y='%.1f'>%s</text>"
                    "<text class='x' x='%.1f' y='%d'>%s</text>",
                    LEFT, y, SIDE, x, TOP, SIDE, LEFT - 8, y + 4, text, x, TOP + SIDE + 17, text);
    }
    text_printf(page,
                "<path class='axis diagonal' d='M%d %dl%d %d'/>"
                "<text class='x' x='%d' y='%d'>%s</text>"
                "<text class='x' transform='translate(12 %d) rotate(-90)'>%s</text>",
                LEFT, TOP + SIDE, SIDE, -SIDE, LEFT + SIDE / 2, TOP + SIDE + BOTTOM - 5,
                square.across, TOP + SIDE / 2, square.up);
}

static void put_roc_plot(Text *page, const Findings *findings)
{
    Square square = {{.high = 1}, "false positive rate", "true positive rate"};
    text_puts(page, "<figure class='card chart square'>");
    begin_square(page, square);
    for (int i = 0; i < findings->rocs.count; i++) {
        const ClassRoc *roc = &findings->rocs.items[i];
        text_printf(page, "<g class='c%d'><title>%s</title><polyline points='", i,
                    html_text(page, roc->name));
        VEC_EACH (point, roc->curve)
            text_printf(page, "%.1f,%.1f ", x_of(square, point->false_rate),
                        y_of(square, point->true_rate));
        text_puts(page, "'/></g>");
    }
    text_puts(page, "</svg></figure>\n");
}

void section_roc(Text *page, const Findings *findings)
{
    if (!findings->rocs.count)
        return;
    const Field *target = findings->target;
    text_printf(page, "<section><h2>ROC <small>on %s</small></h2><div class='pair'>",
                findings_scope(page, findings));
    put_roc_plot(page, findings);
    text_puts(page, "<div class='card'><table>");
    int64_t all = findings->confusion ? target->classes.count : field_size(target);
    if (all > FINDINGS_CURVES)
        text_printf(page, "<caption>%s, of %s.</caption>",
                    findings->confusion ? "The classes with the least recall" : "The first labels",
                    format_count(page->arena, all));
    text_printf(page,
                "<thead><tr><th class='left'>%s</th><th>area under the curve</th></tr></thead>",
                findings->confusion ? "class, against the rest" : "label");
    for (int i = 0; i < findings->rocs.count; i++)
        text_printf(page,
                    "<tr><th class='left'><i class='swatch c%d'></i>%s</th><td>%s</td></tr>\n", i,
                    html_text(page, findings->rocs.items[i].name),
                    html_metric(page, findings->rocs.items[i].area));
    text_puts(page, "</table></div></div></section>\n");
}

static Scale fit_scale(const Scatter *scatter)
{
    double low = INFINITY;
    double high = -INFINITY;
    VEC_EACH (pair, scatter->pairs) {
        low = fmin(low, fmin(pair->actual, pair->predicted));
        high = fmax(high, fmax(pair->actual, pair->predicted));
    }
    return scale_around(low, high);
}

static void put_scatter(Text *page, const Scatter *scatter)
{
    Square square = {fit_scale(scatter), "actual", "predicted"};
    text_printf(page, "<figure class='card chart square'><figcaption><b>%s</b></figcaption>",
                html_text(page, scatter->name));
    begin_square(page, square);
    text_printf(page, "<g class='c0 dots' style='--share:%.2f'>",
                fmin(0.7, 9 / sqrt(scatter->pairs.count)));
    VEC_EACH (pair, scatter->pairs)
        text_printf(page, "<circle cx='%.1f' cy='%.1f' r='2.2'/>", x_of(square, pair->actual),
                    y_of(square, pair->predicted));
    text_puts(page, "</g></svg></figure>\n");
}

void section_scatters(Text *page, const Findings *findings)
{
    if (!findings->scatters.count)
        return;
    text_puts(page, "<section><h2>Predicted against actual <small>for ");
    if (findings->dataset->splits[findings->split].count > FINDINGS_POINTS)
        text_printf(page, "%s of ", format_count(page->arena, FINDINGS_POINTS));
    text_printf(page, "%s</small></h2><div class='pair'>", findings_scope(page, findings));
    VEC_EACH (scatter, findings->scatters)
        if (scatter->pairs.count)
            put_scatter(page, scatter);
    text_puts(page, "</div></section>\n");
}
