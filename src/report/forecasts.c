/* The section that plots forecasts against what came to pass. */
#include "report/scale.h"
#include "report/sections.h"

#include <math.h>

enum { LEFT = 66, TOP = 8, WIDTH = 440, HEIGHT = 170, RIGHT = 22, BOTTOM = 26 };

static Scale fit_scale(const Forecast *forecast)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < forecast->past + forecast->horizon; i++) {
        double predicted = forecast->predicted[i < forecast->past ? 0 : i - forecast->past];
        predicted = isfinite(predicted) ? predicted : NAN;
        low = fmin(low, fmin(forecast->actual[i], predicted));
        high = fmax(high, fmax(forecast->actual[i], predicted));
    }
    return scale_around(low, high);
}

/* `step` counts from the first that is shown. */
static double x_of(const Forecast *forecast, int step)
{
    return LEFT + WIDTH * (double)step / (forecast->past + forecast->horizon - 1);
}

static double y_of(Scale scale, double value)
{
    return TOP + HEIGHT * (1 - scale_place(scale, value));
}

static void put_points(Text *page, const Forecast *forecast, Scale scale, const double *values,
                       int first, int count)
{
    for (int i = 0; i < count; i++)
        if (isfinite(values[i]))
            text_printf(page, "%.1f,%.1f ", x_of(forecast, first + i), y_of(scale, values[i]));
}

static void put_axes(Text *page, const Forecast *forecast, Scale scale)
{
    scale_put_rules(page, scale, (Frame){LEFT, TOP, WIDTH, HEIGHT});
    int now = forecast->past - 1;
    text_printf(page, "<path class='axis diagonal' d='M%.1f %dv%d'/>", x_of(forecast, now), TOP,
                HEIGHT);
    int marks[] = {-now, 0, forecast->horizon};
    for (int i = !now; i < 3; i++)
        text_printf(page, "<text class='x' x='%.1f' y='%d'>%d</text>",
                    x_of(forecast, now + marks[i]), TOP + HEIGHT + 17, marks[i]);
}

/* The forecast's line starts from the last value that the model saw. */
static void put_forecast(Text *page, const Forecast *forecast)
{
    Scale scale = fit_scale(forecast);
    text_printf(page,
                "<figure class='card chart'><figcaption><b>%s, window %s</b>"
                "<span><i class='swatch c0'></i>actual</span>"
                "<span><i class='swatch c1'></i>forecast</span></figcaption>"
                "<svg viewBox='0 0 %d %d' role='img' aria-label='forecast and actual, by step'>",
                html_text(page, forecast->name), format_count(page->arena, forecast->sample),
                LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM);
    put_axes(page, forecast, scale);
    text_puts(page, "<g class='c0'><polyline points='");
    put_points(page, forecast, scale, forecast->actual, 0, forecast->past + forecast->horizon);
    text_puts(page, "'/></g><g class='c1'><polyline points='");
    put_points(page, forecast, scale, forecast->actual + forecast->past - 1, forecast->past - 1, 1);
    put_points(page, forecast, scale, forecast->predicted, forecast->past, forecast->horizon);
    text_puts(page, "'/></g></svg></figure>\n");
}

void section_forecasts(Text *page, const Findings *findings)
{
    if (!findings->forecasts.count)
        return;
    text_printf(page, "<section><h2>Forecasts <small>for %d of %s</small></h2><div class='charts'>",
                findings->forecasts.count, findings_scope(page, findings));
    VEC_EACH (forecast, findings->forecasts)
        put_forecast(page, forecast);
    text_puts(page, "</div></section>\n");
}
