#include "data/series/forecasts.h"

#include "data/series/calendar.h"
#include "data/tables/moment.h"

#include <math.h>
#include <string.h>

/* NULL if there are no columns. */
static const char *heading(Arena *arena, const Sheet *sheet, Columns columns, const char *otherwise)
{
    Text text = {.arena = arena};
    for (int i = 0; sheet->names && i < columns.count; i++)
        if (*sheet->csv.header[columns.items[i]])
            text_printf(&text, "%s%s", text.length ? " " : "", sheet->names[columns.items[i]]);
    return !columns.count ? NULL : text.length ? text_string(&text) : otherwise;
}

/* So many steps after a row's time, and in its zone if it names one. Local midnights were read as
 * plain days, and so have no zone to be put back. */
static const char *time_after(const DataContext *cx, const SeriesTable *table, const Timing *timing,
                              int64_t row, int steps)
{
    const Keys *keys = &table->keys;
    const char *cell = keys_cells(cx->scratch, table->source->sheet, keys->time_columns, row);
    double time = keys->times[row];
    Moment moment;
    bool has_zone = keys->are_dates && moment_parse(cell, &moment) && moment.offset != 0 &&
                    (moment.seconds != 0 || fmod(time, SECONDS_PER_DAY) != 0);
    double offset = has_zone ? moment.offset : 0;
    const char *later =
        calendar_later_text(cx->arena, timing, keys->are_dates, time + offset, steps);
    if (!has_zone || !strchr(later, ':'))
        return later;
    int minutes = (int)(fabs(offset) / 60);
    return arena_format(cx->arena, "%s%c%02d:%02d", later, offset < 0 ? '-' : '+', minutes / 60,
                        minutes % 60);
}

static void date_forecasts(const DataContext *cx, const SeriesTable *table, const Timing *timing,
                           Samples *samples)
{
    Forecasts *forecasts = &samples->forecasts;
    int horizon = cx->spec->series->horizon;
    const char **times =
        ARENA_ARRAY(cx->arena, const char *, (size_t)(forecasts->beyond * horizon));
    const int64_t *rows = samples->positions + samples->split.count - forecasts->beyond;
    for (int64_t i = 0; i < forecasts->beyond * horizon; i++)
        times[i] = time_after(cx, table, timing, rows[i / horizon], (int)(i % horizon) + 1);
    forecasts->times = times;
}

/* A window goes by its last row. */
void forecasts_name(const DataContext *cx, const SeriesTable *table, const Timing *timing,
                    const Stretch *stretch, Samples *samples)
{
    const Keys *keys = &table->keys;
    const Sheet *sheet = table->source->sheet;
    size_t count = (size_t)stretch->starts.count;
    int64_t *rows = ARENA_ARRAY(cx->arena, int64_t, count);
    const char **times = ARENA_ARRAY(cx->arena, const char *, count);
    const char **groups = ARENA_ARRAY(cx->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        int64_t last = stretch->starts.items[i] + cx->spec->series->lookback - 1;
        rows[i] = stretch->timeline.steps[last].row;
        times[i] = keys_cells(cx->arena, sheet, keys->time_columns, rows[i]);
        groups[i] = keys_cells(cx->arena, sheet, keys->group_columns, rows[i]);
    }
    samples->positions = rows;
    samples->id_name = heading(cx->arena, sheet, keys->time_columns, "time");
    samples->ids = samples->id_name ? times : NULL;
    samples->forecasts.series_name = heading(cx->arena, sheet, keys->group_columns, "series");
    samples->forecasts.series = samples->forecasts.series_name ? groups : NULL;
    if (keys->times && timing->step != 0)
        date_forecasts(cx, table, timing, samples);
    for (size_t i = 0; i < count; i++)
        rows[i] = csv_place(&sheet->csv, rows[i]);
}
