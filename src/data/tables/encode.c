#include "data/tables/encode.h"

#include "base/memory.h"
#include "data/columns/column.h"
#include "data/offsets.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A flag that is set in fewer training rows than this would only pick those rows out. */
enum { LEAST_FLAGGED = 3 };
/* The rows of a block are written column by column, so they should fit in a core's cache. */
enum { BLOCK_FLOATS = 1 << 15, LEAST_BLOCK_ROWS = 8 };

/* In the default policy a missing word is a category; in the others it is a gap. */
static const int64_t *count_uses(const DataContext *cx, const Cells *cells, Selection rows)
{
    int64_t *uses = ARENA_ARRAY(cx->scratch, int64_t, (size_t)cells->words.count);
    for (int64_t i = 0; i < rows.count; i++)
        uses[cells->codes[selection_at(rows, i)]]++;
    for (int i = 0; cx->spec->missing != MISSING_AUTO && i < cells->words.count; i++)
        uses[i] = cell_is_missing(cells->words.items[i]) ? 0 : uses[i];
    return uses;
}

/* A stated shape, or statistics for each column, leave no room for one more input. */
static bool needs_flag(const Fitting *fitting)
{
    const FieldSpec *options = fitting->options;
    if (fitting->cx->spec->missing != MISSING_AUTO || !fitting->cells->numbers ||
        options->shape.count || options->mean.count > 1 || options->std.count > 1)
        return false;
    int64_t gaps = 0;
    for (int64_t i = 0; fitting->cells->gaps && i < fitting->rows.count; i++)
        gaps += cells_is_gap(fitting->cells, selection_at(fitting->rows, i));
    return gaps >= LEAST_FLAGGED;
}

/* The columns of the same input in the run that the weights come from. */
typedef struct {
    const FieldColumn *columns;
    Arena *arena;
    WordIndex places; /* of their keys */
    bool by_name;     /* and not by place, since both tables have headers */
    const FieldColumn *last_found;
} Heritage;

static const char *key_of(const Heritage *heritage, const FieldColumn *column)
{
    return heritage->by_name && column->name ? column->name
                                             : arena_format(heritage->arena, "%d", column->index);
}

static Heritage heritage_of(const DataContext *cx, const FieldLoad *load)
{
    const Field *field = load_inherited(cx, load);
    if (!field || !field->column_count)
        return (Heritage){0};
    Heritage heritage = {field->columns, .arena = cx->scratch,
                         .by_name = field->columns->name && load->field->columns->name};
    const char **keys = ARENA_ARRAY(cx->scratch, const char *, (size_t)field->column_count);
    for (int i = 0; i < field->column_count; i++)
        keys[i] = key_of(&heritage, &field->columns[i]);
    Classes all = {field->column_count, .names = keys};
    heritage.places = word_index(cx->scratch, arena_copy(cx->scratch, &all, sizeof all));
    return heritage;
}

/* False if the column comes in another order than it did. */
static bool inherit(Heritage *heritage, const ColumnType *type, FieldColumn *column)
{
    int place = heritage->columns ? word_find(&heritage->places, key_of(heritage, column)) : -1;
    const FieldColumn *earlier = place < 0 ? NULL : &heritage->columns[place];
    if (!earlier || strcmp(earlier->type, column->type) != 0 || type->width(earlier) < 0)
        return true;
    if (heritage->last_found && earlier < heritage->last_found)
        return false;
    heritage->last_found = earlier;
    column->flags_gaps = earlier->flags_gaps;
    if (type->inherit)
        type->inherit(earlier, column);
    return true;
}

static bool fit_columns(const DataContext *cx, FieldLoad *load, const Source *source,
                        Selection rows)
{
    Field *field = load->field;
    if (source->kept) {
        uint32_t *places = ARENA_ARRAY(cx->scratch, uint32_t, (size_t)rows.count);
        for (int64_t i = 0; i < rows.count; i++)
            places[i] = (uint32_t)source->kept[selection_at(rows, i)];
        rows.samples = places;
    }
    int64_t first = 0;
    Heritage heritage = heritage_of(cx, load);
    for (int i = 0; i < field->column_count; i++) {
        FieldColumn *column = (FieldColumn *)&field->columns[i];
        const ColumnType *type = column_type_find(column->type);
        column->first = (int)first;
        if (type->left_out)
            continue;
        const Cells *cells = &source->cells[i];
        Fitting fitting = {cx, load->options, cells, rows,
                           cells->codes ? count_uses(cx, cells, rows) : NULL};
        if (type->fit)
            type->fit(&fitting, column);
        column->flags_gaps = needs_flag(&fitting);
        if (!inherit(&heritage, type, column))
            return context_fail(cx,
                                "%s has the column '%s' later than the run of 'weights' had it; "
                                "list the columns in that run's order in data.fields.%s.columns",
                                source->name, key_of(&heritage, column), field->name);
        column->width = type->width(column) + column->flags_gaps;
        first += column->width;
        if (first > FIELD_MAX_SIZE)
            return context_fail(cx, "%s: a sample of %s is past the limit of 2^30 values",
                                source->name, field->name);
    }
    offsets_fit_columns(cx, load, source->cells, first);
    return true;
}

/* One column of one table, ready to be written. */
typedef struct {
    const FieldColumn *column;
    const ColumnType *type;
    const Cells *cells;
    const float *encodings; /* of each of the cells' words or levels; or NULL */
    const int *codes;       /* each row's place among those */
    double offset;
} Encoder;

typedef VEC(Encoder) Encoders;

/* The cells of a table whose words training does not know. */
typedef struct {
    int64_t count;
    const char *example;
} Strangers;

static bool encode_words(const DataContext *cx, Arena *arena, const Source *source,
                         Encoder *encoder, Strangers *strangers)
{
    const FieldColumn *column = encoder->column;
    const Cells *cells = encoder->cells;
    float *out = memory_take(arena, cells->words.count, column->width * (int64_t)sizeof(float),
                             source->name, cx->error);
    if (!out)
        return false;
    encoder->encodings = out;
    encoder->codes = cells->codes;
    WordIndex index = word_index(arena, &column->words);
    for (int code = 0; code < cells->words.count; code++, out += column->width) {
        const char *word = cells->words.items[code];
        if (encoder->type->encode_word(column, &index, word, out))
            continue;
        MissingPolicy policy = cx->spec->missing;
        if (cell_is_missing(word) && policy == MISSING_MEAN && !column->embedding)
            for (int i = 0; i < column->width; i++)
                out[i] = NAN;
        if (cell_is_missing(word) && policy != MISSING_AUTO)
            continue;
        if (!strangers->count)
            strangers->example =
                arena_format(cx->scratch, "'%.60s' in column %s", word,
                             sheet_column_text(cx->scratch, source->sheet,
                                               source->columns.items[cells - source->cells]));
        strangers->count += cells->uses[code];
    }
    return true;
}

static void encode_value(const Encoder *encoder, double value, float *out)
{
    const FieldColumn *column = encoder->column;
    if (isnan(value))
        for (int i = 0; i < column->width; i++)
            out[i] = i < column->width - column->flags_gaps ? NAN : 1;
    else if (encoder->type->encode_number)
        encoder->type->encode_number(column, value, out);
    else
        *out = (float)(value - encoder->offset);
}

/* A million rows may hold only a thousand dates, and those are slow to encode. */
static void encode_levels(Arena *arena, Encoder *encoder)
{
    const Cells *cells = encoder->cells;
    int64_t width = encoder->column->width;
    if (!cells->levels || cells->level_count * width > cells->count)
        return;
    float *out = ARENA_ARRAY(arena, float, (size_t)(cells->level_count * width));
    for (int i = 0; i < cells->level_count; i++)
        encode_value(encoder, cells->levels[i], out + i * width);
    encoder->encodings = out;
    encoder->codes = cells->level_of;
}

/* Writes one column of the samples from `first` up to `end`. */
static void encode_stretch(const Encoder *encoder, const Source *source, int64_t first, int64_t end,
                           float *rows, int64_t stride)
{
    int64_t width = encoder->column->width;
    float *out = rows + first * stride + encoder->column->first;
    for (int64_t sample = first; sample < end; sample++, out += stride) {
        int64_t row = source_place(source, sample);
        if (!encoder->encodings)
            encode_value(encoder, encoder->cells->numbers[row], out);
        for (int64_t i = 0; encoder->encodings && i < width; i++)
            out[i] = encoder->encodings[encoder->codes[row] * width + i];
    }
}

typedef struct {
    const Source *source;
    Encoders encoders;
    float *rows;
    int64_t width, block_rows;
} Encoding;

static void encode_block(void *context, int64_t block, int worker)
{
    (void)worker;
    const Encoding *job = context;
    int64_t first = block * job->block_rows;
    int64_t end = min64(first + job->block_rows, job->source->array.dim[0]);
    VEC_EACH (encoder, job->encoders)
        encode_stretch(encoder, job->source, first, end, job->rows, job->width);
}

static bool prepare_encoders(const DataContext *cx, Arena *arena, const Field *field,
                             const Source *source, Encoders *encoders)
{
    Strangers strangers = {0};
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        if (!column->width)
            continue;
        Encoder encoder = {column, column_type_find(column->type), .cells = &source->cells[i]};
        /* In training the field has no shape yet, and its offsets are one for each value. */
        if (field->offsets)
            encoder.offset =
                field->offsets[field->rank ? column->first % field_channels(field) : column->first];
        if (encoder.cells->codes && !encode_words(cx, arena, source, &encoder, &strangers))
            return false;
        encode_levels(arena, &encoder);
        VEC_PUSH(arena, *encoders, encoder);
    }
    if (strangers.count)
        context_note(cx,
                     "%s: %" PRId64 " cell%s with a value that is rare or unseen in training, such "
                     "as %s, count%s as 'other'",
                     source->name, strangers.count, plural(strangers.count), strangers.example,
                     strangers.count == 1 ? "s" : "");
    return true;
}

static bool encode_source(const DataContext *cx, const Field *field, Source *source)
{
    const FieldColumn *last = &field->columns[field->column_count - 1];
    int64_t count = source->array.dim[0];
    int64_t width = last->first + last->width;
    Arena arena = {0};
    Arena fresh = {0};
    Array next = {.type = ELEMENT_F32, .rank = 2, .dim = {count, width}};
    Encoding job = {.source = source,
                    .rows = source_allocate(cx, source, &fresh, &next),
                    .width = width,
                    .block_rows = max64(BLOCK_FLOATS / max64(width, 1), LEAST_BLOCK_ROWS)};
    bool ok = job.rows && prepare_encoders(cx, &arena, field, source, &job.encoders);
    if (ok)
        pool_for(cx->pool, ceil_div(count, job.block_rows), encode_block, &job);
    arena_free(&arena);
    return source_replace(source, &fresh, next, ok);
}

bool encode_columns(const DataContext *cx, FieldLoad *load, Selection train)
{
    const Source *first = load->sources.items[0];
    if (!load->trained && first->kind == SOURCE_COLUMNS && !fit_columns(cx, load, first, train))
        return false;
    VEC_EACH (source, load->sources)
        if ((*source)->kind == SOURCE_COLUMNS && !encode_source(cx, load->field, *source))
            return false;
    return true;
}
