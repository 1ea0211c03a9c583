/* The tables that compare settings and runs. */
#include "report/chart.h"
#include "report/sections.h"

#include <math.h>
#include <string.h>

/* With more, the keys that differ get a table of their own, a row for each. */
enum { MOST_KEY_COLUMNS = 6 };

static void put_value(Text *page, const Differences *differences, const ConfigChange *key,
                      int setting)
{
    const char *instead = NULL;
    const char *value = differences_value(differences, key, setting, &instead);
    if (instead)
        text_printf(page, "<td class='left faint'>see %s</td>", html_text(page, instead));
    else if (value)
        text_printf(page, "<td class='left'><code>%s</code></td>", html_text(page, value));
    else
        text_puts(page, "<td class='left faint'>not set</td>");
}

static void put_name(Text *page, int index, const char *name)
{
    text_printf(page, "<th class='left'><i class='swatch c%d'></i>%s</th>",
                (int)min64(index, CHART_COLOURS), html_text(page, name));
}

static void put_differences(Text *page, const Records *records, const Differences *differences)
{
    int count = (int)min64(records->settings.count, CHART_COLOURS);
    text_puts(page, "<section><h2>Config differences</h2><div class='card'><table class='keys'>"
                    "<thead><tr><th></th>");
    for (int i = 0; i < count; i++)
        put_name(page, i, records->settings.items[i].name);
    text_puts(page, "</tr></thead>");
    VEC_EACH (key, differences->keys) {
        text_printf(page, "<tr><th class='left'>%s</th>", html_text(page, key->path));
        for (int i = 0; i < count; i++)
            put_value(page, differences, key, i);
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div></section>\n");
}

typedef struct {
    const Records *records;
    ConfigChanges keys;
    VEC(const Series *) scores; /* the best run's results */
} Columns;

/* It may break after each dot, since a key is often longer than its values. */
static void put_key_heading(Text *page, const char *key)
{
    text_puts(page, "<th class='left'>");
    for (const char *at = html_text(page, key); *at; at++)
        text_printf(page, "%c%s", *at, *at == '.' ? "<wbr>" : "");
    text_puts(page, "</th>");
}

static void put_headings(Text *page, const Columns *columns, const char *first)
{
    text_printf(page, "<div class='card ranking'><table><thead><tr><th class='left'>%s</th>",
                first);
    VEC_EACH (key, columns->keys)
        put_key_heading(page, key->path);
    VEC_EACH (score, columns->scores)
        text_printf(page, "<th>%s %s</th>", html_text(page, (*score)->split),
                    html_text(page, (*score)->metric));
    text_puts(page, "<th></th><th>parameters</th><th>steps</th><th>time</th></tr></thead>\n");
}

static void put_scores(Text *page, const Columns *columns, const Record *runs, int count)
{
    VEC_EACH (score, columns->scores) {
        Spread spread = records_spread(runs, count, *score);
        text_printf(page, "<td%s>%s",
                    records_rank_by(columns->records, *score) ? " class='strong'" : "",
                    html_metric(page, spread_mean(spread)));
        if (!isnan(spread_deviation(spread)))
            text_printf(page, " <small>&plusmn; %.2g</small>", spread_deviation(spread));
        text_puts(page, "</td>");
    }
}

/* "finished", "2 finished, 1 diverged" */
static const char *outcomes_of(Arena *arena, const Record *runs, int count)
{
    Names outcomes = {0};
    Table known = {.arena = arena};
    int *counts = ARENA_ARRAY(arena, int, count);
    for (const Record *run = runs; run < runs + count; run++) {
        const char *outcome = record_outcome(run);
        if (!counts[table_intern(&known, outcome, strlen(outcome), outcomes.count)]++)
            VEC_PUSH(arena, outcomes, outcome);
    }
    Text text = {.arena = arena};
    for (int i = 0; i < outcomes.count; i++)
        text_printf(&text, "%s%d %s", i ? ", " : "", counts[i], outcomes.items[i]);
    return count == 1 ? record_outcome(runs) : text_string(&text);
}

/* The means of those runs, and the end of their row. */
static void put_results(Text *page, const Columns *columns, const Record *runs, int count)
{
    Arena *arena = page->arena;
    double steps = 0;
    double seconds = 0;
    for (const Record *run = runs; run < runs + count; run++) {
        steps += (double)run->step / count;
        seconds += run->seconds / count;
    }
    put_scores(page, columns, runs, count);
    text_printf(page, "<td class='left faint'>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                outcomes_of(arena, runs, count), format_count(arena, runs->parameters),
                format_count(arena, llround(steps)), format_duration(arena, seconds));
}

static void put_every_run(Text *page, Columns columns)
{
    columns.keys.count = 0;
    text_puts(page, "<details><summary>Every run</summary>");
    put_headings(page, &columns, "run");
    VEC_EACH (run, columns.records->runs) {
        text_printf(page, "<tr><th class='left'>%s</th>", html_text(page, run->name));
        put_results(page, &columns, run, 1);
    }
    text_puts(page, "</table></div></details>");
}

void section_ranking(Text *page, const Records *records, const Differences *differences)
{
    const Record *best = records->runs.items;
    Columns columns = {records, .keys = differences->keys.count <= MOST_KEY_COLUMNS
                                            ? differences->keys
                                            : (ConfigChanges){0}};
    VEC_EACH (series, best->series)
        if (record_is_result(best, series))
            VEC_PUSH(page->arena, columns.scores, series);

    text_puts(page, "<section>");
    put_headings(page, &columns, records->are_averaged ? "setting" : "run");
    for (int i = 0; i < records->settings.count; i++) {
        text_puts(page, "<tr>");
        /* A trial's name would only repeat the keys beside it. */
        const char *name = records->settings.items[i].name;
        bool is_redundant = columns.keys.count && strchr(name, '=') && !strchr(name, '/');
        put_name(page, i, is_redundant ? format_count(page->arena, i + 1) : name);
        VEC_EACH (key, columns.keys)
            put_value(page, differences, key, i);
        put_results(page, &columns, records->settings.items[i].runs,
                    records->settings.items[i].count);
    }
    if (records->are_repeats) {
        text_printf(page, "<tr><th class='left' colspan='%d'>mean</th>", 1 + columns.keys.count);
        put_results(page, &columns, best, records->runs.count);
    }
    text_puts(page, "</table></div>");
    if (records->are_averaged)
        put_every_run(page, columns);
    text_puts(page, "</section>\n");
    if (columns.keys.count < differences->keys.count)
        put_differences(page, records, differences);
}
