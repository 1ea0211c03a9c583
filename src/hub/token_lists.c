#include "hub/token_lists.h"

#include "base/numbers.h"
#include "formats/format.h"
#include "formats/text_decode.h"
#include "hub/folder.h"
#include "hub/settings.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LIST_BYTES = 64 << 20 };
enum { PAD, UNKNOWN, FIRST, LAST, MASK, BEGIN, END, SPECIAL_COUNT };

static const struct {
    const char *key, *usual;
} specials[] = {
    [PAD] = {"pad_token", "[PAD]"},         [UNKNOWN] = {"unk_token", "[UNK]"},
    [FIRST] = {"cls_token", "[CLS]"},       [LAST] = {"sep_token", "[SEP]"},
    [MASK] = {"mask_token", "[MASK]"},      [BEGIN] = {"bos_token", "<|endoftext|>"},
    [END] = {"eos_token", "<|endoftext|>"},
};

typedef struct {
    Arena *arena;
    const char *folder;
    const Json *settings, *special_names, *added; /* the folder's other files, or NULL */
    const Json *vocabulary;                       /* from tokens to ids */
    JsonWriter json;
    Error *error;
} Converter;

static bool read_lines(const Converter *c, const char *name, Names *lines)
{
    const char *path = path_join(c->arena, c->folder, name);
    Bytes bytes = {0};
    char *text = NULL;
    if (!file_read(c->arena, path, MAX_LIST_BYTES, &bytes, c->error) ||
        (format_of(bytes) != FORMAT_TEXT &&
         !format_refuse(path, bytes, "a list of tokens", c->error)) ||
        !text_decode(c->arena, path, bytes, NULL, &text, c->error))
        return false;
    *lines = text_lines(c->arena, text);
    VEC_EACH (line, *lines) {
        size_t length = strlen(*line);
        while (length && strchr(" \t", (*line)[length - 1]))
            length--;
        *line = arena_substring(c->arena, *line, length);
    }
    return true;
}

/* Either file may name it, as a string or as a token with options. */
static const char *special_name(const Converter *c, int special)
{
    const Json *given = settings_get(c->arena, c->settings, specials[special].key);
    given = given ? given : json_get(c->special_names, specials[special].key);
    return json_string(given, json_string(json_get(given, "content"), specials[special].usual));
}

static const Json *id_of(const Converter *c, const char *token)
{
    const Json *id = json_get(c->added, token);
    return id ? id : json_get(c->vocabulary, token);
}

static bool is_special(const Converter *c, const char *token)
{
    const Json *more = json_get(c->special_names, "additional_special_tokens");
    bool found = false;
    for (int i = 0; i < SPECIAL_COUNT; i++)
        found |= strcmp(token, special_name(c, i)) == 0;
    for (int i = 0; i < json_count(more); i++)
        found |= strcmp(token, json_string(json_at(more, i), "")) == 0;
    return found;
}

static void put_added_token(Converter *c, const char *token)
{
    if (!id_of(c, token))
        return;
    json_begin_object(&c->json, NULL);
    json_put_value(&c->json, "id", id_of(c, token));
    json_put_string(&c->json, "content", token);
    json_put_bool(&c->json, "special", is_special(c, token));
    json_end_object(&c->json);
}

/* Later folders list them all in the settings, by id and with their options. */
static void put_added_tokens(Converter *c)
{
    const Json *listed = json_get(c->settings, "added_tokens_decoder");
    json_begin_array(&c->json, "added_tokens");
    for (int i = 0; i < json_count(listed) && listed->kind == JSON_OBJECT; i++) {
        const Json *token = &listed->items[i];
        json_put_value(
            &c->json, NULL,
            settings_with(c->arena, token, "id", SETTING_NUMBER(strtol(token->key, NULL, 10))));
    }
    for (int i = 0; !json_count(listed) && i < SPECIAL_COUNT; i++)
        put_added_token(c, special_name(c, i));
    for (int i = 0; !json_count(listed) && i < json_count(c->added) && c->added->items[i].key; i++)
        put_added_token(c, c->added->items[i].key);
    json_end_array(&c->json);
}

static bool put_word_piece(Converter *c)
{
    JsonWriter *json = &c->json;
    Names tokens = {0};
    if (!read_lines(c, "vocab.txt", &tokens))
        return false;
    Json *ids = ARENA_ARRAY(c->arena, Json, tokens.count);
    for (int id = 0; id < tokens.count; id++)
        ids[id] = (Json){JSON_NUMBER, .key = tokens.items[id], .number = id};
    c->vocabulary =
        arena_copy(c->arena, &(Json){JSON_OBJECT, tokens.count, .items = ids}, sizeof(Json));
    for (int i = UNKNOWN; i <= LAST; i++)
        if (!id_of(c, special_name(c, i)))
            return error_set(c->error, STATUS_INPUT, "%s/vocab.txt lacks the token %s", c->folder,
                             special_name(c, i));
    json_put_raw(json, "normalizer", "{\"type\":\"BertNormalizer\"}");
    json_put_raw(json, "pre_tokenizer", "{\"type\":\"BertPreTokenizer\"}");
    json_begin_object(json, "post_processor");
    json_put_string(json, "type", "BertProcessing");
    for (int i = FIRST; i <= LAST; i++) {
        json_begin_array(json, i == FIRST ? "cls" : "sep");
        json_put_string(json, NULL, special_name(c, i));
        json_put_value(json, NULL, id_of(c, special_name(c, i)));
        json_end_array(json);
    }
    json_end_object(json);
    json_begin_object(json, "model");
    json_put_string(json, "type", "WordPiece");
    json_put_string(json, "unk_token", special_name(c, UNKNOWN));
    json_put_value(json, "vocab", c->vocabulary);
    json_end_object(json);
    return true;
}

static bool put_bpe(Converter *c)
{
    JsonWriter *json = &c->json;
    Names merges = {0};
    if (!hub_read_json(c->arena, c->folder, "vocab.json", &c->vocabulary, c->error) ||
        !read_lines(c, "merges.txt", &merges))
        return false;
    json_put_raw(json, "pre_tokenizer", "{\"type\":\"ByteLevel\",\"add_prefix_space\":false}");
    json_begin_object(json, "model");
    json_put_string(json, "type", "BPE");
    json_put_value(json, "vocab", c->vocabulary);
    json_begin_array(json, "merges");
    VEC_EACH (merge, merges)
        if (**merge && strncmp(*merge, "#version", strlen("#version")) != 0)
            json_put_string(json, NULL, *merge);
    json_end_array(json);
    json_end_object(json);
    return true;
}

/* Other tokenizers have lists of the same names, and split a text in other ways. */
static bool check_class(const Converter *c, const char *usual)
{
    const char *class = json_string(json_get(c->settings, "tokenizer_class"), usual);
    const char *unusual = NULL;
    if (!strstr(class, usual))
        unusual = class;
    else if (!json_bool(json_get(c->settings, "do_basic_tokenize"), true))
        unusual = "do_basic_tokenize: false";
    else if (json_bool(json_get(c->settings, "add_bos_token"), false))
        unusual = "add_bos_token: true";
    return !unusual || error_set(c->error, STATUS_INPUT,
                                 "%s has no tokenizer.json, and its tokenizer has %s, which "
                                 "nntrain lacks; transformers' save_pretrained writes that file",
                                 c->folder, unusual);
}

bool token_lists_read(Arena *arena, const char *folder, const Json *settings,
                      const Json **tokenizer, Error *error)
{
    Text text = {.arena = arena};
    Converter c = {arena, folder, settings, .json.text = &text, .error = error};
    bool is_word_piece = hub_has(arena, folder, "vocab.txt");
    if (!is_word_piece && !hub_has(arena, folder, "vocab.json"))
        return error_set(error, STATUS_INPUT,
                         "%s has no tokenizer.json, vocab.txt or vocab.json; copy the tokenizer's "
                         "files there from the model that this one was made from",
                         folder);
    json_begin_object(&c.json, NULL);
    if (!check_class(&c, is_word_piece ? "BertTokenizer" : "GPT2Tokenizer") ||
        !hub_read_json(arena, folder, "special_tokens_map.json", &c.special_names, error) ||
        !hub_read_json(arena, folder, "added_tokens.json", &c.added, error) ||
        !(is_word_piece ? put_word_piece : put_bpe)(&c))
        return false;
    put_added_tokens(&c);
    json_end_object(&c.json);
    return json_parse(arena, text.bytes, text.length, tokenizer, error) ||
           error_prefix(error, "%s", folder);
}
