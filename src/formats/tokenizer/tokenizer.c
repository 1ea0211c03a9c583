#include "formats/tokenizer/tokenizer.h"

#include "base/numbers.h"
#include "formats/tokenizer/parts.h"

#include <string.h>

const Json *tokenizer_json(const Tokenizer *tokenizer)
{
    return tokenizer->json;
}

int tokenizer_size(const Tokenizer *tokenizer)
{
    return tokenizer->size;
}

static const AddedToken *added_at(const AddedTokens *added, Span text)
{
    VEC_EACH (token, added->starting[(uint8_t)text.text[0]])
        if (token->content.size <= text.size &&
            memcmp(token->content.text, text.text, token->content.size) == 0)
            return token;
    return NULL;
}

static Span without_leading_space(Span text)
{
    while (text.size) {
        int32_t character;
        size_t size = span_character(text, &character);
        if (!character_is_space(character))
            break;
        text = span_after(text, size);
    }
    return text;
}

static Span without_trailing_space(Span text)
{
    size_t kept = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t character;
        at += span_character(span_after(text, at), &character);
        kept = character_is_space(character) ? kept : at;
    }
    return (Span){text.text, kept};
}

typedef void Encoder(Encoding *encoding, Span text);

/* Gives the added tokens their ids, and has `between` encode what is between them. */
static void cut_at_added(Encoding *encoding, const AddedTokens *added, Span text, Encoder *between)
{
    for (size_t at = 0; at < text.size;) {
        const AddedToken *token = added_at(added, span_after(text, at));
        if (!token) {
            at++;
            continue;
        }
        Span before = {text.text, at};
        between(encoding, token->takes_left ? without_trailing_space(before) : before);
        VEC_PUSH(encoding->arena, *encoding->ids, token->id);
        text = span_after(text, at + token->content.size);
        text = token->takes_right ? without_leading_space(text) : text;
        at = 0;
    }
    between(encoding, text);
}

static void encode_raw(Encoding *encoding, Span text)
{
    const Tokenizer *tokenizer = encoding->tokenizer;
    cut_at_added(encoding, &tokenizer->normalized,
                 normalize_text(encoding->scratch, &tokenizer->normalizer, text),
                 tokenizer->bpe ? bpe_encode : word_piece_encode);
}

void tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Arena *arena,
                      TokenIds *ids)
{
    Arena scratch = {0};
    cut_at_added(&(Encoding){tokenizer, arena, &scratch, ids}, &tokenizer->raw, (Span){text, size},
                 encode_raw);
    arena_free(&scratch);
}

void tokenizer_encode_input(const Tokenizer *tokenizer, const char *text, size_t size, int64_t most,
                            Arena *arena, TokenIds *ids)
{
    int start = ids->count;
    VEC_EACH (id, tokenizer->before)
        VEC_PUSH(arena, *ids, *id);
    tokenizer_encode(tokenizer, text, size, arena, ids);
    ids->count = start + (int)clamp64(most - tokenizer->after.count, 0, ids->count - start);
    VEC_EACH (id, tokenizer->after)
        if (ids->count - start < most)
            VEC_PUSH(arena, *ids, *id);
}

void tokenizer_decode(const Tokenizer *tokenizer, int32_t id, Text *text)
{
    if (id < 0 || id >= tokenizer->size || !tokenizer->tokens[id].size)
        return;
    Span token = tokenizer->tokens[id];
    const char *prefix = tokenizer->word_piece ? tokenizer->word_piece->prefix : "";
    if (strncmp(token.text, prefix, strlen(prefix)) == 0)
        token = span_after(token, strlen(prefix));
    else
        text_puts(text, " ");
    text_append(text, token.text, token.size);
}
