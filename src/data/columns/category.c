/* One of a set of words, as one-hot inputs or, if there are many, as an index for an embedding.
 * Fitted: `words` has those that are not rare, with "" for a missing value. All the others share
 * one slot, which when one-hot is all zeros. */
#include "data/columns/column.h"

#include <string.h>

enum { MOST_ONE_HOT = 50, SHORT_VECTOR = 8, LONG_VECTOR = 16, MANY_WORDS = 1000 };

/* A shop's id or a postcode is a name, though it is written in digits. */
static Evidence category_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    bool is_code = !view->is_target && (!cells->numbers || cells_are_whole(cells)) &&
                   column_is_called(view, "id|zip|zipcode|zip code|postcode|post code|postal code");
    if (is_code && !column_nearly_all_differ(view))
        return EVIDENCE_PURPOSE;
    return cells->numbers ? EVIDENCE_NONE : EVIDENCE_DEFAULT;
}

static bool category_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    (void)column;
    (void)is_first;
    return cells_spell(view->cx->scratch, cells, view->cx->error);
}

/* The ways to write a missing value are one category. NA stays apart: it may be North America. */
static const char *spelling_of(const char *word)
{
    return cell_is_missing(word) && strcmp(word, "NA") != 0 ? "" : word;
}

static void category_fit(const Fitting *fitting, FieldColumn *column)
{
    Names words = {0};
    VEC_EACH (word, fitting->cells->words)
        VEC_PUSH(fitting->cx->scratch, words, spelling_of(*word));
    /* A weight that is fitted to one or two rows only learns them by heart. */
    int64_t least = fitting->rows.count >= 300 ? 3 : fitting->rows.count >= 50 ? 2 : 1;
    column->words = vocabulary_make(fitting->cx, words, fitting->uses, least);
    if (column->words.count > MOST_ONE_HOT && !fitting->options->shape.count &&
        !fitting->cx->spec->series)
        column->embedding = column->words.count > MANY_WORDS ? LONG_VECTOR : SHORT_VECTOR;
}

void column_inherit_words(const FieldColumn *earlier, FieldColumn *column)
{
    column->words = earlier->words;
    column->embedding = earlier->embedding;
}

static int category_width(const FieldColumn *column)
{
    return column->embedding ? 1 : (int)max64(column->words.count, 1);
}

/* One program writes True and False where another writes 1 and 0. -1 unless the words are such a
 * pair, perhaps beside the missing value. */
static int find_by_truth(const Classes *words, const char *word)
{
    int places[2] = {-1, -1};
    for (int i = 0; i < words->count; i++) {
        int truth = word_truth(words->names[i]);
        if (truth >= 0)
            places[truth] = i;
        else if (!cell_is_missing(words->names[i]))
            return -1;
    }
    return word_truth(word) < 0 || places[0] < 0 || places[1] < 0 ? -1 : places[word_truth(word)];
}

static bool category_encode(const FieldColumn *column, WordIndex *index, const char *word,
                            float *out)
{
    int place = word_find(index, spelling_of(word));
    if (place < 0 && cell_is_missing(word)) {
        const char *other = *spelling_of(word) ? "" : "NA";
        place = table_get(&index->exact, other, strlen(other));
    }
    place = place < 0 ? find_by_truth(&column->words, word) : place;
    if (column->embedding)
        out[0] = (float)(place < 0 ? column->words.count : place);
    else if (place >= 0)
        out[place] = 1;
    return place >= 0;
}

static const char *category_describe(Arena *arena, const FieldColumn *column)
{
    if (column->embedding)
        return arena_format(arena, "%d categories, each a learned vector of %d",
                            column->words.count, column->embedding);
    Classes shown = column->words;
    const char **names = ARENA_ARRAY(arena, const char *, (size_t)shown.count);
    for (int i = 0; i < shown.count; i++)
        names[i] = shown.names[i][0] ? shown.names[i] : "(empty)";
    shown.names = names;
    return classes_text(arena, &shown);
}

const ColumnType category_column = {.name = "category",
                                    .guess = category_guess,
                                    .read = category_read,
                                    .fit = category_fit,
                                    .inherit = column_inherit_words,
                                    .width = category_width,
                                    .encode_word = category_encode,
                                    .describe = category_describe};
