/* BERT's tokenizer. Words end at spaces and punctuation, and each is spelled from its start with
 * the longest pieces that the vocabulary has. */
#include "formats/tokenizer/parts.h"

#include <ctype.h>
#include <string.h>

/* ASCII's symbols, such as $, count too. */
static bool is_punctuation(int32_t character)
{
    utf8proc_category_t category = character_category_for_bert(character);
    return character < 0x80 ? ispunct(character)
                            : category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/* The longest piece that starts `rest`, whose bytes `size` gets; or NO_TOKEN. `key` is a buffer. */
static int32_t longest_piece(const Tokenizer *tokenizer, Text *key, const char *prefix, Span rest,
                             size_t *size)
{
    size_t most = rest.size < tokenizer->longest_token ? rest.size : tokenizer->longest_token;
    key->length = 0;
    text_puts(key, prefix);
    text_append(key, rest.text, most);
    for (*size = most; *size; --*size) {
        int32_t id = table_get(&tokenizer->ids, key->bytes, key->length - most + *size);
        if (id != TABLE_ABSENT)
            return id;
    }
    return NO_TOKEN;
}

/* A word of which any part cannot be spelled is unknown as a whole. */
static void encode_word(Encoding *encoding, Text *key, Span word, int64_t characters)
{
    const WordPiece *model = encoding->tokenizer->word_piece;
    int start = encoding->ids->count;
    for (const char *prefix = ""; word.size; prefix = model->prefix) {
        size_t size = 0;
        int32_t id = characters > model->longest_word
                         ? NO_TOKEN
                         : longest_piece(encoding->tokenizer, key, prefix, word, &size);
        if (id == NO_TOKEN) {
            encoding->ids->count = start;
            id = model->unknown;
            size = word.size;
        }
        VEC_PUSH(encoding->arena, *encoding->ids, id);
        word = span_after(word, size);
    }
}

void word_piece_encode(Encoding *encoding, Span text)
{
    Text key = {.arena = encoding->scratch};
    Span word = {text.text, 0};
    int64_t characters = 0;
    while (text.size) {
        int32_t character;
        Span next = {text.text, span_character(text, &character)};
        text = span_after(text, next.size);
        bool is_mark = is_punctuation(character);
        if (!is_mark && !character_is_space(character)) {
            word.size += next.size;
            characters++;
            continue;
        }
        encode_word(encoding, &key, word, characters);
        if (is_mark)
            encode_word(encoding, &key, next, 1);
        word = (Span){text.text, 0};
        characters = 0;
    }
    encode_word(encoding, &key, word, characters);
}
