/* A column that only tells rows apart. It is no input, but `predict` carries it to its output. */
#include "data/columns/column.h"

#include <math.h>
#include <string.h>

enum { LEAST_ROWS = 20, LEAST_SERIAL = 2200, MOST_SERIAL = 100000000 };

/* pandas and R write their row names under an empty name, which pandas reads as "Unnamed: 0". */
static bool is_row_name(const ColumnView *view)
{
    for (int i = 0; view->sheet->names && i <= view->index; i++) {
        const char *name = view->sheet->csv.header[i];
        if (*name && strncmp(name, "Unnamed: 0", strlen("Unnamed: 0")) != 0)
            return false;
    }
    return view->sheet->names != NULL;
}

/* Row numbers from 0 or 1, in any order, of which up to half may have been deleted. */
static bool counts_rows(const Cells *cells)
{
    double least = INFINITY;
    for (int64_t row = 0; row < cells->count; row++) {
        if (!(cells->numbers[row] >= 0 && cells->numbers[row] < 2 * (double)cells->count))
            return false;
        least = fmin(least, cells->numbers[row]);
    }
    return least <= 1;
}

/* Serial numbers such as 10001, 10002. Smaller ones may be ages or years, and larger ones times. */
static bool counts_up(const Cells *cells)
{
    for (int64_t row = 1; row < cells->count; row++)
        if (cells->numbers[row] != cells->numbers[row - 1] + 1)
            return false;
    return cells->numbers[0] >= LEAST_SERIAL && cells->numbers[0] < MOST_SERIAL;
}

/* As "userid" does, but not by chance. */
static bool ends_in_id(const ColumnView *view)
{
    return path_ends_with(column_words(view), "id") &&
           !column_is_called(view, "paid|unpaid|prepaid|aid|bid|mid|acid|fluid|liquid|valid");
}

static Evidence id_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (view->is_listed && (cells->numbers || view->is_target || view->is_alone))
        return EVIDENCE_NONE;
    if (view->is_alone && (view->is_target || !column_is_called(view, "id")))
        return EVIDENCE_NONE;
    if (is_row_name(view))
        return EVIDENCE_PURPOSE;
    if (cells->numbers && !cells_are_whole(cells))
        return EVIDENCE_NONE;
    if (column_is_called(view, "id|uuid|guid|identifier"))
        return column_nearly_all_differ(view) || cells_distinct(cells) == cells->count
                   ? EVIDENCE_PURPOSE
                   : EVIDENCE_NONE;
    bool is_hinted = ends_in_id(view) ||
                     column_is_called(view, "index|idx|key|row|rownames|no|nr|number|serial|#");
    bool is_candidate = !cells->numbers || is_hinted ||
                        (view->index == 0 && (counts_rows(cells) || counts_up(cells)));
    if (!is_candidate || cells->count < LEAST_ROWS || cells_distinct(cells) != cells->count)
        return EVIDENCE_NONE;
    if (cells->numbers)
        return EVIDENCE_PURPOSE;
    return cells_mean_words(cells) > 1 ? EVIDENCE_NONE : EVIDENCE_VARIETY;
}

const ColumnType id_column = {.name = "id", .left_out = "an id", .guess = id_guess};
