/* A folder's tokenizer. Older BERTs have only a list of tokens and their settings, from which this
 * makes the tokenizer.json that transformers would. */
#include "base/numbers.h"
#include "formats/format.h"
#include "hub/folder.h"

#include <string.h>
#include <unistd.h>

#define VOCABULARY "vocab.txt"

enum { MAX_VOCABULARY_BYTES = 64 << 20 };
enum { PAD, UNKNOWN, FIRST, LAST, MASK, MARK_COUNT };

static const struct {
    const char *key, *usual;
} mark_settings[] = {
    [PAD] = {"pad_token", "[PAD]"},    [UNKNOWN] = {"unk_token", "[UNK]"},
    [FIRST] = {"cls_token", "[CLS]"},  [LAST] = {"sep_token", "[SEP]"},
    [MASK] = {"mask_token", "[MASK]"},
};

/* A special token. */
typedef struct {
    const char *token;
    int id; /* -1 until it is met */
} Mark;

static void put_model(JsonWriter *json, const char *lines, Mark *marks)
{
    json_begin_object(json, "model");
    json_put_string(json, "type", "WordPiece");
    json_put_string(json, "unk_token", marks[UNKNOWN].token);
    json_begin_object(json, "vocab");
    for (int id = 0; *lines; id++) {
        size_t length = strcspn(lines, "\n");
        const char *token = arena_substring(json->text->arena, lines,
                                            length - (length && lines[length - 1] == '\r'));
        json_put_integer(json, token, id);
        for (int i = 0; i < MARK_COUNT; i++)
            marks[i].id = strcmp(token, marks[i].token) == 0 ? id : marks[i].id;
        lines += length + (lines[length] == '\n');
    }
    json_end_object(json);
    json_end_object(json);
}

static void put_marks(JsonWriter *json, const Mark *marks)
{
    json_begin_array(json, "added_tokens");
    for (const Mark *mark = marks; mark < marks + MARK_COUNT; mark++) {
        if (mark->id < 0)
            continue;
        json_begin_object(json, NULL);
        json_put_integer(json, "id", mark->id);
        json_put_string(json, "content", mark->token);
        json_put_bool(json, "special", true);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_object(json, "post_processor");
    json_put_string(json, "type", "BertProcessing");
    for (int i = FIRST; i <= LAST; i++) {
        json_begin_array(json, i == FIRST ? "cls" : "sep");
        json_put_string(json, NULL, marks[i].token);
        json_put_integer(json, NULL, marks[i].id);
        json_end_array(json);
    }
    json_end_object(json);
}

static Text describe(Arena *arena, const char *lines, const Json *settings)
{
    Mark marks[MARK_COUNT];
    for (int i = 0; i < MARK_COUNT; i++) {
        const Json *given = json_get(settings, mark_settings[i].key);
        const char *token = json_string(json_get(given, "content"), mark_settings[i].usual);
        marks[i] = (Mark){json_string(given, token), -1};
    }
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "normalizer");
    json_put_string(&json, "type", "BertNormalizer");
    json_put_value(&json, "lowercase", json_get(settings, "do_lower_case"));
    json_put_value(&json, "strip_accents", json_get(settings, "strip_accents"));
    json_put_value(&json, "handle_chinese_chars", json_get(settings, "tokenize_chinese_chars"));
    json_end_object(&json);
    json_put_raw(&json, "pre_tokenizer", "{\"type\":\"BertPreTokenizer\"}");
    put_model(&json, lines, marks);
    put_marks(&json, marks);
    json_end_object(&json);
    return text;
}

static bool read_list(Arena *arena, const char *folder, const Tokenizer **tokenizer, Error *error)
{
    const char *path = path_join(arena, folder, VOCABULARY);
    const Json *settings = NULL;
    Bytes bytes = {0};
    if (!hub_read_json(arena, folder, "tokenizer_config.json", &settings, error) ||
        !file_read(arena, path, MAX_VOCABULARY_BYTES, &bytes, error))
        return false;
    if (format_of(bytes) != FORMAT_TEXT)
        return format_refuse(path, bytes, "a list of tokens", error);
    const char *class = json_string(json_get(settings, "tokenizer_class"), "BertTokenizer");
    if (!strstr(class, "BertTokenizer") ||
        !json_bool(json_get(settings, "do_basic_tokenize"), true))
        return error_set(error, STATUS_INPUT,
                         "%s has no " HUB_TOKENIZER ", and its %s is not BERT's usual tokenizer",
                         folder, class);
    Text text = describe(arena, (const char *)bytes.data, settings);
    const Json *json = NULL;
    return (json_parse(arena, text.bytes, text.length, &json, error) &&
            tokenizer_from_json(arena, json, tokenizer, error)) ||
           error_prefix(error, "%s", path);
}

bool hub_read_tokenizer(Arena *arena, const char *path, const Tokenizer **tokenizer, Error *error)
{
    FileKind kind = FILE_ABSENT;
    const char *folder = NULL;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind != FILE_FOLDER)
        return tokenizer_read(arena, path, tokenizer, error);
    if (!hub_locate(arena, path, &folder, error))
        return false;
    const char *whole = path_join(arena, folder, HUB_TOKENIZER);
    bool has_list = access(path_join(arena, folder, VOCABULARY), F_OK) == 0;
    return has_list && access(whole, F_OK) != 0 ? read_list(arena, folder, tokenizer, error)
                                                : tokenizer_read(arena, whole, tokenizer, error);
}
