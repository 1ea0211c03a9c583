#include "data/text/words.h"

#include "base/numbers.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { ASCII = 128, LONG_NUMBER = 3 };

/* Phones and word processors curl the quotes that others type straight, and lengthen dashes. */
static void straighten_marks(char *text)
{
    char *out = text;
    while (*text) {
        uint32_t character = 0;
        utf8_read(text, &character);
        int mark = character >= 0x2010 && character <= 0x2015   ? '-'
                   : character == 0x2018 || character == 0x2019 ? '\''
                   : character >= 0x201C && character <= 0x201E ? '"'
                                                                : 0;
        *out++ = (char)(mark ? mark : *text);
        text += mark ? strlen("\u2019") : 1;
    }
    *out = '\0';
}

static char *normalize(Arena *arena, const char *text)
{
    bool is_ascii = true;
    for (const char *at = text; *at; at++)
        is_ascii &= (uint8_t)*at < ASCII;
    char *folded = is_ascii ? NULL : (char *)utf8proc_NFKC_Casefold((const uint8_t *)text);
    char *out = arena_string(arena, folded ? folded : text);
    free(folded);
    if (!is_ascii)
        straighten_marks(out);
    for (char *at = out; *at;) {
        size_t digits = strspn(at, "0123456789");
        if (digits >= LONG_NUMBER)
            memset(at, '0', digits);
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        at += digits ? digits : 1;
    }
    return out;
}

typedef enum { KIND_SPACE, KIND_LETTER, KIND_ALONE } Kind;

/* Of the character at `text`. Chinese and Japanese are known by their double width. */
static Kind kind_at(const char *text, int *length)
{
    uint32_t character = (uint8_t)*text;
    *length = character < ASCII ? 1 : utf8_read(text, &character);
    if (character < ASCII)
        return character <= ' ' ? KIND_SPACE : isalnum((int)character) ? KIND_LETTER : KIND_ALONE;
    utf8proc_category_t category = utf8proc_category((int32_t)character);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF)
        return KIND_SPACE;
    bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
    return is_letter && utf8proc_charwidth((int32_t)character) < 2 ? KIND_LETTER : KIND_ALONE;
}

/* Moves `at` to the next word, and gives its length in bytes; 0 at the end. */
static size_t find_word(const char **at)
{
    int length = 0;
    while (**at && kind_at(*at, &length) == KIND_SPACE)
        *at += length;
    if (!**at || kind_at(*at, &length) == KIND_ALONE)
        return **at ? (size_t)length : 0;
    const char *end = *at;
    while (kind_at(end, &length) == KIND_LETTER)
        end += length;
    return (size_t)(end - *at);
}

void words_count(WordCounts *counts, const char *text, int64_t times)
{
    Arena *arena = counts->places.arena;
    Arena scratch = {0};
    const char *at = normalize(&scratch, text);
    for (size_t length = 0; (length = find_word(&at)); at += length) {
        int place = table_intern(&counts->places, at, length, counts->words.count);
        if (place == counts->words.count) {
            VEC_PUSH(arena, counts->words, arena_substring(arena, at, length));
            VEC_PUSH(arena, counts->uses, 0);
        }
        counts->uses.items[place] += times;
    }
    arena_free(&scratch);
}

typedef struct {
    const char *word;
    int64_t uses;
} Entry;

static int by_spelling(const void *left, const void *right)
{
    return strcmp(((const Entry *)left)->word, ((const Entry *)right)->word);
}

static int commonest_first(const void *left, const void *right)
{
    const Entry *a = left;
    const Entry *b = right;
    return a->uses != b->uses ? (a->uses < b->uses ? 1 : -1) : by_spelling(a, b);
}

Classes words_choose(Arena *arena, const WordCounts *counts, int64_t least, int most)
{
    Entry *entries = ARENA_ARRAY(counts->places.arena, Entry, (size_t)counts->words.count + 1);
    size_t count = 0;
    for (int i = 0; i < counts->words.count; i++)
        if (counts->uses.items[i] >= least)
            entries[count++] = (Entry){counts->words.items[i], counts->uses.items[i]};
    qsort(entries, count, sizeof *entries, commonest_first);
    count = (size_t)min64((int64_t)count, most);
    qsort(entries, count, sizeof *entries, by_spelling);
    const char **names = ARENA_ARRAY(arena, const char *, count + 1);
    names[0] = "";
    for (size_t i = 0; i < count; i++)
        names[i + 1] = arena_string(arena, entries[i].word);
    return (Classes){.count = (int)count + 1, .names = names};
}

static int32_t id_of(const Classes *vocabulary, const char *word, size_t length)
{
    for (int low = 1, high = vocabulary->count; low < high;) {
        int middle = (low + high) / 2;
        int order = strncmp(vocabulary->names[middle], word, length);
        if (order == 0 && !vocabulary->names[middle][length])
            return middle;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return 0;
}

void words_encode(Arena *arena, const Classes *vocabulary, Bytes text, TokenIds *ids)
{
    Arena scratch = {0};
    const char *at =
        normalize(&scratch, arena_substring(&scratch, (const char *)text.data, text.size));
    for (size_t length = 0; (length = find_word(&at)); at += length)
        VEC_PUSH(arena, *ids, id_of(vocabulary, at, length));
    arena_free(&scratch);
}
