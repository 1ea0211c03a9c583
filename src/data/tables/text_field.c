#include "data/tables/text_field.h"

#include "data/columns/column.h"
#include "data/text/published.h"
#include "data/text/tokens.h"
#include "data/text/words.h"
#include "formats/picture.h"

#include <inttypes.h>
#include <string.h>

/* A word that is used once could only be learned by heart. In a small table most are. */
enum { LEAST_USES = 2, FEW_ROWS = 50, USUAL_VOCABULARY = 30000 };
/* Without a stated shape, the length is the multiple of LENGTH_UNIT that holds 99 texts in 100. */
enum { LENGTH_UNIT = 8, LONGEST_UNSTATED = 512 };

static ColumnView view_of(const DataContext *cx, const Source *source, int column)
{
    return (ColumnView){.cx = cx, .sheet = source->sheet, .index = source->columns.items[column]};
}

static bool is_free_text(const DataContext *cx, const Source *source, int column)
{
    ColumnView view = view_of(cx, source, column);
    return column_guess(&view) == &text_column;
}

/* The last column of strings without spaces that is not called an id, such as web addresses,
 * molecules or DNA; or -1. */
static int find_strings(const DataContext *cx, const Source *source)
{
    for (int i = source->columns.count - 1; i >= 0; i--) {
        ColumnView view = view_of(cx, source, i);
        if (cells_mean_words(column_cells(&view)) == 1 && column_nearly_all_differ(&view) &&
            !column_is_called(&view, "id|uuid|file|filename|path") &&
            !picture_name(column_cells(&view)->words.items[0]))
            return i;
    }
    return -1;
}

/* A few rows do not show what is free text. This is the only column of several words, or -1. */
static int find_phrases(const DataContext *cx, const Source *source)
{
    int found = -1;
    int count = 0;
    for (int i = 0; i < source->columns.count; i++) {
        ColumnView view = view_of(cx, source, i);
        if (cells_mean_words(column_cells(&view)) > 1) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

static bool has_plain_input(const DataContext *cx, const Source *source)
{
    VEC_EACH (column, source->columns)
        if (!column_guess(&(ColumnView){.cx = cx, .sheet = source->sheet, .index = *column})
                 ->left_out)
            return true;
    return false;
}

static void keep_columns(FieldLoad *load, const bool *is_kept)
{
    FieldColumn *columns = (FieldColumn *)load->field->columns;
    int count = 0;
    for (int i = 0; i < load->field->column_count; i++) {
        if (!is_kept[i])
            continue;
        columns[count] = (FieldColumn){columns[i].name, columns[i].index, tokens_column.name,
                                       .first = count, .width = 1};
        VEC_EACH (source, load->sources)
            if ((*source)->columns.count)
                (*source)->columns.items[count] = (*source)->columns.items[i];
        count++;
    }
    load->field->column_count = count;
    VEC_EACH (source, load->sources)
        (*source)->columns.count = (int)min64((*source)->columns.count, count);
}

/* A model reads a pair of texts with marks and segments of its own, which are not made here. */
static bool claim_published(const DataContext *cx, FieldLoad *load)
{
    if (load->field->column_count > 1)
        return context_fail(cx,
                            "%s has %d columns of text, and data.tokenizer takes one; name it in "
                            "data.fields.x.column",
                            load->sources.items[0]->name, load->field->column_count);
    return load->trained || published_tokens_take(cx, load->field);
}

/* A model that is used as it was published has seen no table. */
static bool knows_columns(const DataContext *cx, const FieldLoad *load)
{
    return load->trained &&
           (!load->field->tokenizer || cx->request->trained.items[load->index].column_count);
}

/* Of columns that the config does not name, only the free text is taken, if there is any. */
static bool claim(const DataContext *cx, FieldLoad *load)
{
    const FieldSpec *options = load->options;
    const Source *first = load->sources.items[0];
    int count = first->kind == SOURCE_TABLE ? load->field->column_count : 0;
    bool is_embedded = load->categorical && !load_is(load, "y") && !options->classes.count;
    bool is_last_resort =
        cx->request->is_for_draft && count && load_is(load, "x") && !has_plain_input(cx, first);
    bool is_published = cx->spec->tokenizer && load_is(load, "x");
    if (!options->tokens && !is_embedded && !is_last_resort && !is_published)
        return true;
    if (is_published && first->kind != SOURCE_TABLE)
        return context_fail(cx, "%s is not a table of texts, and the model reads text",
                            first->name);
    bool *is_kept = ARENA_ARRAY(cx->scratch, bool, (size_t)count + 1);
    bool has_text = false;
    for (int i = 0; i < count; i++)
        has_text |= is_kept[i] = is_free_text(cx, first, i);
    int likeliest = -1;
    if (!has_text && (is_published || is_last_resort))
        likeliest = (is_published ? find_phrases : find_strings)(cx, first);
    if (likeliest >= 0)
        has_text = is_kept[likeliest] = true;
    if (!options->tokens && !is_published && !has_text)
        return true;
    if (!count || (count > 1 && !has_text && !options->selection.count))
        return error_at(cx->error, tree_position(options->tree, "tokens"),
                        "'%s' is for a table's column of text, and %s has none that is plainly "
                        "that; name it in data.fields.%s.column",
                        is_published ? "tokenizer" : "tokens", first->name, load->field->name);
    if (options->shape.count > 1)
        return error_at(cx->error, tree_position(options->tree, "shape"),
                        "the shape of a text is its most tokens, such as [64]");
    if (options->selection.count || !has_text)
        memset(is_kept, true, (size_t)count);
    keep_columns(load, is_kept);
    if (is_published)
        return claim_published(cx, load);
    bool are_bytes = options->tokens ? options->tokens == CELL_TOKENS_BYTES
                                     : is_last_resort && find_strings(cx, first) >= 0 &&
                                           first->columns.count == 1;
    load->field->tokens = are_bytes ? TOKENS_BYTES : TOKENS_WORDS;
    return true;
}

bool text_fields_claim(const DataContext *cx, FieldLoads loads)
{
    VEC_EACH (load, loads) {
        if (!knows_columns(cx, load) && load->sources.count && !claim(cx, load))
            return false;
        if (!load->field->tokens || !load->field->column_count)
            continue;
        VEC_EACH (source, load->sources)
            if ((*source)->kind != SOURCE_TABLE)
                return context_fail(cx, "%s is not a table, but %s is a table's text",
                                    (*source)->name, load->field->name);
        load->is_text = true;
        load->categorical = false;
    }
    return true;
}

static void learn_vocabulary(const DataContext *cx, const FieldLoad *load, Selection train)
{
    const Source *source = load->sources.items[0];
    Arena arena = {0};
    WordCounts counts = {.places.arena = &arena};
    for (int i = 0; i < source->columns.count; i++) {
        const Cells *cells = &source->cells[i];
        int64_t *uses = ARENA_ARRAY(&arena, int64_t, (size_t)cells->words.count);
        for (int64_t k = 0; k < train.count; k++)
            uses[cells->codes[source_place(source, selection_at(train, k))]]++;
        for (int code = 0; code < cells->words.count; code++)
            if (uses[code])
                words_count(&counts, cells->words.items[code], uses[code]);
    }
    int most = load->options->vocabulary ? load->options->vocabulary : USUAL_VOCABULARY;
    load->field->classes =
        words_choose(cx->arena, &counts, train.count < FEW_ROWS ? 1 : LEAST_USES, most);
    arena_free(&arena);
}

static const char *text_of(const Source *source, int column, int64_t sample)
{
    const Cells *cells = &source->cells[column];
    return cells->words.items[cells->codes[source_place(source, sample)]];
}

/* Replaces `ids` with those of one sample. An empty text is one token, 0, since no layer can make
 * anything of none. There may be more than `most`, if the text is longer. */
static bool tokenize(const DataContext *cx, const Field *field, const Source *source,
                     int64_t sample, int64_t most, TokenIds *ids)
{
    if (field->tokenizer) {
        if (published_tokens_of(cx->scratch, field, text_of(source, 0, sample), most, ids))
            VEC_PUSH(cx->scratch, *ids, 0);
        return true;
    }
    ids->count = 0;
    for (int i = 0; i < source->columns.count; i++) {
        const char *text = text_of(source, i, sample);
        if (!tokens_encode(cx->scratch, field, source->name,
                           (Bytes){(const uint8_t *)text, strlen(text)}, ids, cx->error))
            return false;
    }
    if (!ids->count)
        VEC_PUSH(cx->scratch, *ids, 0);
    return true;
}

static bool choose_length(const DataContext *cx, const FieldLoad *load, Selection train)
{
    Field *field = load->field;
    field->rank = 1;
    if (load->options->shape.count) {
        field->dim[0] = load->options->shape.items[0];
        return true;
    }
    int64_t texts[LONGEST_UNSTATED / LENGTH_UNIT + 1] = {0};
    TokenIds ids = {0};
    for (int64_t i = 0; i < train.count; i++) {
        if (!tokenize(cx, field, load->sources.items[0], selection_at(train, i), LONGEST_UNSTATED,
                      &ids))
            return false;
        texts[ceil_div(min64(ids.count, LONGEST_UNSTATED), LENGTH_UNIT)]++;
    }
    int64_t units = 1;
    for (int64_t held = texts[1]; held < train.count - train.count / 100;)
        held += texts[++units];
    field->dim[0] = units * LENGTH_UNIT;
    return true;
}

static bool fit(const DataContext *cx, const FieldLoad *load, Selection train)
{
    Field *field = load->field;
    Fields inherited = cx->request->inherited;
    int same = fields_find(inherited, field->name);
    if (field->tokens == TOKENS_WORDS && same >= 0 && inherited.items[same].tokens == TOKENS_WORDS)
        field->classes = inherited.items[same].classes;
    else if (field->tokens == TOKENS_WORDS)
        learn_vocabulary(cx, load, train);
    else if (field->tokens == TOKENS_BYTES)
        field->classes = (Classes){.count = UINT8_MAX + 1, .numeric = true};
    field->has_void = true;
    field->scale = 1;
    tokens_choose_storage(field);
    if (!choose_length(cx, load, train))
        return false;
    const Source *source = load->sources.items[0];
    context_note(cx, "%s is the text of %s, as up to %" PRId64 " tokens of %d kinds", field->name,
                 sheet_columns_text(cx->scratch, source->sheet, source->columns), field->dim[0],
                 field->classes.count);
    return true;
}

static bool encode_source(const DataContext *cx, const Field *field, Source *source)
{
    int size = field_element_bytes(field);
    int64_t length = field->dim[0];
    Arena fresh = {0};
    Array next = {.type = size == 1   ? ELEMENT_U8
                          : size == 2 ? ELEMENT_U16
                                      : ELEMENT_I32,
                  .rank = 2,
                  .dim = {source->array.dim[0], length}};
    void *rows = source_allocate(cx, source, &fresh, &next);
    bool ok = rows != NULL;
    TokenIds ids = {0};
    int64_t cut = 0;
    for (int64_t sample = 0; ok && sample < next.dim[0]; sample++) {
        ok = tokenize(cx, field, source, sample, length, &ids);
        cut += ids.count > length;
        for (int64_t i = 0; i < length; i++)
            tokens_store(field, rows, sample * length + i,
                         i < ids.count ? ids.items[i] : field->classes.count);
    }
    if (cut)
        context_note(cx, "%s: %" PRId64 " text%s cut to the first %" PRId64 " tokens", source->name,
                     cut, cut == 1 ? " is" : "s are", length);
    return source_replace(source, &fresh, next, ok);
}

bool text_field_encode(const DataContext *cx, FieldLoad *load, Selection train)
{
    if (!load->trained && !fit(cx, load, train))
        return false;
    VEC_EACH (source, load->sources)
        if (!encode_source(cx, load->field, *source))
            return false;
    return load_join(cx, load);
}
