#include "formats/tokenizer/tokenizer.h"

#include "base/file.h"
#include "base/numbers.h"
#include "support/test.h"

#include <string.h>

#define TOKENIZERS "tests/fuzz/corpus/tokenizer/"

static const Json *parse(Arena *arena, const char *text)
{
    const Json *json = NULL;
    Error error;
    CHECK_OK(json_parse(arena, text, strlen(text), &json, &error), error);
    return json;
}

static const Tokenizer *load(Arena *arena, const char *path)
{
    const Tokenizer *tokenizer = NULL;
    Error error;
    CHECK_OK(tokenizer_read(arena, path, &tokenizer, &error), error);
    return tokenizer;
}

static TokenIds encode(Arena *arena, const Tokenizer *tokenizer, const char *text, int64_t most)
{
    TokenIds ids = {0};
    tokenizer_encode_input(tokenizer, text, strlen(text), most, arena, &ids);
    return ids;
}

static const char *decode(Arena *arena, const Tokenizer *tokenizer, TokenIds ids)
{
    Text text = {.arena = arena};
    VEC_EACH (id, ids)
        tokenizer_decode(tokenizer, *id, &text);
    return text_string(&text);
}

/* scripts/fixtures/make-tokenizers.py recorded them. */
TEST(ids_are_those_of_the_tokenizers_package)
{
    Bytes bytes = {0};
    Error error;
    CHECK_OK(file_read(arena, "tests/formats/token_ids.json", FILE_NO_LIMIT, &bytes, &error),
             error);
    const Json *cases = parse(arena, (const char *)bytes.data);
    CHECK(json_count(cases) > 0);
    for (int i = 0; i < json_count(cases); i++) {
        const char *path = json_string(json_get(json_at(cases, i), "tokenizer"), "");
        const char *text = json_string(json_get(json_at(cases, i), "text"), "");
        const Json *wanted = json_get(json_at(cases, i), "ids");
        test_context("%s on '%s'", path, text);
        TokenIds ids = encode(arena, load(arena, path), text, INT32_MAX);
        CHECK_INT(ids.count, json_count(wanted));
        for (int at = 0; at < ids.count; at++)
            CHECK_INT(ids.items[at], json_integer(json_at(wanted, at), -1));
    }
}

TEST(bytes_come_back_as_they_went_in)
{
    const Tokenizer *tokenizer = load(arena, TOKENIZERS "bpe.json");
    const char *text = "It's  caf\xc3\xa9 \xff\xc3 the<end>\n\n";
    CHECK_STRING(decode(arena, tokenizer, encode(arena, tokenizer, text, INT32_MAX)), text);
}

TEST(a_long_input_keeps_its_closing_token)
{
    const Tokenizer *tokenizer = load(arena, TOKENIZERS "word-piece.json");
    CHECK_STRING(decode(arena, tokenizer, encode(arena, tokenizer, "A b c, d", 4)),
                 " [CLS] a b [SEP]");
    CHECK_STRING(decode(arena, tokenizer, encode(arena, tokenizer, "Hello", 40)),
                 " [CLS] hello [SEP]");
    CHECK_INT(encode(arena, tokenizer, "a b", 1).count, 1);
}

TEST(what_would_give_other_ids_is_refused_by_name)
{
#define BPE(settings) "\"model\": {\"vocab\": {\"a\": 0}, \"merges\": []" settings "}"
#define BYTES "\"pre_tokenizer\": {\"type\": \"ByteLevel\"}, "
    static const char *const cases[][2] = {
        {"\"model\": {\"type\": \"Unigram\"}", "the model 'Unigram'"},
        {BPE(""), "the pre_tokenizer 'null'"},
        {"\"pre_tokenizer\": {\"type\": \"Metaspace\"}, " BPE(""), "'Metaspace'"},
        {"\"normalizer\": {\"type\": \"NFKC\"}, " BYTES BPE(""), "the normalizer 'NFKC'"},
        {"\"pre_tokenizer\": {\"type\": \"Split\", \"behavior\": \"Isolated\", "
         "\"pattern\": {\"Regex\": \"a+\"}}, " BPE(""),
         "the Split pattern 'a+'"},
        {BYTES BPE(", \"byte_fallback\": true"), "'byte_fallback'"},
        {BYTES BPE(", \"dropout\": 0.1"), "'dropout'"},
        {BYTES BPE(", \"end_of_word_suffix\": \"</w>\""), "'end_of_word_suffix'"},
        {BYTES "\"model\": {\"vocab\": {\"a\": 0}, \"merges\": [\"a b\"]}", "merge 1"},
        {BYTES "\"model\": {\"vocab\": {\"a\": 1e9}, \"merges\": []}", "the limit of 1048576"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Tokenizer *tokenizer = NULL;
        Error error;
        test_context("%s", cases[i][0]);
        CHECK(!tokenizer_from_json(arena, parse(arena, arena_format(arena, "{%s}", cases[i][0])),
                                   &tokenizer, &error));
        CHECK_CONTAINS(error.message, cases[i][1]);
    }
}
