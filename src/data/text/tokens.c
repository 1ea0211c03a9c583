#include "data/text/tokens.h"

#include "base/utf8.h"
#include "data/text/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { ASCII = 128, LISTED_CHARACTERS = 8 };

Bytes tokens_tidy(Arena *arena, Tokens tokens, char *text)
{
    const uint8_t first_of_accents = 0xCC; /* U+0300 starts with this byte */
    bool may_compose = false;
    char *out = text;
    for (const char *at = text; *at; at++) {
        may_compose |= (uint8_t)*at >= first_of_accents;
        if (*at != '\r' || at[1] != '\n')
            *out++ = *at == '\r' ? '\n' : *at;
    }
    *out = '\0';
    char *composed =
        may_compose && tokens == TOKENS_CHARACTERS ? (char *)utf8proc_NFC((uint8_t *)text) : NULL;
    const char *tidy = composed ? arena_string(arena, composed) : text;
    free(composed);
    return (Bytes){(const uint8_t *)tidy, strlen(tidy)};
}

size_t tokens_cut(const Field *field, Bytes text, size_t size)
{
    /* Every published tokenizer ends a word where a space follows a letter. */
    for (; field->tokenizer && size < text.size; size++)
        if (text.data[size] == ' ' && size && isalpha(text.data[size - 1]))
            return size;
    if (size >= text.size || (field->tokens != TOKENS_BYTES && field->tokens != TOKENS_CHARACTERS))
        return text.size;
    while (size < text.size && (text.data[size] & 0xC0) == 0x80) /* within a character */
        size++;
    return size;
}

/* A field's characters are in the order of their code points, which for UTF-8 is strcmp's. */
static int32_t find_character(const Classes *characters, const char *text, int length)
{
    for (int low = 0, high = characters->count; low < high;) {
        int middle = (low + high) / 2;
        int order = strncmp(characters->names[middle], text, (size_t)length);
        if (order == 0)
            return middle;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return -1;
}

typedef struct {
    uint32_t items[LISTED_CHARACTERS];
    int count;
    Text text;
} Unknown;

/* Each is named once, and by its code point too, since many cannot be told apart on a screen. */
static void note_unknown(Unknown *unknown, const char *text, int length, uint32_t character)
{
    for (int i = 0; i < unknown->count; i++)
        if (unknown->items[i] == character)
            return;
    if (unknown->count == LISTED_CHARACTERS)
        return;
    unknown->items[unknown->count++] = character;
    text_puts(&unknown->text, unknown->count > 1 ? ", " : "");
    if (character >= ASCII + ' ' || (character < ASCII && isprint((int)character)))
        text_printf(&unknown->text, "'%.*s' (U+%04X)", length, text, character);
    else
        text_printf(&unknown->text, "U+%04X", character);
}

static bool encode_characters(Arena *arena, const Classes *characters, const char *name, Bytes text,
                              TokenIds *ids, Error *error)
{
    int32_t ascii[ASCII];
    for (int i = 0; i < ASCII; i++)
        ascii[i] = find_character(characters, (char[]){(char)i, 0}, 1);
    Unknown unknown = {.text.arena = arena};
    for (size_t at = 0; at < text.size;) {
        const char *here = (const char *)text.data + at;
        uint32_t character = text.data[at];
        int length = character < ASCII ? 1 : utf8_read(here, &character);
        int32_t id =
            character < ASCII ? ascii[character] : find_character(characters, here, length);
        if (id < 0)
            note_unknown(&unknown, here, length, character);
        VEC_PUSH(arena, *ids, id);
        at += (size_t)length;
    }
    return !unknown.count ||
           error_set(error, STATUS_INPUT,
                     "%s has %s that the model does not know: %s; it knows only the %d that were "
                     "in its text",
                     name, unknown.count > 1 ? "characters" : "a character",
                     text_string(&unknown.text), characters->count);
}

/* Without a vocabulary, the text of a token is its number. */
static bool encode_ids(Arena *arena, int count, const char *name, Bytes text, TokenIds *ids,
                       Error *error)
{
    static const char separators[] = " ,\t\r\n";
    const char *at = arena_substring(arena, (const char *)text.data, text.size);
    for (at += strspn(at, separators); *at; at += strspn(at, separators)) {
        size_t length = strcspn(at, separators);
        long id = strspn(at, "0123456789") == length ? strtol(at, NULL, 10) : count;
        if (id >= count)
            return error_set(error, STATUS_INPUT,
                             "the model was trained on token ids, so %s must be numbers from 0 to "
                             "%d, but it has '%.*s'",
                             name, count - 1, (int)length, at);
        VEC_PUSH(arena, *ids, (int32_t)id);
        at += length;
    }
    return true;
}

bool tokens_encode(Arena *arena, const Field *field, const char *name, Bytes text, TokenIds *ids,
                   Error *error)
{
    if (field->tokens == TOKENS_BYTES) {
        for (size_t i = 0; i < text.size; i++)
            VEC_PUSH(arena, *ids, text.data[i]);
        return true;
    }
    if (utf8_valid_length((const char *)text.data, text.size) != text.size)
        return error_set(error, STATUS_INPUT, "%s is not UTF-8", name);
    if (field->tokenizer) {
        tokenizer_encode(field->tokenizer, (const char *)text.data, text.size, arena, ids);
        return true;
    }
    if (field->tokens == TOKENS_WORDS) {
        words_encode(arena, &field->classes, text, ids);
        return true;
    }
    if (field->tokens == TOKENS_CHARACTERS)
        return encode_characters(arena, &field->classes, name, text, ids, error);
    return encode_ids(arena, field->classes.count, name, text, ids, error);
}

void tokens_decode(const Field *field, int32_t id, Text *text)
{
    if (field->tokens == TOKENS_BYTES)
        text_append(text, &(uint8_t){(uint8_t)id}, 1);
    else if (field->tokens == TOKENS_CHARACTERS)
        text_puts(text, field->classes.names[id]);
    else if (field->tokens == TOKENS_WORDS)
        text_printf(text, " %s", id ? field->classes.names[id] : "?");
    else if (field->tokenizer)
        tokenizer_decode(field->tokenizer, id, text);
    else
        text_printf(text, " %d", id);
}

int32_t tokens_end(const Field *field)
{
    int64_t id = field->end_token_count ? field->end_tokens[0] : -1;
    return id >= 0 && id < field->classes.count ? (int32_t)id : -1;
}

bool tokens_is_end(const Field *field, int32_t id)
{
    for (int i = 0; i < field->end_token_count; i++)
        if (field->end_tokens[i] == id)
            return true;
    return false;
}

void tokens_choose_storage(Field *field)
{
    int values = field->classes.count + field->has_void;
    field->bytes = values <= UINT8_MAX + 1;
    field->integer_bytes = field->bytes               ? 0
                           : values <= UINT16_MAX + 1 ? (int)sizeof(uint16_t)
                                                      : (int)sizeof(int32_t);
}

void tokens_store(const Field *field, void *rows, int64_t index, int32_t id)
{
    if (field->bytes)
        ((uint8_t *)rows)[index] = (uint8_t)id;
    else if (field->integer_bytes == sizeof(uint16_t))
        ((uint16_t *)rows)[index] = (uint16_t)id;
    else
        ((int32_t *)rows)[index] = id;
}
