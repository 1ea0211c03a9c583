#include "data/gaps.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "data/inherited.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

GapAction gaps_action(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    const Tree *stated = tree_get(cx->spec->tree, "missing");
    bool can_fill = !load->categorical && !load_is(load, "y") && source->kind != SOURCE_IMAGES &&
                    source->kind != SOURCE_WORDS && (!load->trained || load->field->fills);
    switch (cx->spec->missing) {
    case MISSING_ERROR:
        return GAPS_REFUSE;
    case MISSING_DROP:
        /* The run's own `drop` chose the rows to train on, and `predict` answers for them all. */
        return cx->predicts && can_fill && !stated->origin->command_line ? GAPS_FILL : GAPS_DROP;
    case MISSING_MEAN:
        return can_fill ? GAPS_FILL : GAPS_DROP;
    default:
        if (cx->predicts)
            return can_fill ? GAPS_FILL : GAPS_REFUSE;
        /* Any field but x may be a target. */
        return !source->sheet                   ? GAPS_REFUSE
               : can_fill && load_is(load, "x") ? GAPS_FILL
                                                : GAPS_DROP;
    }
}

/* Whether a value of a source that is not SOURCE_COLUMNS is missing. */
static bool is_gap(const Source *source, int64_t index)
{
    return source->kind == SOURCE_ARRAY ? isnan(array_get(&source->array, index))
                                        : !source->strings[index];
}

static void refuse_cell(const DataContext *cx, const Source *source, int column, int64_t row)
{
    context_problem(cx, "%s: column %s has a missing value; fill it in, or set data.missing to %s",
                    sheet_where(cx->scratch, source->sheet, row),
                    sheet_column_text(cx->scratch, source->sheet, column),
                    cx->spec->missing == MISSING_ERROR ? "auto, drop or mean" : "drop");
}

static void refuse_in_table(const DataContext *cx, const Source *source)
{
    int64_t count = source->array.dim[0];
    int64_t width = array_span(&source->array, 1);
    int64_t place = 0; /* of the column among those that are used */
    for (int i = 0; i < source->columns.count; i++) {
        const Cells *cells = source->cells ? &source->cells[i] : NULL;
        if (cells && !cells->count)
            continue;
        int64_t row = cells && !cells->gaps ? count : 0;
        while (row < count &&
               !(cells && source->kind == SOURCE_COLUMNS ? cells_is_gap(cells, row)
                                                         : is_gap(source, row * width + place)))
            row++;
        if (row < count)
            refuse_cell(cx, source, source->columns.items[i], row);
        place++;
    }
}

void gaps_refuse(const DataContext *cx, FieldLoads loads)
{
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->sheet && (*source)->kind != SOURCE_TABLE &&
                gaps_action(cx, load, *source) == GAPS_REFUSE)
                refuse_in_table(cx, *source);
}

static void mark_gaps(const Source *source, bool *gaps)
{
    int64_t count = source->array.dim[0];
    if (source->kind == SOURCE_COLUMNS) {
        for (const Cells *cells = source->cells; cells < source->cells + source->columns.count;
             cells++)
            for (int64_t row = 0; cells->gaps && row < count; row++)
                gaps[row] |= cells_is_gap(cells, row);
    } else if (source->kind != SOURCE_ARRAY || source->array.type >= ELEMENT_F16) {
        int64_t width = array_span(&source->array, 1);
        for (int64_t row = 0; row < count; row++)
            for (int64_t i = 0; i < width; i++)
                gaps[row] |= is_gap(source, row * width + i);
    }
}

/* Missing words are a category, and so are not filled, unless the policy is `mean`. */
static void note_fills(const DataContext *cx, const Source *source)
{
    Names columns = {0};
    int64_t total = 0;
    for (int i = 0; source->kind == SOURCE_COLUMNS && i < source->columns.count; i++) {
        const Cells *cells = &source->cells[i];
        if (!cells->gaps || (cells->codes && cx->spec->missing != MISSING_MEAN))
            continue;
        total += cells->gaps;
        VEC_PUSH(
            cx->scratch, columns,
            arena_format(cx->scratch, "%" PRId64 " in %s", cells->gaps,
                         sheet_column_text(cx->scratch, source->sheet, source->columns.items[i])));
    }
    if (total)
        context_note(cx, "%s: %" PRId64 " empty cell%s filled with the training rows' mean: %s",
                     source->name, total, total == 1 ? " is" : "s are",
                     names_text(cx->scratch, columns));
}

static bool drop_from_split(const DataContext *cx, FieldLoads loads, SplitId split)
{
    bool *gaps = NULL;
    int64_t count = 0;
    const char *name = NULL;
    VEC_EACH (load, loads) {
        VEC_EACH (source, load->sources) {
            GapAction action = gaps_action(cx, load, *source);
            if ((*source)->split == split && action == GAPS_FILL)
                note_fills(cx, *source);
            if ((*source)->split != split || action != GAPS_DROP)
                continue;
            if (!gaps) {
                name = (*source)->name;
                count = load_count(load, split);
                gaps = memory_take(cx->scratch, count, sizeof(bool), name, cx->error);
            }
            if (!gaps)
                return false;
            mark_gaps(*source, gaps + (*source)->first);
        }
    }
    int64_t dropped = 0;
    for (int64_t i = 0; i < count; i++)
        dropped += gaps[i];
    if (!dropped)
        return true;
    if (dropped == count && cx->spec->missing != MISSING_DROP)
        return context_fail(cx, "%s: the target is empty in every row", name);
    context_note(cx, "%s: left out %" PRId64 " of %" PRId64 " samples %s", name, dropped, count,
                 cx->spec->missing == MISSING_DROP ? "for their missing values"
                                                   : "that have no target");
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->split == split && !source_drop(cx, *source, gaps + (*source)->first))
                return false;
    return true;
}

bool gaps_drop(const DataContext *cx, FieldLoads loads)
{
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (!drop_from_split(cx, loads, split))
            return false;
    return true;
}

static bool was_gap(const uint8_t *bits, int64_t index)
{
    return bits && bits[index / CHAR_BIT] >> index % CHAR_BIT & 1;
}

typedef struct {
    double sum, count;
} Total;

/* `lengths` is NULL unless the rows are padded. A step that then has no real value in any row gets
 * the mean of all the steps. */
static bool measure_fills(Arena *arena, Field *field, const float *rows, int64_t count,
                          const float *lengths, Error *error)
{
    int64_t size = field_size(field);
    int64_t width = lengths && (field->rank > 1 || !field->offsets) ? size / field->dim[0] : size;
    Arena scratch = {0};
    float *fills = memory_take(arena, size, sizeof(float), field->name, error);
    Total *totals = memory_take(&scratch, size + width, sizeof(Total), field->name, error);
    bool ok = fills && totals;
    for (int64_t row = 0; ok && row < count; row++) {
        int64_t real = lengths ? size / field->dim[0] * (int64_t)lengths[row] : size;
        for (int64_t i = 0; i < real; i++) {
            bool is_known = !was_gap(field->gaps->bits[SPLIT_TRAIN], row * size + i);
            totals[i].sum += is_known ? rows[row * size + i] : 0;
            totals[i].count += is_known;
        }
    }
    for (int64_t i = 0; ok && i < size; i++) {
        totals[size + i % width].sum += totals[i].sum;
        totals[size + i % width].count += totals[i].count;
    }
    for (int64_t i = 0; ok && i < size; i++) {
        Total total = totals[totals[i].count ? i : size + i % width];
        fills[i] = (float)(total.sum / fmax(total.count, 1));
    }
    field->fills = fills;
    arena_free(&scratch);
    return ok;
}

static bool record_gaps(const DataContext *cx, const FieldLoad *load, const int64_t *counts)
{
    Field *field = load->field;
    Gaps *gaps = ARENA_NEW(cx->arena, Gaps);
    for (SplitId split = 0; load->has_gaps && split < SPLIT_COUNT; split++) {
        const float *values = load->rows[split];
        int64_t count = values ? counts[split] * field_size(field) : 0;
        if (!count)
            continue;
        uint8_t *bits =
            memory_take(cx->arena, ceil_div(count, CHAR_BIT), 1, field->name, cx->error);
        if (!bits)
            return false;
        for (int64_t i = 0; i < count; i++)
            if (isnan(values[i]))
                bits[i / CHAR_BIT] |= (uint8_t)(1 << i % CHAR_BIT);
        gaps->bits[split] = bits;
    }
    field->gaps = gaps;
    return true;
}

bool gaps_fill(const DataContext *cx, FieldLoad *load, const int64_t *counts)
{
    Field *field = load->field;
    field->gaps = NULL;
    if (field->bytes || load->categorical)
        return true;
    /* Any table gets fills, since the one given to `predict` may have gaps. */
    bool is_stated = cx->spec->missing == MISSING_DROP || cx->spec->missing == MISSING_MEAN;
    bool needs_fills = field->column_count || (is_stated && !load_is(load, "y"));
    if (!load->trained && needs_fills && !inherited_fills(cx, field) &&
        (!record_gaps(cx, load, counts) || !measure_fills(cx->arena, field, load->rows[SPLIT_TRAIN],
                                                          counts[SPLIT_TRAIN], NULL, cx->error)))
        return false;
    int64_t size = field_size(field);
    for (SplitId split = 0; load->has_gaps && split < SPLIT_COUNT; split++) {
        float *values = load->rows[split];
        for (int64_t row = 0; values && row < counts[split]; row++)
            for (int64_t i = 0; i < size; i++, values++)
                if (isnan(*values))
                    *values = field->fills[i];
    }
    return true;
}

/* The old rows stay as they are, since the trials of a sweep share them. */
bool gaps_refill(Arena *arena, Field *field, int index, const float *lengths, Split *splits,
                 Error *error)
{
    const Split *train = &splits[SPLIT_TRAIN];
    if (!measure_fills(arena, field, train->rows[index], train->count, lengths, error))
        return false;
    int64_t size = field_size(field);
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        const uint8_t *bits = field->gaps->bits[split];
        if (!bits)
            continue;
        const float *old = splits[split].rows[index];
        int64_t count = splits[split].count * size;
        float *values = memory_take(arena, count, sizeof(float), field->name, error);
        if (!values)
            return false;
        for (int64_t i = 0; i < count; i++)
            values[i] = was_gap(bits, i) ? field->fills[i % size] : old[i];
        splits[split].rows[index] = values;
    }
    return true;
}
