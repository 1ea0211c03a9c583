#include "report/report.h"

#include "base/version.h"
#include "report/sections.h"

#include <string.h>

/* Defines `name` as the text of a file. The Makefile knows that this object depends on them. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n"             \
            ".incbin \"" path "\"\n.byte 0\n.popsection\n");                                       \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses): a declarator */

EMBED(report_head, "src/report/head.html");
EMBED(report_style, "src/report/style.css");

static void put_header(Text *page, const Records *records, const char *title, bool has_findings)
{
    Arena *arena = page->arena;
    const Record *run = records->runs.items;
    title = html_text(page, title);
    text_printf(page, "%s<title>%s</title>\n<style>\n%s</style>\n<header><h1>%s</h1><p>",
                report_head, title, report_style, title);
    bool any_stopped_early = false;
    VEC_EACH (other, records->runs)
        any_stopped_early |= other->best_step > 0;
    const char *score = html_text(
        page, arena_format(arena, "%s %s", records->ranked_by.split, records->ranked_by.metric));
    const char *runs = format_count(arena, records->runs.count);
    if (records->are_averaged)
        text_printf(page, "%s settings in %s runs, ranked by their mean %s",
                    format_count(arena, records->settings.count), runs, score);
    else if (records->are_repeats && records->has_folds)
        text_printf(page, "%s runs of one setting, on different folds", runs);
    else if (records->runs.count > 1)
        text_printf(page, "%s runs, ranked by their %s%s", runs, any_stopped_early ? "" : "last ",
                    score);
    else
        text_printf(page, "%s at step %s, epoch %s &middot; %s, %s, %s engine", record_outcome(run),
                    format_count(arena, run->step), format_count(arena, run->epoch),
                    html_text(page, run->device), html_text(page, run->precision),
                    html_text(page, run->engine));
    if (any_stopped_early && records->runs.count > 1)
        text_puts(page, " &middot; a run that stopped early is scored by its best weights");
    else if (any_stopped_early)
        text_printf(page, " &middot; scored by its best weights, of step %s",
                    format_count(arena, run->best_step));
    if (records->runs.count > 1 && has_findings)
        text_printf(page, " &middot; the predictions are those of %s", html_text(page, run->name));
    if (records->settings.count > 1 && strcmp(records->ranked_by.split, "test") == 0)
        text_puts(page, " &middot; the test split chooses the best, so its score is optimistic");
    text_puts(page, "</p></header>\n");
}

static bool put_findings(Text *page, const Findings *findings, const char *subject, Error *error)
{
    if (findings->failure)
        text_printf(
            page,
            "<section><h2>Predictions</h2><p class='card faint'>Not measured: %s</p></section>\n",
            html_text(page, findings->failure));
    section_confusion(page, findings, subject);
    section_roc(page, findings);
    section_scatters(page, findings);
    section_forecasts(page, findings);
    return section_mistakes(page, findings, error) && section_masks(page, findings, error);
}

bool report_write(Text *page, const char *title, const Records *records, const Findings *findings,
                  Error *error)
{
    const Record *best = records->runs.items;
    Differences differences;
    if (!differences_find(page->arena, records, &differences, error))
        return false;
    put_header(page, records, title, findings->dataset != NULL);
    if (records->runs.count == 1)
        section_figures(page, records);
    else
        section_ranking(page, records, &differences);
    section_keys(page, records, &differences);
    section_curves(page, records);
    if (!put_findings(page, findings, best->name, error) || !section_sample(page, best, error))
        return false;
    section_config(page, best);
    text_puts(page, "<footer>Made by nntrain " NNTRAIN_VERSION "</footer>\n</html>\n");
    return true;
}
