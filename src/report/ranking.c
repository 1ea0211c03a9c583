/* The sections that compare runs. */
#include "report/chart.h"
#include "report/sections.h"

#include <math.h>

/* With more, the keys that differ get a table of their own, a row for each. */
enum { MOST_KEY_COLUMNS = 4 };

static void put_value(Text *page, const Differences *differences, const ConfigChange *key, int run)
{
    const char *instead = NULL;
    const char *value = differences_value(differences, key, run, &instead);
    if (instead)
        text_printf(page, "<td class='left faint'>see %s</td>", html_text(page, instead));
    else if (value)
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
            put_value(page, differences, key, i);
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

void section_ranking(Text *page, const Records *records, const Differences *differences)
{
    ConfigChanges keys =
        differences->keys.count <= MOST_KEY_COLUMNS ? differences->keys : (ConfigChanges){0};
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
            put_value(page, differences, key, i);
        put_results(page, records, &records->runs.items[i], columns);
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div></section>\n");
    if (keys.count < differences->keys.count)
        put_differences(page, records, differences);
}
