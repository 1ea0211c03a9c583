/* Reading tokenizer.json. Its truncation and padding are not read, since a field's shape decides
 * those; nor is its decoder, which follows from the model. */
#include "base/numbers.h"
#include "formats/format.h"
#include "formats/tokenizer/parts.h"
#include "formats/tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 256 << 20 };

typedef struct {
    Arena *arena;
    Tokenizer *tokenizer;
    Bpe *bpe; /* NULL for WordPiece */
    bool has_splitter;
    Error *error;
} Parser;

#define damaged(parser, ...)                                                                       \
    error_set((parser)->error, STATUS_INPUT, "the tokenizer is damaged: " __VA_ARGS__)

static bool lacks(Parser *parser, const char *setting, const char *value)
{
    return error_set(parser->error, STATUS_INPUT,
                     "the tokenizer has the %s '%s', which nntrain lacks; it reads byte-level BPE "
                     "and WordPiece",
                     setting, value);
}

static bool is_given(const Json *value)
{
    return value && value->kind != JSON_NULL;
}

static const char *type_of(const Json *stage)
{
    return json_string(json_get(stage, "type"), "");
}

static bool is_type(const Json *stage, const char *type)
{
    return strcmp(type_of(stage), type) == 0;
}

static bool flag(const Json *stage, const char *key, bool otherwise)
{
    return json_bool(json_get(stage, key), otherwise);
}

/* Reads a stage, or each of a Sequence, whose list is under `key`. */
static bool read_stages(Parser *parser, const Json *stage, const char *key,
                        bool (*read)(Parser *parser, const Json *stage))
{
    if (!is_type(stage, "Sequence"))
        return !is_given(stage) || read(parser, stage);
    const Json *list = json_get(stage, key);
    for (int i = 0; i < json_count(list); i++)
        if (!read(parser, json_at(list, i)))
            return false;
    return true;
}

static bool read_normalizer(Parser *parser, const Json *stage)
{
    Normalizer *normalizer = &parser->tokenizer->normalizer;
    bool is_first = memcmp(normalizer, &(Normalizer){0}, sizeof *normalizer) == 0;
    if (!is_first || !(is_type(stage, "NFC") || is_type(stage, "BertNormalizer")))
        return lacks(parser, is_first ? "normalizer" : "second normalizer", type_of(stage));
    bool lowercases = flag(stage, "lowercase", true);
    *normalizer = is_type(stage, "NFC")
                      ? (Normalizer){.composes = true}
                      : (Normalizer){.cleans = flag(stage, "clean_text", true),
                                     .spaces_ideographs = flag(stage, "handle_chinese_chars", true),
                                     .strips_accents = flag(stage, "strip_accents", lowercases),
                                     .lowercases = lowercases};
    return true;
}

/* A pattern that matches every character splits in the same way under either behaviour. */
static bool read_split(Parser *parser, const Json *stage)
{
    const char *regex = json_string(json_get(json_get(stage, "pattern"), "Regex"), "");
    const char *behavior = json_string(json_get(stage, "behavior"), "");
    if (strcmp(behavior, flag(stage, "invert", false) ? "Removed" : "Isolated") != 0)
        return lacks(parser, "Split behavior", behavior);
    parser->bpe->words = bpe_word_pattern(regex);
    return parser->bpe->words || lacks(parser, "Split pattern", regex);
}

static bool read_byte_level(Parser *parser, const Json *stage)
{
    Bpe *bpe = parser->bpe;
    bool splits = flag(stage, "use_regex", true);
    bpe->adds_space = flag(stage, "add_prefix_space", true);
    if (bpe->words && (splits || bpe->adds_space))
        return lacks(parser, "setting, after a Split,", splits ? "use_regex" : "add_prefix_space");
    bpe->words = splits ? WORDS_GPT2 : bpe->words;
    return true;
}

/* BPE has perhaps Digits, then perhaps Split, and last ByteLevel. */
static bool read_pre_tokenizer(Parser *parser, const Json *stage)
{
    Bpe *bpe = parser->bpe;
    bool is_unsplit = bpe && !parser->has_splitter && !bpe->words;
    if (is_unsplit && !bpe->digits && is_type(stage, "Digits")) {
        bpe->digits = flag(stage, "individual_digits", false) ? DIGITS_SINGLY : DIGITS_IN_RUNS;
        return true;
    }
    if (is_unsplit && is_type(stage, "Split"))
        return read_split(parser, stage);
    if (parser->has_splitter || !is_type(stage, bpe ? "ByteLevel" : "BertPreTokenizer"))
        return lacks(parser, "pre_tokenizer", type_of(stage));
    parser->has_splitter = true;
    return !bpe || read_byte_level(parser, stage);
}

static bool read_id(Parser *parser, const Json *json, int32_t *id)
{
    int64_t number = json_integer(json, -1);
    *id = (int32_t)clamp64(number, 0, TOKENIZER_MAX_SIZE);
    if (number < 0 || number >= TOKENIZER_MAX_SIZE)
        return damaged(parser, "an id is not a whole number below the limit of %d",
                       TOKENIZER_MAX_SIZE);
    parser->tokenizer->size = (int)max64(parser->tokenizer->size, *id + 1);
    return true;
}

static bool read_ids(Parser *parser, const Json *list, TokenIds *ids)
{
    for (int i = 0; i < json_count(list); i++) {
        int32_t id = 0;
        if (!read_id(parser, json_at(list, i), &id))
            return false;
        VEC_PUSH(parser->arena, *ids, id);
    }
    return true;
}

static bool read_template(Parser *parser, const Json *stage)
{
    const Json *pieces = json_get(stage, "single");
    TokenIds *side = &parser->tokenizer->before;
    for (int i = 0; i < json_count(pieces); i++) {
        const Json *token = json_get(json_at(pieces, i), "SpecialToken");
        const char *name = json_string(json_get(token, "id"), "");
        if (!token)
            side = &parser->tokenizer->after;
        else if (!read_ids(parser,
                           json_get(json_get(json_get(stage, "special_tokens"), name), "ids"),
                           side))
            return false;
    }
    return true;
}

static bool read_post_processor(Parser *parser, const Json *stage)
{
    if (is_type(stage, "TemplateProcessing"))
        return read_template(parser, stage);
    if (!is_type(stage, "BertProcessing") && !is_type(stage, "RobertaProcessing"))
        return is_type(stage, "ByteLevel") || lacks(parser, "post_processor", type_of(stage));
    int32_t first = 0;
    int32_t last = 0;
    if (!read_id(parser, json_at(json_get(stage, "cls"), 1), &first) ||
        !read_id(parser, json_at(json_get(stage, "sep"), 1), &last))
        return false;
    VEC_PUSH(parser->arena, parser->tokenizer->before, first);
    VEC_PUSH(parser->arena, parser->tokenizer->after, last);
    return true;
}

/* Checks every id, so that the tables by id can be made. */
static bool count_tokens(Parser *parser, const Json *vocabulary, const Json *added)
{
    int32_t id = 0;
    if (!json_count(vocabulary) || vocabulary->kind != JSON_OBJECT)
        return damaged(parser, "it has no vocabulary");
    for (int i = 0; i < vocabulary->count; i++)
        if (!read_id(parser, &vocabulary->items[i], &id))
            return false;
    for (int i = 0; i < json_count(added); i++)
        if (!read_id(parser, json_get(json_at(added, i), "id"), &id))
            return false;
    parser->tokenizer->tokens = ARENA_ARRAY(parser->arena, Span, parser->tokenizer->size);
    return true;
}

static void read_vocabulary(Parser *parser, const Json *vocabulary)
{
    Tokenizer *tokenizer = parser->tokenizer;
    for (int i = 0; i < vocabulary->count; i++) {
        const char *name = vocabulary->items[i].key;
        int32_t id = (int32_t)vocabulary->items[i].number;
        Span token =
            parser->bpe ? bpe_token_bytes(parser->arena, name) : (Span){name, strlen(name)};
        if (!token.size)
            continue;
        tokenizer->tokens[id] = token;
        table_intern(&tokenizer->ids, token.text, token.size, id);
        if (token.size > tokenizer->longest_token)
            tokenizer->longest_token = token.size;
    }
}

static int longer_first(const void *left, const void *right)
{
    const AddedToken *a = left;
    const AddedToken *b = right;
    return a->content.size == b->content.size ? a->id - b->id
                                              : (a->content.size < b->content.size) * 2 - 1;
}

static void sort_added(AddedTokens *added)
{
    for (int byte = 0; byte < BYTE_VALUES; byte++)
        if (added->starting[byte].count)
            qsort(added->starting[byte].items, (size_t)added->starting[byte].count,
                  sizeof(AddedToken), longer_first);
}

static bool read_added(Parser *parser, const Json *list)
{
    Tokenizer *tokenizer = parser->tokenizer;
    for (int i = 0; i < json_count(list); i++) {
        const Json *item = json_at(list, i);
        const char *content = json_string(json_get(item, "content"), "");
        if (flag(item, "single_word", false))
            return lacks(parser, "single_word token", content);
        AddedToken token = {{content, strlen(content)},
                            (int32_t)json_get(item, "id")->number,
                            flag(item, "lstrip", false),
                            flag(item, "rstrip", false)};
        tokenizer->tokens[token.id] = token.content;
        bool is_normalized = flag(item, "normalized", !flag(item, "special", false));
        if (is_normalized)
            token.content = normalize_text(parser->arena, &tokenizer->normalizer, token.content);
        AddedTokens *added = is_normalized ? &tokenizer->normalized : &tokenizer->raw;
        if (token.content.size)
            VEC_PUSH(parser->arena, added->starting[(uint8_t)token.content.text[0]], token);
    }
    sort_added(&tokenizer->raw);
    sort_added(&tokenizer->normalized);
    return true;
}

static int32_t find_spelled(const Parser *parser, Arena *scratch, const char *token)
{
    Span bytes = bpe_token_bytes(scratch, token);
    return bytes.size ? table_get(&parser->tokenizer->ids, bytes.text, bytes.size) : NO_TOKEN;
}

/* Older files have "left right", and newer ones ["left", "right"]. */
static bool read_merge(Parser *parser, Arena *scratch, const Json *merge, int rank)
{
    const char *joined = json_string(merge, "");
    size_t gap = strcspn(joined, " ");
    const char *left = json_string(json_at(merge, 0), arena_substring(scratch, joined, gap));
    const char *right = json_string(json_at(merge, 1), joined + gap + (joined[gap] == ' '));
    int32_t pair[] = {find_spelled(parser, scratch, left), find_spelled(parser, scratch, right)};
    int32_t merged = find_spelled(parser, scratch, arena_format(scratch, "%s%s", left, right));
    if (pair[0] == NO_TOKEN || pair[1] == NO_TOKEN || merged == NO_TOKEN)
        return damaged(parser, "merge %d is of tokens that its vocabulary lacks", rank + 1);
    parser->bpe->merged[table_intern(&parser->bpe->ranks, pair, sizeof pair, rank)] = merged;
    return true;
}

static bool read_bpe(Parser *parser, const Json *model)
{
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (int i = 0; i < COUNT_OF(affixes); i++)
        if (*json_string(json_get(model, affixes[i]), ""))
            return lacks(parser, "setting", affixes[i]);
    if (json_number(json_get(model, "dropout"), 0) != 0)
        return lacks(parser, "setting", "dropout");
    Bpe *bpe = parser->bpe;
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        bpe->of_byte[byte] = table_get(&parser->tokenizer->ids, &(uint8_t){(uint8_t)byte}, 1);
        if (bpe->of_byte[byte] == NO_TOKEN && is_given(json_get(model, "unk_token")))
            return lacks(parser, "setting", "unk_token");
    }
    const Json *merges = json_get(model, "merges");
    bpe->takes_whole_words = flag(model, "ignore_merges", false);
    bpe->merged = ARENA_ARRAY(parser->arena, int32_t, json_count(merges));
    Arena scratch = {0};
    bool ok = true;
    for (int rank = 0; ok && rank < json_count(merges); rank++)
        ok = read_merge(parser, &scratch, json_at(merges, rank), rank);
    arena_free(&scratch);
    return ok;
}

static bool read_word_piece(Parser *parser, const Json *model)
{
    const char *unknown = json_string(json_get(model, "unk_token"), "[UNK]");
    WordPiece *word_piece = ARENA_NEW(parser->arena, WordPiece);
    *word_piece = (WordPiece){json_string(json_get(model, "continuing_subword_prefix"), "##"),
                              table_get(&parser->tokenizer->ids, unknown, strlen(unknown)),
                              json_integer(json_get(model, "max_input_chars_per_word"), 100)};
    parser->tokenizer->word_piece = word_piece;
    return word_piece->unknown != NO_TOKEN ||
           damaged(parser, "its vocabulary lacks the token for unknown words, '%s'", unknown);
}

/* Older files do not name the model's type. */
static bool choose_model(Parser *parser, const Json *model)
{
    const char *type = type_of(model);
    if (!json_count(model))
        return damaged(parser, "it has no model");
    if (!*type)
        type = json_get(model, "merges")   ? "BPE"
               : json_get(model, "unk_id") ? "Unigram"
                                           : "WordPiece";
    if (strcmp(type, "BPE") != 0)
        return strcmp(type, "WordPiece") == 0 || lacks(parser, "model", type);
    parser->tokenizer->bpe = parser->bpe = ARENA_NEW(parser->arena, Bpe);
    parser->bpe->ranks.arena = parser->arena;
    return !flag(model, "byte_fallback", false) || lacks(parser, "setting", "byte_fallback");
}

bool tokenizer_from_json(Arena *arena, const Json *json, const Tokenizer **tokenizer, Error *error)
{
    Parser parser = {arena, ARENA_NEW(arena, Tokenizer), .error = error};
    parser.tokenizer->json = json;
    parser.tokenizer->ids.arena = arena;
    *tokenizer = parser.tokenizer;
    const Json *model = json_get(json, "model");
    const Json *added = json_get(json, "added_tokens");
    if (!choose_model(&parser, model) ||
        !read_stages(&parser, json_get(json, "normalizer"), "normalizers", read_normalizer) ||
        !read_stages(&parser, json_get(json, "pre_tokenizer"), "pretokenizers",
                     read_pre_tokenizer) ||
        (!parser.has_splitter && !lacks(&parser, "pre_tokenizer", "null")) ||
        !read_stages(&parser, json_get(json, "post_processor"), "processors",
                     read_post_processor) ||
        !count_tokens(&parser, json_get(model, "vocab"), added))
        return false;
    read_vocabulary(&parser, json_get(model, "vocab"));
    return (parser.bpe ? read_bpe(&parser, model) : read_word_piece(&parser, model)) &&
           read_added(&parser, added);
}

bool tokenizer_read(Arena *arena, const char *path, const Tokenizer **tokenizer, Error *error)
{
    Bytes bytes = {0};
    const Json *json = NULL;
    if (!file_read(arena, path, MAX_FILE_BYTES, &bytes, error) ||
        !format_parse_json(arena, path, bytes, &json, error))
        return false;
    return tokenizer_from_json(arena, json, tokenizer, error) || error_prefix(error, "%s", path);
}
