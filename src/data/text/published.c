#include "data/text/published.h"

#include "base/numbers.h"
#include "base/storage.h"
#include "data/layouts/roles.h"
#include "data/text/records.h"
#include "formats/format.h"
#include "formats/npy.h"
#include "formats/text_decode.h"
#include "hub/tokenizer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool published_tokens_take(const DataContext *cx, Field *field)
{
    const TokenizerSpec *spec = cx->spec->tokenizer;
    if (!hub_read_tokenizer(cx->arena, spec->file, &field->tokenizer, cx->error))
        return false;
    field->tokens = TOKENS_PUBLISHED;
    field->classes = (Classes){tokenizer_size(field->tokenizer), .numeric = true};
    field->end_tokens = arena_copy(cx->arena, spec->end_tokens.items,
                                   (size_t)spec->end_tokens.count * sizeof *field->end_tokens);
    field->end_token_count = spec->end_tokens.count;
    field->scale = 1;
    return true;
}

bool published_tokens_of(Arena *arena, const Field *field, const char *text, int64_t most,
                         TokenIds *ids)
{
    ids->count = 0;
    tokenizer_encode_input(field->tokenizer, text, strlen(text), most + 1, arena, ids);
    bool is_cut = ids->count > most;
    if (is_cut) {
        ids->count = 0;
        tokenizer_encode_input(field->tokenizer, text, strlen(text), most, arena, ids);
    }
    if (!ids->count)
        VEC_PUSH(arena, *ids, (int32_t)max64(tokens_end(field), 0));
    return is_cut;
}

/* Whether its first line has a tab, or has the name of the texts' column between commas. */
static bool starts_as_table(const char *path, const char *column)
{
    Arena arena = {0};
    Bytes bytes = {0};
    bool is_table = false;
    if (format_read(&arena, path, &bytes, &(Error){0})) {
        const char *text = (const char *)bytes.data;
        char *cells = arena_substring(&arena, text, strcspn(text, "\r\n"));
        is_table = strchr(cells, '\t');
        while (cells && !is_table)
            is_table = strcmp(strsep(&cells, ",;"), column) == 0;
    }
    arena_free(&arena);
    return is_table;
}

/* A table's first row could be taken for a header and lost, so where the config names no column, a
 * file is lines of text unless it is named as a table. Where it names one, only a .txt may be. */
static bool holds_lines(const DataContext *cx, const char *path)
{
    const FieldSpec *x = data_spec_field(cx->spec, "x");
    const Field *field = &cx->request->trained.items[fields_find(cx->request->trained, "x")];
    if (!x->selection.count && !field->column_count)
        return !role_is_table(path);
    const char *column = x->selection.count ? x->selection.items[0]->text : field->columns->name;
    return (path_ends_with(path, ".txt") || path_ends_with(path, ".txt.gz")) &&
           !starts_as_table(path, column ? column : "0");
}

bool published_takes(const DataContext *cx, const DataInput *inputs, int count)
{
    int x = fields_find(cx->request->trained, "x");
    bool takes =
        x >= 0 && cx->request->trained.items[x].tokenizer && cx->request->trained.items[x].has_void;
    for (int i = 0; i < count; i++)
        takes = takes && strcmp(inputs[i].field, "x") == 0 &&
                (path_ends_with(inputs[i].path, ".npy") || holds_lines(cx, inputs[i].path));
    return takes;
}

typedef VEC(TokenIds) Texts;

static bool is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

/* A blank line is a text too, so that answers keep their lines' numbers, unless it is at the end.
 */
static bool add_lines(const DataContext *cx, const Field *field, const char *path, Bytes bytes,
                      Texts *texts)
{
    char *text = NULL;
    if (format_of(bytes) != FORMAT_TEXT)
        return format_refuse(path, bytes, "text", cx->error);
    if (!text_decode(cx->scratch, path, bytes, cx->spec->encoding, &text, cx->error))
        return false;
    int64_t cut = 0;
    Names lines = text_lines(cx->scratch, text);
    while (lines.count && is_blank(lines.items[lines.count - 1]))
        lines.count--;
    if (records_are_in(path) && !records_unwrap(cx, path, &lines))
        return false;
    VEC_EACH (line, lines) {
        TokenIds ids = {0};
        cut += published_tokens_of(cx->scratch, field, *line, field->dim[0], &ids);
        VEC_PUSH(cx->scratch, *texts, ids);
    }
    if (cut)
        context_note(cx, "%s: %" PRId64 " text%s cut to the first %" PRId64 " tokens", path, cut,
                     cut == 1 ? " is" : "s are", field->dim[0]);
    return true;
}

/* A row ends at its first negative id. */
static bool add_rows(const DataContext *cx, const Field *field, const char *path, Bytes bytes,
                     Texts *texts)
{
    Array array;
    if (!npy_parse(cx->scratch, path, bytes, &array, cx->error))
        return false;
    int64_t width = array.rank == 1 || array.rank == 2 ? array.dim[array.rank - 1] : 0;
    if (!width || width > field->dim[0])
        return context_fail(cx, "%s is %s, but must have rows of 1 to %" PRId64 " token ids", path,
                            dims_text(cx->scratch, array.dim, array.rank), field->dim[0]);
    for (int64_t first = 0; first < array_span(&array, 0); first += width) {
        TokenIds ids = {0};
        for (int64_t i = first; i < first + width; i++) {
            double id = array_get(&array, i);
            if (id < 0 && ids.count)
                break;
            if (id < 0 || id >= field->classes.count || id != floor(id))
                return context_fail(cx, "%s has the id %g, but the tokenizer's are 0 to %d", path,
                                    id, field->classes.count - 1);
            VEC_PUSH(cx->scratch, ids, (int32_t)id);
        }
        VEC_PUSH(cx->scratch, *texts, ids);
    }
    return true;
}

bool published_samples(const DataContext *cx, const DataInput *inputs, int count, Split *split)
{
    Fields fields = cx->request->trained;
    int x = fields_find(fields, "x");
    const Field *field = &fields.items[x];
    Texts texts = {0};
    for (int i = 0; i < count; i++) {
        const char *path = inputs[i].path;
        Bytes bytes = {0};
        if (!format_read(cx->scratch, path, &bytes, cx->error) ||
            !(format_of(bytes) == FORMAT_NPY ? add_rows : add_lines)(cx, field, path, bytes,
                                                                     &texts))
            return false;
    }
    if (!texts.count)
        return context_fail(cx, "%s holds no texts", inputs[0].path);
    void *rows =
        storage_take(cx->arena, texts.count, field_row_bytes(field), "the texts", cx->error);
    for (int64_t row = 0; rows && row < texts.count; row++)
        for (int64_t i = 0; i < field->dim[0]; i++)
            tokens_store(field, rows, row * field->dim[0] + i,
                         i < texts.items[row].count ? texts.items[row].items[i]
                                                    : field->classes.count);
    *split =
        (Split){texts.count, .rows = (const void **)ARENA_ARRAY(cx->arena, void *, fields.count)};
    split->rows[x] = rows;
    return rows;
}
