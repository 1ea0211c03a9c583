/* A number, standardised, and then one input for each bin of its range: 0 below the bin, 1 above
 * it, and rising across it (Gorishniy, Rubachev and Babenko, 2022). A network can then follow steps
 * as a tree does. */
#include "data/columns/column.h"

#include "base/sorting.h"
#include "base/spread.h"

#include <math.h>

/* The fitted numbers. The edges of the bins, in ascending order, run from EDGES to the end. */
enum { MEAN, SPREAD, EDGES };
enum { USUAL_BINS = 32, SAMPLED_ROWS = 50000 };

static bool binned_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    return number_column.read(view, column, is_first, cells);
}

/* Drops the repeats of a value past the `most`th, and returns how many values are left. */
static int thin_repeats(double *sorted, int count, int most)
{
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (kept < most || sorted[i] != sorted[kept - most])
            sorted[kept++] = sorted[i];
    return kept;
}

static void fit_scale(const Fitting *fitting, double *fitted)
{
    Spread spread = {0};
    for (int64_t i = 0; i < fitting->rows.count; i++) {
        double value = fitting->cells->numbers[selection_at(fitting->rows, i)];
        if (!isnan(value))
            spread_add(&spread, value);
    }
    fitted[MEAN] = spread.mean;
    fitted[SPREAD] = spread_scale(spread, 1);
}

/* Each value is an edge if there are few. Otherwise the edges are quantiles in which no value
 * counts for more than one bin, or a column that is mostly zeros would have few bins left for the
 * rest. */
static int choose_edges(double *sorted, int count, int bins, double *edges)
{
    int distinct = 1;
    for (int i = 1; i < count; i++)
        distinct += sorted[i] != sorted[i - 1];
    for (int before = 0; before != count;) {
        before = count;
        count = thin_repeats(sorted, count, distinct <= bins + 1 ? 1 : (int)ceil_div(count, bins));
    }
    for (int i = 0; i <= bins; i++)
        edges[i] = sorted[(int64_t)i * (count - 1) / bins];
    return thin_repeats(edges, bins + 1, 1);
}

static void binned_fit(const Fitting *fitting, FieldColumn *column)
{
    int bins = fitting->options->bins ? fitting->options->bins : USUAL_BINS;
    int64_t sampled = min64(fitting->rows.count, SAMPLED_ROWS);
    Arena arena = {0};
    double *values = ARENA_ARRAY(&arena, double, (size_t)sampled + 1);
    int count = 0;
    for (int64_t i = 0; i < sampled; i++) {
        values[count] =
            fitting->cells->numbers[selection_at(fitting->rows, i * fitting->rows.count / sampled)];
        count += !isnan(values[count]);
    }
    values[count] = 0;
    numbers_sort(values, count);
    column->fitted = ARENA_ARRAY(fitting->cx->arena, double, EDGES + (size_t)bins + 1);
    fit_scale(fitting, column->fitted);
    int edges = choose_edges(values, (int)max64(count, 1), bins, column->fitted + EDGES);
    /* A single bin would only repeat the number. */
    column->fitted_count = EDGES + (edges > 2 ? edges : 1);
    arena_free(&arena);
}

static void binned_inherit(const FieldColumn *earlier, FieldColumn *column)
{
    column->fitted = earlier->fitted;
    column->fitted_count = earlier->fitted_count;
}

static int binned_width(const FieldColumn *column)
{
    bool is_sound = column->fitted_count > EDGES && column->fitted[SPREAD] > 0;
    return is_sound ? column->fitted_count - EDGES : -1;
}

static void binned_encode(const FieldColumn *column, double value, float *out)
{
    *out++ = (float)((value - column->fitted[MEAN]) / column->fitted[SPREAD]);
    const double *end = column->fitted + column->fitted_count;
    for (const double *edge = column->fitted + EDGES; edge + 1 < end && value > edge[0]; edge++)
        *out++ = value >= edge[1] ? 1 : (float)((value - edge[0]) / (edge[1] - edge[0]));
}

static Ramp binned_ramp(const FieldColumn *column, int index)
{
    if (index == 0)
        return (Ramp){.start = column->fitted[MEAN], .length = column->fitted[SPREAD]};
    const double *edge = column->fitted + EDGES + index - 1;
    return (Ramp){.start = edge[0], .length = edge[1] - edge[0], .is_clamped = true};
}

static const char *binned_describe(Arena *arena, const FieldColumn *column)
{
    int bins = column->fitted_count - EDGES - 1;
    return bins ? arena_format(arena, "%d bins from %g to %g", bins, column->fitted[EDGES],
                               column->fitted[EDGES + bins])
                : "";
}

const ColumnType binned_column = {.name = "binned",
                                  .read = binned_read,
                                  .fit = binned_fit,
                                  .inherit = binned_inherit,
                                  .width = binned_width,
                                  .encode_number = binned_encode,
                                  .describe = binned_describe,
                                  .ramp = binned_ramp};
