/* Any number of words in a cell, such as "Action|Comedy", as a 0 or 1 for each. As the target of
 * bce it is multi-label. Fitted: `words` has the tags, and one number is what separates them. */
#include "data/columns/column.h"

#include <string.h>

enum { MOST_INPUT_TAGS = 500, SAMPLED_WORDS = 10000 };

/* The first of the candidates that is in some cell, or 0. */
static char find_separator(const Cells *cells, const char *candidates)
{
    for (; *candidates; candidates++)
        VEC_EACH (word, cells->words)
            if (strchr(*word, *candidates))
                return *candidates;
    return 0;
}

/* The next tag, without the brackets and quotes of a list such as ['a', 'b']; or NULL. */
static const char *take_tag(Arena *arena, const char **at, char separator)
{
    static const char trim[] = " []{}'\"";
    while (**at) {
        const char *start = *at + strspn(*at, trim);
        const char *end = strchrnul(start, separator);
        *at = end + (*end != 0);
        while (end > start && strchr(trim, end[-1]))
            end--;
        if (end > start)
            return arena_substring(arena, start, (size_t)(end - start));
    }
    return NULL;
}

typedef struct {
    Names tags;
    VEC(int64_t) uses;
} TagCounts;

static TagCounts count_tags(Arena *arena, Names words, const int64_t *uses, char separator)
{
    TagCounts counts = {0};
    Table places = {.arena = arena};
    for (int i = 0; i < words.count; i++) {
        const char *at = cell_is_missing(words.items[i]) ? "" : words.items[i];
        for (const char *tag = NULL; (tag = take_tag(arena, &at, separator));) {
            int place = table_intern(&places, tag, strlen(tag), counts.tags.count);
            if (!counts.tags.count || place == counts.tags.count) {
                VEC_PUSH(arena, counts.tags, tag);
                VEC_PUSH(arena, counts.uses, 0);
            }
            counts.uses.items[place] += uses[i];
        }
    }
    return counts;
}

/* Whether some cells have the separator and some lack it. "Paris, France" is no list of tags. */
static bool varies_in_length(const Cells *cells, char separator)
{
    int lists = 0;
    int others = 0;
    VEC_EACH (word, cells->words) {
        lists += strchr(*word, separator) != NULL;
        others += !strchr(*word, separator) && !cell_is_missing(*word);
    }
    return lists && others > 1;
}

/* As Python and JSON write a list of words. */
static bool has_lists_of_words(const Cells *cells)
{
    VEC_EACH (word, cells->words)
        if (strncmp(*word, "['", 2) == 0 || strncmp(*word, "[\"", 2) == 0)
            return true;
    return false;
}

/* Tags combine, so that there are fewer of them than of different cells. A target is tags if it is
 * that of bce, or if no loss has spoken yet and its name or its brackets say so. */
static Evidence tags_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    bool is_labels = view->is_multi_label && view->is_alone;
    bool is_named = column_is_called(view, "tags|labels|genres|categories|topics|classes");
    char separator = find_separator(cells, is_labels || is_named ? "|;, " : "|;,");
    if (!separator || cells->words.count <= 2)
        return EVIDENCE_NONE;
    if (is_labels)
        return EVIDENCE_PURPOSE;
    bool says_so = is_named || separator == '|' || has_lists_of_words(cells);
    if (view->is_target && (view->is_labels || !view->is_alone || !says_so))
        return EVIDENCE_NONE;
    if ((view->is_target || strchr(", ", separator)) && !varies_in_length(cells, separator))
        return EVIDENCE_NONE;
    Arena arena = {0};
    Names sample = {.items = cells->words.items,
                    .count = (int)min64(cells->words.count, SAMPLED_WORDS)};
    int tags = count_tags(&arena, sample, cells->uses, separator).tags.count;
    arena_free(&arena);
    return 2 * tags <= sample.count && tags <= MOST_INPUT_TAGS ? EVIDENCE_CONTENT : EVIDENCE_NONE;
}

static bool tags_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    if (is_first) {
        char separator = find_separator(cells, "|;, ");
        column->fitted = ARENA_NEW(view->cx->arena, double);
        column->fitted[0] = separator ? separator : '|';
        column->fitted_count = 1;
    }
    return cells_spell(view->cx->scratch, cells, view->cx->error);
}

static void tags_fit(const Fitting *fitting, FieldColumn *column)
{
    Arena arena = {0};
    TagCounts counts =
        count_tags(&arena, fitting->cells->words, fitting->uses, (char)column->fitted[0]);
    column->words = vocabulary_make(fitting->cx, counts.tags, counts.uses.items, 1);
    arena_free(&arena);
}

static int tags_width(const FieldColumn *column)
{
    bool is_sound = column->fitted_count == 1 && column->fitted[0] > 0 && column->fitted[0] < 128;
    return is_sound ? (int)max64(column->words.count, 1) : -1;
}

static bool tags_encode(const FieldColumn *column, WordIndex *index, const char *word, float *out)
{
    bool is_known = true;
    const char *at = cell_is_missing(word) ? "" : word;
    for (const char *tag = NULL;
         (tag = take_tag(index->exact.arena, &at, (char)column->fitted[0]));) {
        int place = word_find(index, tag);
        is_known &= place >= 0;
        if (place >= 0)
            out[place] = 1;
    }
    return is_known;
}

static const char *tags_describe(Arena *arena, const FieldColumn *column)
{
    return column->words.count ? classes_text(arena, &column->words) : "";
}

const ColumnType tags_column = {.name = "tags",
                                .guess = tags_guess,
                                .read = tags_read,
                                .fit = tags_fit,
                                .inherit = column_inherit_words,
                                .width = tags_width,
                                .encode_word = tags_encode,
                                .describe = tags_describe};
