/* The sections that compare runs. */
#include "config/resolved.h"
#include "report/chart.h"
#include "report/sections.h"

#include <math.h>
#include <string.h>

/* With more, the keys that differ get a table of their own, a row for each. */
enum { MOST_KEY_COLUMNS = 4 };

typedef struct {
    ConfigChanges keys;    /* each that differs anywhere, with the first run's value as `before` */
    ConfigChanges *of_run; /* for each run, how it differs from the first */
} Differences;

static bool find_differences(Arena *arena, const Records *records, Differences *found, Error *error)
{
    const Record *runs = records->runs.items;
    *found = (Differences){.of_run = ARENA_ARRAY(arena, ConfigChanges, records->runs.count)};
    Table known = {.arena = arena};
    for (int i = 1; i < records->runs.count; i++) {
        if (!config_diff(arena, runs[0].config, runs[i].config, &found->of_run[i], error))
            return error_prefix(error, "cannot compare %s with %s", runs[0].path, runs[i].path);
        VEC_EACH (change, found->of_run[i])
            if (table_intern(&known, change->path, strlen(change->path), i) == i)
                VEC_PUSH(arena, found->keys, *change);
    }
    return true;
}

static bool is_below(const char *path, const char *above)
{
    return strncmp(path, above, strlen(above)) == 0 && path[strlen(above)] == '.';
}

/* One run may differ in a whole list where another differs in one item of it. */
static void put_value(Text *page, const ConfigChange *key, ConfigChanges changes)
{
    const char *value = key->before;
    VEC_EACH (change, changes) {
        if (strcmp(change->path, key->path) == 0) {
            value = change->after;
        } else if (is_below(key->path, change->path) || is_below(change->path, key->path)) {
            text_printf(page, "<td class='left faint'>see %s</td>", html_text(page, change->path));
            return;
        }
    }
    if (value)
        text_printf(page, "<td class='left'><code>%s</code></td>", html_text(page, value));
    else
        text_puts(page, "<td class='left faint'>not set</td>");
}

static void put_name(Text *page, const Records *records, int index)
{
    text_printf(page, "<th class='left'><i class='swatch c%d'></i>%s</th>",
                (int)min64(index, CHART_COLOURS), html_text(page, records->runs.items[index].name));
}

static void put_differences(Text *page, const Records *records, const Differences *differences)
{
    int count = (int)min64(records->runs.count, CHART_COLOURS);
    text_puts(page, "<section><h2>Config differences</h2><div class='card'><table class='keys'>"
                    "<thead><tr><th></th>");
    for (int i = 0; i < count; i++)
        put_name(page, records, i);
    text_puts(page, "</tr></thead>");
    VEC_EACH (key, differences->keys) {
        text_printf(page, "<tr><th class='left'>%s</th>", html_text(page, key->path));
        for (int i = 0; i < count; i++)
            put_value(page, key, differences->of_run[i]);
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div></section>\n");
}

typedef VEC(const Series *) Columns;

static Columns score_columns(Arena *arena, const Records *records)
{
    Columns columns = {0};
    const Record *best = records->runs.items;
    VEC_EACH (series, best->series)
        if (record_is_result(best, series))
            VEC_PUSH(arena, columns, series);
    return columns;
}

static void put_results(Text *page, const Records *records, const Record *run, Columns columns)
{
    Arena *arena = page->arena;
    VEC_EACH (column, columns) {
        const Series *series = record_find(run, *column);
        text_printf(page, "<td%s>%s</td>",
                    records_rank_by(records, *column) ? " class='strong'" : "",
                    html_metric(page, series ? series->last : NAN));
    }
    text_printf(page, "<td>%s</td><td>%s</td><td>%s</td><td class='left faint'>%s</td>",
                format_count(arena, run->parameters), format_count(arena, run->step),
                format_duration(arena, run->seconds), record_outcome(run));
}

bool section_ranking(Text *page, const Records *records, Error *error)
{
    Differences differences;
    if (!find_differences(page->arena, records, &differences, error))
        return false;
    ConfigChanges keys =
        differences.keys.count <= MOST_KEY_COLUMNS ? differences.keys : (ConfigChanges){0};
    Columns columns = score_columns(page->arena, records);

    text_puts(page, "<section><div class='card'><table><thead><tr><th class='left'>run</th>");
    VEC_EACH (key, keys)
        text_printf(page, "<th class='left'>%s</th>", html_text(page, key->path));
    VEC_EACH (column, columns)
        text_printf(page, "<th>%s %s</th>", html_text(page, (*column)->split),
                    html_text(page, (*column)->metric));
    text_puts(page, "<th>parameters</th><th>steps</th><th>time</th><th></th></tr></thead>\n");
    for (int i = 0; i < records->runs.count; i++) {
        text_puts(page, "<tr>");
        put_name(page, records, i);
        VEC_EACH (key, keys)
            put_value(page, key, differences.of_run[i]);
        put_results(page, records, &records->runs.items[i], columns);
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div></section>\n");
    if (keys.count < differences.keys.count)
        put_differences(page, records, &differences);
    return true;
}
