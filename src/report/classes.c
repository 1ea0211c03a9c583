/* The sections on a classifier. */
#include "data/text/tokens.h"
#include "report/pictures.h"
#include "report/sections.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MATRIX_CLASSES = 40, MOST_LISTED_CLASSES = 20, LONG_NAME = 4, LARGEST_SIDE = 128 };
enum { QUOTED_BYTES = 240 };

static const char *class_text(const Text *page, const Confusion *confusion, int class)
{
    return html_text(page, classes_name(page->arena, confusion->classes, class));
}

/* Mistakes are shaded against the commonest one, or they would all be faint beside the diagonal. */
static void put_matrix_row(Text *page, const Confusion *confusion, int actual, int64_t commonest)
{
    int classes = confusion->classes->count;
    text_printf(page, "<tr><th>%s</th>", class_text(page, confusion, actual));
    for (int predicted = 0; predicted < classes; predicted++) {
        int64_t count = confusion->matrix[actual * classes + predicted];
        int64_t most = predicted == actual ? confusion->counts[actual].actual : commonest;
        if (count)
            text_printf(page, "<td class='%s' style='--share:%.2f'>%" PRId64 "</td>",
                        predicted == actual ? "right" : "wrong", (double)count / (double)most,
                        count);
        else
            text_puts(page, "<td></td>");
    }
    text_puts(page, "</tr>\n");
}

static void put_matrix(Text *page, const Confusion *confusion)
{
    int classes = confusion->classes->count;
    int64_t commonest = 1;
    for (int i = 0; i < classes * classes; i++)
        if (i / classes != i % classes)
            commonest = max64(commonest, confusion->matrix[i]);
    bool has_long_name = false;
    for (int i = 0; i < classes; i++)
        has_long_name |= strlen(classes_name(page->arena, confusion->classes, i)) > LONG_NAME;

    text_printf(page,
                "<div class='card'><table class='matrix%s'><caption>Rows are actual classes, and "
                "columns predicted ones.</caption><thead><tr><th></th>",
                has_long_name ? " upright" : "");
    for (int i = 0; i < classes; i++)
        text_printf(page, "<th><span>%s</span></th>", class_text(page, confusion, i));
    text_puts(page, "</tr></thead>\n");
    for (int i = 0; i < classes; i++)
        put_matrix_row(page, confusion, i, commonest);
    text_puts(page, "</table></div>\n");
}

typedef struct {
    int class;
    double recall;
} Listed;

static int worst_first(const void *a, const void *b)
{
    const Listed *first = a;
    const Listed *second = b;
    int order = (first->recall > second->recall) - (first->recall < second->recall);
    return order ? order : first->class - second->class;
}

static void put_class_list(Text *page, const Confusion *confusion)
{
    int classes = confusion->classes->count;
    Listed *order = ARENA_ARRAY(page->arena, Listed, classes);
    for (int i = 0; i < classes; i++) {
        double recall = class_recall(confusion->counts[i]);
        order[i] = (Listed){i, isnan(recall) ? INFINITY : recall};
    }
    text_puts(page, "<div class='card'><table class='per-class'>");
    if (classes > MOST_LISTED_CLASSES) {
        qsort(order, (size_t)classes, sizeof *order, worst_first);
        text_printf(page, "<caption>The %d classes, of %s, with the least recall.</caption>",
                    MOST_LISTED_CLASSES, format_count(page->arena, classes));
    }
    text_puts(page, "<thead><tr><th class='left'>class</th><th>samples</th><th>precision</th>"
                    "<th>recall</th></tr></thead>\n");
    for (int i = 0; i < min64(classes, MOST_LISTED_CLASSES); i++) {
        ClassCounts counts = confusion->counts[order[i].class];
        text_printf(page, "<tr><th class='left'>%s</th><td>%s</td>",
                    class_text(page, confusion, order[i].class),
                    format_count(page->arena, counts.actual));
        html_put_share(page, class_precision(counts));
        html_put_share(page, class_recall(counts));
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div>\n");
}

void section_confusion(Text *page, const Findings *findings, const char *subject)
{
    if (!findings->confusion)
        return;
    text_printf(page,
                "<section><h2>Confusion <small>of %s on %s</small></h2>"
                "<div class='pair'>",
                html_text(page, subject), findings_scope(page, findings));
    if (findings->confusion->classes->count <= MOST_MATRIX_CLASSES)
        put_matrix(page, findings->confusion);
    put_class_list(page, findings->confusion);
    text_puts(page, "</div></section>\n");
}

/* The start of the sample's first field of text, as its tokens spell it; nothing if it has none. */
static void put_quotation(Text *page, const Findings *findings, int64_t sample)
{
    Fields fields = findings->dataset->fields;
    VEC_EACH (field, fields) {
        if (!field->tokens || field->rank != 1)
            continue;
        const void *row = split_row(&findings->dataset->splits[findings->split], field,
                                    (int)(field - fields.items), sample);
        Text text = {.arena = page->arena};
        int64_t step = 0;
        for (; step < field->dim[0] && text.length < QUOTED_BYTES; step++)
            if (field_stored(field, row, step) < (float)field->classes.count)
                tokens_decode(field, (int32_t)field_stored(field, row, step), &text);
        text_printf(page, "<q>%s%s</q>",
                    html_text(page, text_string(&text) + strspn(text_string(&text), " ")),
                    step < field->dim[0] ? "&hellip;" : "");
        return;
    }
}

bool section_mistakes(Text *page, const Findings *findings, Error *error)
{
    const Confusion *confusion = findings->confusion;
    if (!confusion || !confusion->mistake_count)
        return true;
    text_puts(page, "<section><h2>Worst mistakes <small>actual &rarr; predicted, with the "
                    "prediction's probability</small></h2><div class='mistakes'>\n");
    for (int i = 0; i < confusion->mistake_count; i++) {
        const Mistake *mistake = &confusion->mistakes[i];
        text_puts(page, "<figure class='card'>");
        if (!picture_put_sample(page, findings, mistake->sample, LARGEST_SIDE, error))
            return false;
        put_quotation(page, findings, mistake->sample);
        text_printf(page,
                    "<figcaption><b>%s</b> &rarr; <b class='wrong'>%s</b>"
                    "<small>%s &middot; #%" PRId64 "</small></figcaption></figure>\n",
                    class_text(page, confusion, mistake->actual),
                    class_text(page, confusion, mistake->predicted),
                    html_percent(page, mistake->predicted_probability), mistake->sample);
    }
    text_puts(page, "</div></section>\n");
    return true;
}
