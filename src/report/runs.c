/* The sections that come from run directories alone. */
#include "base/utf8.h"
#include "report/chart.h"
#include "report/sections.h"
#include "train/run_dir.h"

#include <string.h>

enum { MOST_LINES_OF_A_SETTING = 5 };

static void put_figure(Text *page, const char *class, const char *name, const char *value)
{
    text_printf(page, "<div class='card %s'><dt>%s</dt><dd>%s</dd></div>", class,
                html_text(page, name), value);
}

void section_figures(Text *page, const Records *records)
{
    Arena *arena = page->arena;
    const Record *run = records->runs.items;
    text_puts(page, "<dl class='figures'>");
    VEC_EACH (series, run->series) {
        if (record_is_result(run, series))
            put_figure(page, records_rank_by(records, series) ? "lead" : "",
                       arena_format(arena, "%s %s", series->split, series->metric),
                       html_metric(page, series->last));
    }
    put_figure(page, "", "parameters", format_count(arena, run->parameters));
    put_figure(page, "", "training time", format_duration(arena, run->seconds));
    if (run->samples_per_second > 0)
        put_figure(page, "", "samples a second", format_rough(arena, run->samples_per_second));
    text_puts(page, "</dl>\n");
}

/* Scores that were taken once, and a learning rate that never changes, make no curve. */
static bool is_worth_drawing(Lines lines)
{
    VEC_EACH (line, lines) {
        const Point *first = line->series->points.items;
        VEC_EACH (point, line->series->points)
            if (point != first && (series_is_score(line->series) || point->value != first->value))
                return true;
    }
    return false;
}

static const char *metric_title(const Series *series)
{
    return series_is_score(series) ? series->metric : "learning rate";
}

/* A chart for each metric, with a line for each split. */
static void put_charts_of_run(Text *page, const Record *run)
{
    Table drawn = {.arena = page->arena};
    for (int i = 0; i < run->series.count; i++) {
        const Series *first = &run->series.items[i];
        if (table_intern(&drawn, first->metric, strlen(first->metric), i) != i)
            continue;
        Lines lines = {0};
        VEC_EACH (series, run->series) {
            int colour = !series->is_evaluation ? 1 : strcmp(series->split, "val") ? 0 : 2;
            if (strcmp(series->metric, first->metric) == 0)
                VEC_PUSH(page->arena, lines, (Line){series_source(series), colour, series, run});
        }
        if (is_worth_drawing(lines))
            chart_put(page, metric_title(first), lines, LINES_OF_SPLITS);
    }
}

static Lines lines_like(Arena *arena, const Setting *settings, int count, const Series *like)
{
    Lines lines = {0};
    for (int colour = 0; colour < count; colour++) {
        const Record *runs = settings[colour].runs;
        for (int i = 0; i < min64(settings[colour].count, MOST_LINES_OF_A_SETTING); i++) {
            const Series *series = record_find(&runs[i], like);
            if (series && series->points.count)
                VEC_PUSH(arena, lines, (Line){runs[i].name, colour, series, &runs[i]});
        }
    }
    return lines;
}

/* A chart for each metric and split, with a colour for each setting. */
static void put_charts_of_settings(Text *page, const Setting *settings, int count)
{
    Table drawn = {.arena = page->arena};
    for (int i = 0; i < count; i++) {
        VEC_EACH (like, settings[i].runs->series) {
            const char *title =
                arena_format(page->arena, "%s (%s)", metric_title(like), series_source(like));
            if (table_intern(&drawn, title, strlen(title), i) != i)
                continue;
            Lines lines = lines_like(page->arena, settings, count, like);
            if (is_worth_drawing(lines))
                chart_put(page, title, lines, LINES_OF_RUNS);
        }
    }
}

void section_curves(Text *page, const Records *records)
{
    const Setting *settings = records->settings.items;
    int count = (int)min64(records->settings.count, CHART_COLOURS);
    Text charts = {.arena = page->arena};
    if (count == 1)
        put_charts_of_run(&charts, settings->runs);
    else
        put_charts_of_settings(&charts, settings, count);
    if (!charts.length)
        return;
    text_puts(page, "<section><h2>Curves");
    if (count < records->settings.count)
        text_printf(page, " <small>of the first %d</small>", count);
    text_puts(page, "</h2><p class='legend'>");
    for (int i = 0; count > 1 && i < count; i++)
        text_printf(page, "<span><i class='swatch c%d'></i>%s</span>", i,
                    html_text(page, settings[i].name));
    text_printf(page, "</p><div class='charts'>%s</div></section>\n", text_string(&charts));
}

static bool put_sample(Text *page, const Record *run, SampleKind kind, Error *error)
{
    Arena *arena = page->arena;
    StepList steps = {0};
    Bytes bytes = {0};
    if (!run_dir_samples(arena, run->path, kind, &steps, error))
        return false;
    if (!steps.count)
        return true;
    if (!file_read(arena, run_dir_sample_path(arena, run->path, kind, steps.items[0]),
                   FILE_NO_LIMIT, &bytes, error))
        return false;
    text_printf(page, "<section><h2>Samples <small>of %s at step %s</small></h2>",
                html_text(page, run->name), format_count(arena, steps.items[0]));
    if (kind == SAMPLE_TEXT) {
        text_printf(
            page, "<pre class='card'>\n%s</pre>",
            html_text(page, utf8_repair_bytes(arena, (const char *)bytes.data, bytes.size)));
    } else {
        text_puts(page, "<div class='card sample'>");
        html_put_png(page, bytes, "a grid of samples");
        text_puts(page, "</div>");
    }
    text_puts(page, "</section>\n");
    return true;
}

bool section_sample(Text *page, const Record *run, Error *error)
{
    return put_sample(page, run, SAMPLE_PICTURE, error) &&
           put_sample(page, run, SAMPLE_TEXT, error);
}

void section_config(Text *page, const Record *run)
{
    const char *after_mark = *run->config == '#' ? strchr(run->config, '\n') : NULL;
    text_printf(page,
                "<section><h2>Config <small>of %s</small></h2><pre class='card'>%s</pre>"
                "</section>\n",
                html_text(page, run->name),
                html_text(page, after_mark ? after_mark + 1 : run->config));
}
