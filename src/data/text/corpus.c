#include "data/text/corpus.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/utf8.h"
#include "data/text/passage.h"
#include "data/text/published.h"

#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

enum { X, Y, FIELDS };
enum { CODE_POINTS = 0x110000, INVENTED_WINDOWS = 1 << 16 };

/* Some consecutive tokens. */
typedef struct {
    const char *start;
    int64_t count;
} Stretch;

static Fields describe(const DataContext *cx, Tokens tokens, Classes classes, int stored_bytes)
{
    Field *fields = ARENA_ARRAY(cx->arena, Field, FIELDS);
    fields[X] = (Field){
        "x",        1,         {cx->spec->text->window}, .classes = classes, .tokens = tokens,
        .scale = 1, .white = 1};
    tokens_choose_storage(&fields[X]);
    /* Ids that are wider than they need be are still used where they lie. */
    if (stored_bytes > field_element_bytes(&fields[X]) && stored_bytes <= (int)sizeof(int32_t)) {
        fields[X].bytes = false;
        fields[X].integer_bytes = stored_bytes;
    }
    fields[Y] = fields[X];
    fields[Y].name = "y";
    fields[Y].is_next_token = true;
    return (Fields){fields, FIELDS};
}

/* Those of every split, in the order of their code points. */
static Classes find_characters(const DataContext *cx, const Passages *splits)
{
    bool *occurs = ARENA_ARRAY(cx->scratch, bool, CODE_POINTS);
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        for (int i = 0; i < splits[split].count; i++) {
            occurs['\n'] |= passage_needs_newline(splits[split], i);
            for (const char *at = (const char *)splits[split].items[i].text.data; *at;) {
                uint32_t character = (uint8_t)*at;
                at += character < 0x80 ? 1 : utf8_read(at, &character);
                occurs[character] = true;
            }
        }
    }
    Names names = {0};
    for (int character = 0; character < CODE_POINTS; character++) {
        uint8_t bytes[4];
        if (occurs[character])
            VEC_PUSH(cx->arena, names,
                     arena_substring(cx->arena, (const char *)bytes,
                                     (size_t)utf8proc_encode_char(character, bytes)));
    }
    return (Classes){names.count, .names = names.items};
}

/* With a tokenizer, files of ids and files of text may both be read. */
static bool describe_published(const DataContext *cx, Fields *fields)
{
    Field tokens = {0};
    const Tree *stated = cx->spec->text->tree;
    if (cx->spec->text->tokens || cx->spec->text->vocabulary)
        return error_at(cx->error, stated->position,
                        "data.tokenizer decides the tokens and the vocabulary; remove them here");
    if (!published_tokens_take(cx, &tokens))
        return false;
    *fields = describe(cx, tokens.tokens, tokens.classes, 0);
    for (Field *field = (Field *)fields->items; field < fields->items + FIELDS; field++) {
        field->tokenizer = tokens.tokenizer;
        field->end_tokens = tokens.end_tokens;
        field->end_token_count = tokens.end_token_count;
    }
    return true;
}

static bool learn_fields(const DataContext *cx, const Passages *splits, Fields *fields)
{
    const TextOptions *options = cx->spec->text;
    const Array *first = &splits[SPLIT_TRAIN].items[0].ids;
    Tokens tokens = options->tokens ? options->tokens
                    : first->data   ? TOKENS_IDS
                                    : TOKENS_CHARACTERS;
    Classes classes = {tokens == TOKENS_BYTES ? UINT8_MAX + 1 : 0, .numeric = true};
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        VEC_EACH (passage, splits[split]) {
            if (!passage->ids.data != (tokens != TOKENS_IDS))
                return context_fail(cx, "%s: holds %s, but the tokens of this data are %s",
                                    passage->path, passage->ids.data ? "token ids" : "text",
                                    tokens == TOKENS_IDS ? "ids" : "read from text");
            classes.count = (int)max64(classes.count, passage->largest_id + 1);
        }
    }
    if (tokens == TOKENS_CHARACTERS)
        classes = find_characters(cx, splits);
    if (tokens == TOKENS_IDS && options->vocabulary)
        classes.count = options->vocabulary;
    *fields = describe(cx, tokens, classes, first->data ? element_size(first->type) : 0);
    return classes.count > 1 ||
           context_fail(cx, "%s: has fewer than two different tokens, so there is nothing to learn",
                        splits[SPLIT_TRAIN].items[0].path);
}

/* A run counts its samples with 32 bits, so the windows of a huge text start further apart. */
static Split cut_windows(const DataContext *cx, const Field *x, Stretch text, int64_t stride)
{
    int64_t starts = text.count - x->dim[0];
    stride = max64(stride, ceil_div(starts, INT32_MAX));
    const void **rows = (const void **)ARENA_ARRAY(cx->arena, void *, FIELDS);
    rows[X] = text.start;
    rows[Y] = text.start + field_element_bytes(x);
    return (Split){ceil_div(starts, stride), rows, {.stride = stride}};
}

static bool add_split(const DataContext *cx, const Field *x, SplitId split, const char *what,
                      Stretch text, Split *splits)
{
    if (text.count <= x->dim[0])
        return error_at(cx->error, tree_position(cx->spec->text->tree, "window"),
                        "a window of %" PRId64 " tokens and the one after it is longer than %s, "
                        "which has %" PRId64 "; shorten data.text.window, or give it more text",
                        x->dim[0], what, text.count);
    Split windows =
        cut_windows(cx, x, text, split == SPLIT_TRAIN ? cx->spec->text->stride : x->dim[0]);
    if (split == SPLIT_TRAIN && cx->spec->limit)
        windows.count = min64(windows.count, cx->spec->limit);
    splits[split] = windows;
    return true;
}

/* The end of the text is held out, since windows from all over it would overlap those of train. */
static bool add_passages(const DataContext *cx, const Field *x, SplitId split, const char *path,
                         Passages passages, Split *splits)
{
    const void *rows = NULL;
    int64_t count = 0;
    if (!passages_encode(cx, passages, x, 0, &rows, &count))
        return false;
    if (split != SPLIT_TRAIN || cx->spec->holdout == 0 || count <= x->dim[0])
        return add_split(cx, x, split, path, (Stretch){rows, count}, splits);
    int64_t kept = (int64_t)((double)count * (1 - cx->spec->holdout));
    Stretch held_out = {(const char *)rows + kept * field_element_bytes(x), count - kept};
    return add_split(cx, x, SPLIT_TRAIN,
                     arena_format(cx->scratch, "what data.holdout leaves of %s", path),
                     (Stretch){rows, kept}, splits) &&
           add_split(cx, x, SPLIT_VAL,
                     arena_format(cx->scratch, "the part of %s that data.holdout takes", path),
                     held_out, splits);
}

static bool check_trained(const DataContext *cx)
{
    Fields trained = cx->request->trained;
    return !trained.count ||
           (trained.count == FIELDS && trained.items[X].tokens && trained.items[Y].is_next_token &&
            field_row_bytes(&trained.items[X]) == field_row_bytes(&trained.items[Y])) ||
           error_at(cx->error, cx->spec->text->tree->position,
                    "the model was not trained on a text; remove data.text");
}

bool corpus_load(const DataContext *cx, const char *root, Fields *fields, Split splits[SPLIT_COUNT],
                 Names *paths)
{
    TextFiles files[SPLIT_COUNT] = {0};
    Passages passages[SPLIT_COUNT] = {0};
    if (!check_trained(cx) || !text_files_find(cx, root, files))
        return false;
    /* A tokenizer is read first, since its size decides how wide the ids in a file are. */
    *fields = cx->request->trained;
    if (!fields->count && cx->spec->tokenizer && !describe_published(cx, fields))
        return false;
    const Field *known = fields->count ? &fields->items[X] : NULL;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!files[split].path)
            continue;
        if (!passages_read(cx, files[split], known, &passages[split]))
            return false;
        VEC_PUSH(cx->arena, *paths, arena_string(cx->arena, files[split].path));
        VEC_EACH (passage, passages[split])
            if (passage->path != files[split].path)
                VEC_PUSH(cx->arena, *paths, arena_string(cx->arena, passage->path));
    }
    if (!cx->request->trained.count && !passages[SPLIT_TRAIN].count)
        return context_fail(cx, "the text has no train split; give data.path or data.train");
    if (!known && !learn_fields(cx, passages, fields))
        return false;
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (passages[split].count &&
            !add_passages(cx, &fields->items[X], split, files[split].path, passages[split], splits))
            return false;
    return true;
}

bool corpus_invent(const DataContext *cx, Fields *fields, Split *train)
{
    const TextOptions *options = cx->spec->text;
    bool is_stated = options->vocabulary && options->tokens != TOKENS_BYTES;
    Classes classes = {is_stated ? options->vocabulary : UINT8_MAX + 1, .numeric = true};
    *fields = describe(cx, options->tokens == TOKENS_BYTES ? TOKENS_BYTES : TOKENS_IDS, classes, 0);
    if (cx->spec->tokenizer && !describe_published(cx, fields))
        return false;
    const Field *x = &fields->items[X];
    int64_t count = INVENTED_WINDOWS + options->window;
    char *rows = memory_take(cx->arena, count, field_element_bytes(x), "the text", cx->error);
    if (!rows)
        return false;
    for (int64_t i = 0; i < count; i++)
        tokens_store(x, rows, i,
                     (int32_t)(random_scramble((uint32_t)i) % (uint32_t)x->classes.count));
    *train = cut_windows(cx, x, (Stretch){rows, count}, 1);
    return true;
}

/* A last window that is not full ends in the first token. No earlier step can see that. */
static bool read_samples(const DataContext *cx, const Field *field, TextFiles files,
                         const void **rows, int64_t *windows)
{
    int64_t window = field->dim[0];
    Passages passages = {0};
    int64_t count = 0;
    if (!passages_read(cx, files, field, &passages))
        return false;
    VEC_EACH (passage, passages)
        if (passage->ids.rank > 1 && array_span(&passage->ids, 1) != window)
            return context_fail(
                cx, "%s: its rows have %" PRId64 " tokens, but the model's window is %" PRId64,
                passage->path, array_span(&passage->ids, 1), window);
    if (!passages_encode(cx, passages, field, window, rows, &count))
        return false;
    if (count % window)
        context_note(cx,
                     "%s ends after %" PRId64
                     " steps of the last window, so the later ones mean nothing",
                     files.path, count % window);
    *windows = ceil_div(count, window);
    return count || context_fail(cx, "%s: holds no tokens", files.path);
}

bool corpus_samples(const DataContext *cx, Sources sources, Split *split)
{
    Fields fields = cx->request->trained;
    if (!check_trained(cx))
        return false;
    *split = (Split){.rows = (const void **)ARENA_ARRAY(cx->arena, void *, fields.count)};
    for (int field = 0; field < fields.count; field++) {
        TextFiles files = {0};
        int64_t windows = 0;
        VEC_EACH (source, sources)
            if (strcmp((*source)->field, fields.items[field].name) == 0 &&
                !text_files_list(cx, (*source)->name, &files))
                return false;
        if (!files.path)
            continue;
        if (!read_samples(cx, &fields.items[field], files, &split->rows[field], &windows))
            return false;
        if (split->count && split->count != windows)
            return context_fail(cx, "x has %" PRId64 " windows, but y has %" PRId64, split->count,
                                windows);
        split->count = windows;
    }
    return true;
}
