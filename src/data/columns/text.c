/* Names, addresses and free text: words that few rows share, and so teach nothing as categories. */
#include "data/columns/column.h"

enum { FEW_TEXTS = 20, SENTENCE_WORDS = 5, MOST_COPIES = 5 };

/* Sentences are text even where many rows have none, or repeat another's. */
static Evidence text_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (view->is_target || cells->numbers)
        return EVIDENCE_NONE;
    int64_t distinct = cells_distinct(cells);
    bool are_sentences = distinct > FEW_TEXTS &&
                         MOST_COPIES * distinct > cells->count - cells->gaps &&
                         cells_mean_words(cells) >= SENTENCE_WORDS;
    return are_sentences || column_nearly_all_differ(view) ? EVIDENCE_VARIETY : EVIDENCE_NONE;
}

const ColumnType text_column = {
    .name = "text", .left_out = "text that nearly always differs", .guess = text_guess};
