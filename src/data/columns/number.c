/* Numbers, plain or as quantity.h reads them. Fitted: `words` has their unit, if they had one. */
#include "data/columns/column.h"
#include "data/tables/quantity.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_UNITS = 3, FEW_VALUES = 20, SEVERAL_WORDS = 5, SAMPLED_ROWS = 5000, MOST_NOTES = 30 };

/* The cells of a column of words that are not blank. */
typedef struct {
    int64_t plain; /* numbers with no unit but money's */
    int64_t with_unit;
    int64_t others;
    int other_words;
    int codes;      /* of those words, the ones such as V57: letters, and then a number */
    int unit_count; /* up to one more than MOST_UNITS */
    Quantity units[MOST_UNITS + 1];
    bool has_lone_word; /* some word that is not a plain number is in only one cell */
} Tally;

static void add_unit(Tally *tally, const Quantity *quantity)
{
    for (int i = 0; i < tally->unit_count; i++)
        if (strcmp(tally->units[i].unit, quantity->unit) == 0)
            return;
    if (tally->unit_count <= MOST_UNITS)
        tally->units[tally->unit_count++] = *quantity;
}

static bool is_code(const char *word)
{
    size_t letters = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return letters && isdigit((unsigned char)word[letters]);
}

static Tally tally_words(const Cells *cells)
{
    Tally tally = {0};
    for (int i = 0; i < cells->words.count && 2 * tally.others <= cells->count; i++) {
        const char *word = cells->words.items[i];
        Quantity quantity;
        bool is_number =
            quantity_parse(word, '.', &quantity) || quantity_parse(word, ',', &quantity);
        if (is_number && (!quantity.unit[0] || quantity.is_money)) {
            tally.plain += cells->uses[i];
        } else if (is_number || !quantity_is_blank(word)) {
            *(is_number ? &tally.with_unit : &tally.others) += cells->uses[i];
            tally.other_words += !is_number;
            tally.codes += is_code(word);
            tally.has_lone_word |= cells->uses[i] == 1;
            if (is_number)
                add_unit(&tally, &quantity);
        }
    }
    return tally;
}

/* A stray word among numbers is a slip, to be reported: it must not turn them into categories. */
static Evidence number_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (cells->numbers)
        return EVIDENCE_CONTENT;
    Tally tally = tally_words(cells);
    bool are_codes = tally.unit_count > MOST_UNITS; /* such as the seats 12A to 30F */
    int64_t numbers = tally.plain + (are_codes ? 0 : tally.with_unit);
    int64_t others = tally.others + (are_codes ? tally.with_unit : 0);
    /* A label such as "2 stars" is kept as it is written. */
    bool are_labels = view->is_labels && !tally.plain && tally.with_unit;
    if (numbers <= others || are_labels || tally.codes >= SEVERAL_WORDS)
        return EVIDENCE_NONE;
    if (!others && (!tally.with_unit || (!tally.plain && tally.unit_count == 1)))
        return EVIDENCE_CONTENT;
    bool are_grades = cells->words.count <= FEW_VALUES && (!tally.has_lone_word || !tally.plain);
    bool are_mixed = (tally.other_words >= SEVERAL_WORDS || are_codes) && 10 * others > numbers;
    return are_grades || are_mixed ? EVIDENCE_NONE : EVIDENCE_CONTENT;
}

/* The table's decimal mark, unless the column's own numbers show that they use the other. */
static char choose_mark(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    char usual = view->sheet->csv.decimal_comma ? ',' : '.';
    char other = usual == ',' ? '.' : ',';
    int64_t votes[2] = {0};
    int doubtful = -1;
    for (int i = 0; view->cx->spec->decimal == DECIMAL_AUTO && i < cells->words.count; i++) {
        Quantity one;
        Quantity two;
        bool fits_usual = quantity_parse(cells->words.items[i], usual, &one);
        bool fits_other = quantity_parse(cells->words.items[i], other, &two);
        votes[fits_other] += fits_usual != fits_other ? cells->uses[i] : 0;
        if (doubtful < 0 && fits_usual && fits_other && one.value != two.value)
            doubtful = i;
    }
    if (doubtful >= 0 && !votes[false] && !votes[true] && !view->sheet->knows_decimal)
        column_problem(view, doubtful, 0,
                       "which may have a decimal mark or a thousands separator; set data.decimal "
                       "to comma or point");
    return (char)(votes[true] > votes[false] ? other : usual);
}

static void refuse_word(const ColumnView *view, int code, int64_t cells)
{
    const char *advice = "correct it, list it in data.missing_values, or give the column another "
                         "type in data.types";
    if (view->is_target)
        advice = "correct it, list it in data.missing_values, or if it is a label, list the "
                 "labels in data.fields.y.classes";
    if (!code && !view->sheet->names)
        advice = "correct it, or if this row is a header, set data.header to true";
    column_problem(view, code, cells - 1,
                   arena_format(view->cx->scratch, "which is not a number; %s", advice));
}

/* The first of the words that have some fault, and how many cells they fill. */
typedef struct {
    int code;
    int64_t cells;
} Faults;

static void add_fault(Faults *faults, const Cells *cells, int code)
{
    faults->code = faults->cells ? faults->code : code;
    faults->cells += cells->uses[code];
}

/* 850, 1.2K and 3M are counts. A column that has only one of those letters has a unit. */
static void apply_multipliers(Quantity *quantities, int count, const FieldColumn *column,
                              bool is_first)
{
    bool varies = !is_first;
    const Quantity *example = NULL;
    for (const Quantity *quantity = quantities; quantity < quantities + count; quantity++) {
        const char *end = quantity->unit;
        quantity_take_multiplier(&end);
        if (*end)
            return;
        if (isnan(quantity->value) || quantity->value == 0)
            continue;
        varies |= example && strcmp(example->unit, quantity->unit) != 0;
        example = quantity;
    }
    for (int i = 0; varies && !column->words.count && i < count; i++) {
        const char *unit = quantities[i].unit;
        quantities[i] = (Quantity){.value = quantities[i].value * quantity_take_multiplier(&unit)};
    }
}

/* Numbers in two units cannot be compared. A currency sign may be left off, and 0 needs no unit. */
static void check_units(const ColumnView *view, const Quantity *quantities, FieldColumn *column,
                        bool is_first)
{
    const Cells *cells = column_cells(view);
    const char *unit = column->words.count ? column->words.names[0] : "";
    const Quantity *example = quantities;
    while (example < quantities + cells->words.count - 1 && !example->unit[0])
        example++;
    unit = *unit ? unit : example->unit;
    Faults other = {0};
    Faults bare = {0};
    Faults same = {0};
    for (int i = 0; *unit && i < cells->words.count; i++)
        if (quantities[i].value != 0 && !isnan(quantities[i].value))
            add_fault(!quantities[i].unit[0]                  ? &bare
                      : strcmp(quantities[i].unit, unit) == 0 ? &same
                                                              : &other,
                      cells, i);
    const char *format = "but other numbers there %s; write them all in one unit";
    Arena *arena = view->cx->scratch;
    const char *in_unit = arena_format(arena, format, arena_format(arena, "are in '%s'", unit));
    if (other.cells)
        column_problem(view, other.code, other.cells - 1, in_unit);
    else if (bare.cells >= same.cells && same.cells && !example->is_money)
        column_problem(view, same.code, same.cells - 1,
                       arena_format(arena, format, "have no unit"));
    else if (bare.cells && same.cells && !example->is_money)
        column_problem(view, bare.code, bare.cells - 1, in_unit);
    if (is_first && *unit)
        column->words = classes_sorted(view->cx->arena, (Names){.items = &unit, .count = 1});
}

/* As pandas may write a column that training had as 1 and 0. */
static bool are_true_or_false(const Cells *cells)
{
    VEC_EACH (word, cells->words)
        if (strcasecmp(*word, "true") != 0 && strcasecmp(*word, "false") != 0 &&
            !cell_is_missing(*word))
            return false;
    return true;
}

/* Instruments write such a number where they measured nothing. It is far from any true value. */
static void note_sentinel(const ColumnView *view)
{
    static const double usual[] = {-99, -99.9, -99.99, -200, -999, -999.9, -9999, -99999};
    const Cells *cells = column_cells(view);
    int64_t step = 1 + cells->count / SAMPLED_ROWS;
    double found = 0;
    for (int64_t row = 0; row < cells->count; row += step)
        found = fmin(found, cells->numbers[row]);
    bool is_usual = false;
    for (int i = 0; i < COUNT_OF(usual); i++)
        is_usual |= found == usual[i];
    int count = 0;
    bool is_apart = true;
    for (int64_t row = 0; is_usual && row < cells->count; row += step) {
        count += cells->numbers[row] == found;
        is_apart &= cells->numbers[row] == found || !(cells->numbers[row] < found / 2);
    }
    if (count > 1 && is_apart && view->cx->journal->notes.count < MOST_NOTES)
        context_note(view->cx,
                     "column %s has %g far from its other values; if that means none, set "
                     "data.missing_values=[%g]",
                     sheet_column_text(view->cx->scratch, view->sheet, view->index), found, found);
}

static bool number_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    if (cells->numbers && !is_first && column->words.count && !strcmp(column->words.names[0], "%"))
        context_note(view->cx, "%s: column %s had percent signs in training, so here 12 means 12%%",
                     view->sheet->csv.name,
                     sheet_column_text(view->cx->scratch, view->sheet, view->index));
    if (cells->numbers && is_first)
        note_sentinel(view);
    if (cells->numbers)
        return true;
    if (!is_first && are_true_or_false(cells))
        return boolean_column.read(view, column, is_first, cells);
    Arena arena = {0};
    Quantity *quantities = ARENA_ARRAY(&arena, Quantity, (size_t)cells->words.count);
    double *values = ARENA_ARRAY(&arena, double, (size_t)cells->words.count);
    char mark = choose_mark(view);
    Faults words = {0};
    for (int i = 0; i < cells->words.count; i++) {
        if (!quantity_parse(cells->words.items[i], mark, &quantities[i])) {
            bool is_blank = quantity_is_blank(cells->words.items[i]);
            quantities[i] = (Quantity){.value = is_blank ? NAN : 0};
            if (!is_blank)
                add_fault(&words, cells, i);
        }
    }
    apply_multipliers(quantities, cells->words.count, column, is_first);
    for (int i = 0; i < cells->words.count; i++)
        values[i] = quantities[i].value;
    if (words.cells)
        refuse_word(view, words.code, words.cells);
    check_units(view, quantities, column, is_first);
    bool ok = cells_evaluate(view->cx->scratch, cells, values, view->cx->error);
    arena_free(&arena);
    return ok;
}

static int number_width(const FieldColumn *column)
{
    (void)column;
    return 1;
}

static const char *number_describe(Arena *arena, const FieldColumn *column)
{
    return column->words.count ? arena_format(arena, "in %s", column->words.names[0]) : "";
}

const ColumnType number_column = {.name = "number",
                                  .guess = number_guess,
                                  .read = number_read,
                                  .width = number_width,
                                  .describe = number_describe};
