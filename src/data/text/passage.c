#include "data/text/passage.h"

#include "base/storage.h"
#include "data/text/records.h"
#include "data/text/tokens.h"
#include "formats/format.h"
#include "formats/npy.h"
#include "formats/text_decode.h"
#include "formats/token_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { IDS_AT_ONCE = 4096, TEXT_AT_ONCE = 1 << 20 };

static bool find_largest_id(const DataContext *cx, Passage *passage)
{
    int64_t count = array_span(&passage->ids, 0);
    float block[IDS_AT_ONCE];
    for (int64_t first = 0; first < count; first += IDS_AT_ONCE) {
        int64_t size = min64(IDS_AT_ONCE, count - first);
        array_to_floats(&passage->ids, first, size, block);
        for (int64_t i = 0; i < size; i++) {
            bool in_range = block[i] >= 0 && block[i] < FIELD_MAX_CLASSES;
            int32_t id = in_range ? (int32_t)block[i] : -1;
            if (!in_range || (float)id != block[i])
                return context_fail(cx,
                                    "%s: token %" PRId64 " is %g, but an id is a whole number from "
                                    "0 to %d",
                                    passage->path, first + i, block[i], FIELD_MAX_CLASSES - 1);
            passage->largest_id = max64(passage->largest_id, id);
        }
    }
    return true;
}

static bool read_ids(const DataContext *cx, Arena *arena, Bytes bytes, int vocabulary,
                     Passage *passage)
{
    bool ok = format_of(bytes) == FORMAT_NPY
                  ? npy_parse(arena, passage->path, bytes, &passage->ids, cx->error)
                  : token_file_parse(passage->path, bytes, vocabulary, &passage->ids, cx->error);
    return ok && find_largest_id(cx, passage);
}

static bool holds_ids(const char *path, Bytes bytes, Tokens tokens)
{
    if (format_of(bytes) == FORMAT_NPY)
        return true;
    if (tokens == TOKENS_IDS)
        return bytes.size && format_of(bytes) != FORMAT_TEXT;
    return tokens != TOKENS_BYTES &&
           (path_ends_with(path, ".bin") || path_ends_with(path, ".bin.gz"));
}

/* Markup is text too. Only under the name of a plain text is it likelier a failed download. */
static bool holds_text(const char *path, Bytes bytes, Tokens tokens)
{
    return bytes.size && (tokens == TOKENS_BYTES || format_of(bytes) == FORMAT_TEXT ||
                          (bytes.data[0] == '<' && !path_ends_with(path, ".txt") &&
                           !path_ends_with(path, ".gz")));
}

/* Replaces JSON Lines with the texts of their records, each ending in a newline. */
static bool join_records(const DataContext *cx, const char *path, char **text)
{
    Names records = text_lines(cx->scratch, *text);
    if (!records_unwrap(cx, path, &records))
        return false;
    Text joined = {.arena = cx->scratch};
    VEC_EACH (record, records)
        text_printf(&joined, "%s%s", *record,
                    !**record || (*record)[strlen(*record) - 1] == '\n' ? "" : "\n");
    *text = joined.bytes ? joined.bytes : arena_substring(cx->scratch, "", 0);
    return true;
}

static bool read_text(const DataContext *cx, Bytes bytes, Tokens tokens, Passage *passage)
{
    passage->text = bytes;
    if (tokens == TOKENS_BYTES)
        return true;
    char *text = NULL;
    if (!text_decode(cx->scratch, passage->path, bytes, cx->spec->encoding, &text, cx->error) ||
        (records_are_in(passage->path) && !join_records(cx, passage->path, &text)))
        return false;
    passage->text = tokens_tidy(cx->scratch, tokens ? tokens : TOKENS_CHARACTERS, text);
    return true;
}

bool passages_read(const DataContext *cx, TextFiles files, const Field *field, Passages *passages)
{
    const TextOptions *options = cx->spec->text;
    Tokens tokens = field ? field->tokens : options->tokens;
    int vocabulary = field && field->tokenizer ? field->classes.count : options->vocabulary;
    Names left_out = {0};
    VEC_EACH (path, files.files) {
        Passage passage = {.path = *path};
        Arena *arena = ARENA_NEW(cx->scratch, Arena);
        context_own(cx, arena);
        Bytes bytes;
        if (!format_read(arena, *path, &bytes, cx->error))
            return false;
        bool is_ids = holds_ids(*path, bytes, tokens);
        if (!is_ids && !holds_text(*path, bytes, tokens)) {
            if (files.files.count == 1)
                return format_refuse(*path, bytes, "text", cx->error);
            if (bytes.size)
                VEC_PUSH(cx->scratch, left_out, *path);
            continue;
        }
        if (is_ids ? !read_ids(cx, arena, bytes, vocabulary, &passage)
                   : !read_text(cx, bytes, tokens, &passage))
            return false;
        passage.is_lasting = is_ids && files.files.count == 1;
        if (passage.is_lasting)
            arena_adopt(cx->arena, arena);
        VEC_PUSH(cx->scratch, *passages, passage);
    }
    if (left_out.count)
        context_note(cx, "these are not text, and are left out: %s",
                     names_text(cx->scratch, left_out));
    return passages->count || context_fail(cx, "%s: the folder holds no text", files.path);
}

typedef struct {
    const DataContext *cx;
    const Field *field;
    void *rows;
    int64_t count, capacity;
} Encoder;

static void append_ids(Encoder *e, const Array *ids)
{
    int64_t count = array_span(ids, 0);
    float block[IDS_AT_ONCE];
    for (int64_t first = 0; first < count; first += IDS_AT_ONCE) {
        int64_t size = min64(IDS_AT_ONCE, count - first);
        array_to_floats(ids, first, size, block);
        for (int64_t i = 0; i < size; i++)
            tokens_store(e->field, e->rows, e->count++, (int32_t)block[i]);
    }
}

/* A piece at a time, so that a long text is never held as 32-bit ids. */
static bool append_text(Encoder *e, const char *name, Bytes text)
{
    Arena arena = {0};
    TokenIds ids = {0};
    bool ok = true;
    for (size_t at = 0, size = 0; ok && at < text.size; at += size) {
        Bytes rest = {text.data + at, text.size - at};
        size = tokens_cut(e->field, rest, TEXT_AT_ONCE);
        ids.count = 0;
        ok = tokens_encode(&arena, e->field, name, (Bytes){rest.data, size}, &ids, e->cx->error);
        ok = ok && (e->count + ids.count <= e->capacity ||
                    context_fail(e->cx, "%s: has over two tokens for each byte", name));
        for (int i = 0; ok && i < ids.count; i++)
            tokens_store(e->field, e->rows, e->count++, ids.items[i]);
    }
    arena_free(&arena);
    return ok;
}

static bool is_stored_as(const Array *ids, const Field *field)
{
    int size = element_size(ids->type);
    bool is_integer = ids->type <= ELEMENT_I32;
    return is_integer && !ids->big_endian && size == field_element_bytes(field) &&
           (uintptr_t)ids->data % (unsigned)size == 0;
}

bool passages_encode(const DataContext *cx, Passages passages, const Field *field, int64_t spare,
                     const void **rows, int64_t *count)
{
    int64_t most = spare;
    VEC_EACH (passage, passages) {
        if (passage->largest_id >= field->classes.count)
            return context_fail(cx, "%s: has the id %" PRId64 ", but the vocabulary is only %d",
                                passage->path, passage->largest_id, field->classes.count);
        /* A published tokenizer may put a space before each character. */
        most += passage->ids.data ? array_span(&passage->ids, 0)
                                  : ((int64_t)passage->text.size + 1) * (field->tokenizer ? 2 : 1);
    }
    const Array *lone = &passages.items[0].ids;
    if (passages.items[0].is_lasting && !spare && is_stored_as(lone, field)) {
        *rows = lone->data;
        *count = most;
        return true;
    }
    Encoder e = {
        cx, field, .capacity = most - spare,
        .rows = storage_take(cx->arena, most, field_element_bytes(field), "the text", cx->error)};
    bool ok = e.rows != NULL;
    for (int i = 0; ok && i < passages.count; i++) {
        const Passage *passage = &passages.items[i];
        if (passage->ids.data) {
            append_ids(&e, &passage->ids);
            continue;
        }
        ok = append_text(&e, passage->path, passage->text) &&
             (!passage_needs_newline(passages, i) ||
              append_text(&e, passage->path, (Bytes){(const uint8_t *)"\n", 1}));
    }
    *rows = e.rows;
    *count = e.count;
    return ok;
}

bool passage_needs_newline(Passages passages, int index)
{
    Bytes text = passages.items[index].text;
    return index + 1 < passages.count && text.size && text.data[text.size - 1] != '\n';
}
