/* The normalisers: BERT's, and NFC. */
#include "base/numbers.h"
#include "formats/tokenizer/parts.h"

enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };

static bool is_invisible(int32_t character)
{
    utf8proc_category_t category = character_category_for_bert(character);
    bool separates = character == '\t' || character == '\n' || character == '\r';
    return character == REPLACEMENT_CHARACTER || (category >= UTF8PROC_CATEGORY_CC && !separates);
}

static bool is_ideograph(int32_t character)
{
    static const int32_t blocks[][2] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
    };
    for (int i = 0; i < COUNT_OF(blocks) && character >= blocks[i][0]; i++)
        if (character <= blocks[i][1])
            return true;
    return false;
}

static void put_character(Text *text, int32_t character)
{
    uint8_t bytes[4];
    text_append(text, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

/* The result is valid UTF-8, whatever the text was. */
static Span clean(Arena *arena, const Normalizer *normalizer, Span text)
{
    Text clean = {.arena = arena};
    while (text.size) {
        int32_t character;
        text = span_after(text, span_character(text, &character));
        if (normalizer->cleans && is_invisible(character))
            continue;
        bool stands_alone = normalizer->spaces_ideographs && is_ideograph(character);
        text_append(&clean, " ", stands_alone);
        put_character(&clean,
                      normalizer->cleans && character_is_space(character) ? ' ' : character);
        text_append(&clean, " ", stands_alone);
    }
    return (Span){text_string(&clean), clean.length};
}

static int32_t *decompose(Arena *arena, Span text, utf8proc_ssize_t *count)
{
    const uint8_t *bytes = (const uint8_t *)text.text;
    utf8proc_ssize_t size = (utf8proc_ssize_t)text.size;
    *count = max64(utf8proc_decompose(bytes, size, NULL, 0, UTF8PROC_DECOMPOSE), 0);
    int32_t *characters = ARENA_ARRAY(arena, int32_t, (size_t)*count + 1);
    utf8proc_decompose(bytes, size, characters, *count, UTF8PROC_DECOMPOSE);
    return characters;
}

static Span compose(Arena *arena, Span text)
{
    utf8proc_ssize_t count = 0;
    int32_t *characters = decompose(arena, text, &count);
    count = utf8proc_reencode(characters, count, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    return (Span){(const char *)characters, (size_t)max64(count, 0)};
}

static Span strip_accents(Arena *arena, Span text)
{
    Text bare = {.arena = arena};
    utf8proc_ssize_t count = 0;
    const int32_t *characters = decompose(arena, text, &count);
    for (utf8proc_ssize_t i = 0; i < count; i++)
        if (character_category_for_bert(characters[i]) != UTF8PROC_CATEGORY_MN)
            put_character(&bare, characters[i]);
    return (Span){text_string(&bare), bare.length};
}

/* One letter's lower case is two characters, of which utf8proc gives the first. */
static Span lowercase(Arena *arena, Span text)
{
    Text lower = {.arena = arena};
    while (text.size) {
        int32_t character;
        text = span_after(text, span_character(text, &character));
        put_character(&lower, utf8proc_tolower(character));
        if (character == DOTTED_CAPITAL_I)
            put_character(&lower, DOT_ABOVE);
    }
    return (Span){text_string(&lower), lower.length};
}

Span normalize_text(Arena *arena, const Normalizer *normalizer, Span text)
{
    if (normalizer->composes || normalizer->cleans || normalizer->spaces_ideographs ||
        normalizer->strips_accents)
        text = clean(arena, normalizer, text);
    if (normalizer->composes)
        text = compose(arena, text);
    if (normalizer->strips_accents)
        text = strip_accents(arena, text);
    return normalizer->lowercases ? lowercase(arena, text) : text;
}
