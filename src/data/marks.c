#include "data/marks.h"

#include "base/numbers.h"
#include "data/numbering.h"

#include <string.h>

static uint64_t add_text(uint64_t mark, const char *text)
{
    return hash_bytes(mark, text, strlen(text));
}

static void add_cells(const DataContext *cx, const Source *source, Selection chosen,
                      uint64_t *marks)
{
    const Csv *table = &source->sheet->csv;
    const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)table->column_count);
    for (int64_t i = 0; i < chosen.count; i++) {
        int64_t sample = selection_at(chosen, i) - source->first;
        if (sample < 0 || sample >= source->array.dim[0])
            continue;
        csv_cells(table, source_place(source, sample), cells);
        VEC_EACH (column, source->columns)
            marks[i] = add_text(marks[i], *column < 0 ? "" : cells[*column]);
    }
}

static uint64_t add_row(const DataContext *cx, const FieldLoad *load, int64_t sample, uint64_t mark)
{
    const Field *field = load->field;
    const char *rows = load->rows[SPLIT_TRAIN];
    int label = field->classes.count && !field->rank ? (int)field_stored(field, rows, sample) : -1;
    if (label >= 0 && label < field->classes.count)
        return add_text(mark, classes_name(cx->scratch, &field->classes, label));
    int64_t size = field_row_bytes(field);
    return hash_rows(mark, rows + sample * size, (size_t)size);
}

static void add_field(const DataContext *cx, const FieldLoad *load, Selection chosen,
                      uint64_t *marks)
{
    bool has_cells = false;
    VEC_EACH (item, load->sources) {
        const Source *source = *item;
        if (source->split == SPLIT_TRAIN && source->sheet && source->columns.count &&
            !source->decoded) {
            add_cells(cx, source, chosen, marks);
            has_cells = true;
        }
    }
    for (int64_t i = 0; !has_cells && load->rows[SPLIT_TRAIN] && i < chosen.count; i++)
        marks[i] = add_row(cx, load, selection_at(chosen, i), marks[i]);
}

/* Of evenly spaced samples. */
static Marks mark_some(const DataContext *cx, FieldLoads loads, Selection all, int64_t most)
{
    int64_t count = min64(all.count, most);
    uint32_t *samples = ARENA_ARRAY(cx->scratch, uint32_t, (size_t)count);
    uint64_t *marks = ARENA_ARRAY(cx->arena, uint64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        samples[i] = (uint32_t)selection_at(all, i * all.count / count);
    VEC_EACH (load, loads)
        add_field(cx, load, (Selection){count, samples}, marks);
    return (Marks){marks, count};
}

/* Fewer are taken of large samples, so that hashing them takes a few milliseconds. */
static int64_t most_marks(FieldLoads loads)
{
    enum { HASHED_BYTES = 8 << 20, LEAST_MARKS = 1024 };
    int64_t bytes = 1;
    VEC_EACH (load, loads)
        bytes += field_row_bytes(load->field);
    return clamp64(HASHED_BYTES / bytes, LEAST_MARKS, MOST_MARKS);
}

void marks_take(const DataContext *cx, FieldLoads loads, Holdout *holdout)
{
    int64_t most = cx->request->marks_train ? most_marks(loads) : 0;
    holdout->train_marks = mark_some(cx, loads, holdout->train, most);
    holdout->val_marks =
        mark_some(cx, loads, holdout->val, cx->request->marks_all_val ? INT64_MAX : most);
}
