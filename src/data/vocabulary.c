#include "data/vocabulary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

/* A spelling is a slip if another is used this many times as often. */
enum { SLIP_RATIO = 10 };
enum { MOST_NOTES = 30 };
enum { SEVERAL = -2 };

static bool is_ascii(const char *word)
{
    while (*word && !(*word & 0x80))
        word++;
    return !*word;
}

static const char *unicode_form(Arena *arena, const char *word, int options)
{
    utf8proc_uint8_t *mapped = NULL;
    options |= UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE;
    if (is_ascii(word) ||
        utf8proc_map((const utf8proc_uint8_t *)word, 0, &mapped, (utf8proc_option_t)options) < 0)
        return word;
    const char *copy = arena_string(arena, (const char *)mapped);
    free(mapped);
    return copy;
}

const char *word_key(Arena *arena, const char *word)
{
    char *key = arena_string(
        arena, unicode_form(arena, word, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE));
    double value = 0;
    if (cell_number(key, false, &value))
        return label_of_number(arena, value, false);
    size_t length = 0;
    for (const unsigned char *at = (unsigned char *)key; *at; at++)
        if (!isspace(*at))
            key[length++] = (char)tolower(*at);
    key[length - (length > 1 && key[length - 1] == '.')] = '\0';
    return key;
}

int word_truth(const char *word)
{
    static const char *const words[] = {"false", "true", "no", "yes", "f",   "t",
                                        "n",     "y",    "0",  "1",   "0.0", "1.0"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(word, words[i]) == 0)
            return i % 2;
    return -1;
}

static bool is_plain_number(const char *word)
{
    double value = 0;
    if (!cell_number(word, false, &value))
        return false;
    NumberText number = number_text(value + 0.0);
    return strcmp(word, number.text) == 0;
}

static int compare_values(const void *left, const void *right)
{
    double a = strtod(*(const char *const *)left, NULL);
    double b = strtod(*(const char *const *)right, NULL);
    return (a > b) - (a < b);
}

Classes classes_sorted(Arena *arena, Names words)
{
    Names copy = {.items = ARENA_ARRAY(arena, const char *, (size_t)words.count)};
    bool numeric = true;
    VEC_EACH (word, words) {
        copy.items[copy.count++] = arena_string(arena, *word);
        numeric = numeric && is_plain_number(*word);
    }
    if (numeric)
        qsort((void *)copy.items, (size_t)copy.count, sizeof *copy.items, compare_values);
    else
        names_sort(&copy);
    return (Classes){copy.count, numeric, copy.items};
}

typedef struct {
    const char *word;
    int64_t uses;
    int group; /* of the words that are alike */
} Spelling;

typedef VEC(Spelling) Spellings;

typedef struct {
    Spelling *commonest;
    const Spelling *rival; /* one that is no slip, which keeps them all apart */
} Group;

/* Words that differ only in how their accents are stored are one spelling. */
static Spellings list_spellings(Arena *arena, Names words, const int64_t *uses)
{
    Spellings spellings = {0};
    Table places = {.arena = arena};
    Table groups = {.arena = arena};
    for (int i = 0; i < words.count; i++) {
        if (!uses[i])
            continue;
        const char *word = unicode_form(arena, words.items[i], 0);
        int place = table_intern(&places, word, strlen(word), spellings.count);
        if (!spellings.count || place == spellings.count) {
            double value = 0;
            /* 1.1 and 1.10 may be two versions, and 'a' and 'A' two letters. */
            bool stands_alone = strlen(word) < 2 || cell_number(word, false, &value);
            const char *key = stands_alone ? NULL : word_key(arena, word);
            int group = key ? table_intern(&groups, key, strlen(key), place) : place;
            VEC_PUSH(arena, spellings, (Spelling){word, 0, group});
        }
        spellings.items[place].uses += uses[i];
    }
    return spellings;
}

static void merge_slips(const DataContext *cx, Arena *arena, Spellings spellings)
{
    Group *groups = ARENA_ARRAY(arena, Group, (size_t)spellings.count);
    VEC_EACH (spelling, spellings) {
        Group *group = &groups[spelling->group];
        if (!group->commonest || spelling->uses > group->commonest->uses)
            group->commonest = spelling;
    }
    VEC_EACH (spelling, spellings) {
        Group *group = &groups[spelling->group];
        if (spelling != group->commonest && spelling->uses * SLIP_RATIO > group->commonest->uses)
            group->rival = spelling;
    }
    VEC_EACH (spelling, spellings) {
        const Group *group = &groups[spelling->group];
        if (spelling == group->commonest)
            continue;
        bool speaks = cx->journal->notes.count < MOST_NOTES;
        if (speaks && spelling == group->rival)
            context_note(
                cx, "'%.60s' and '%.60s' are taken as different; if they are not, spell them alike",
                group->commonest->word, spelling->word);
        if (group->rival)
            continue;
        if (speaks)
            context_note(cx, "'%.60s' is taken as '%.60s'", spelling->word, group->commonest->word);
        group->commonest->uses += spelling->uses;
        spelling->uses = 0;
    }
}

Classes vocabulary_make(const DataContext *cx, Names words, const int64_t *uses, int64_t least)
{
    Arena arena = {0};
    Spellings spellings = list_spellings(&arena, words, uses);
    merge_slips(cx, &arena, spellings);
    Names kept = {0};
    VEC_EACH (spelling, spellings)
        if (spelling->uses >= least)
            VEC_PUSH(&arena, kept, spelling->word);
    Classes classes = classes_sorted(cx->arena, kept);
    arena_free(&arena);
    return classes;
}

WordIndex word_index(Arena *arena, const Classes *classes)
{
    WordIndex index = {.classes = classes, .exact.arena = arena, .alike.arena = arena};
    for (int i = 0; classes->names && i < classes->count; i++)
        table_intern(&index.exact, classes->names[i], strlen(classes->names[i]), i);
    return index;
}

static void index_alike(WordIndex *index)
{
    Arena *arena = index->alike.arena;
    const Classes *classes = index->classes;
    const char **keys = ARENA_ARRAY(arena, const char *, (size_t)classes->count);
    Table first = {.arena = arena};
    for (int i = 0; i < classes->count; i++) {
        keys[i] = word_key(arena, classes->names[i]);
        if (table_intern(&first, keys[i], strlen(keys[i]), i) != i)
            table_intern(&index->alike, keys[i], strlen(keys[i]), SEVERAL);
    }
    for (int i = 0; i < classes->count; i++)
        table_intern(&index->alike, keys[i], strlen(keys[i]), i);
}

int word_find(WordIndex *index, const char *word)
{
    int place = table_get(&index->exact, word, strlen(word));
    if (place != TABLE_ABSENT || !index->exact.count)
        return place;
    Arena *arena = index->exact.arena;
    word = unicode_form(arena, word, 0);
    place = table_get(&index->exact, word, strlen(word));
    if (place != TABLE_ABSENT)
        return place;
    if (!index->alike.count)
        index_alike(index);
    const char *key = word_key(arena, word);
    place = table_get(&index->alike, key, strlen(key));
    return place == SEVERAL ? -1 : place;
}
