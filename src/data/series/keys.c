#include "data/series/keys.h"

#include "base/memory.h"
#include "data/columns/column.h"
#include "data/numbering.h"
#include "data/series/parts.h"
#include "data/tables/choice.h"
#include "data/tables/match.h"
#include "data/tables/moment.h"
#include "data/tables/target.h"

#include <math.h>
#include <string.h>

enum { MOST_CANDIDATES = 8, ROWS_PER_SLIP = 200, FIRST_YEAR = 1600, LAST_YEAR = 2200 };

static ColumnView view_of(const DataContext *cx, const Sheet *sheet, int column)
{
    return (ColumnView){.cx = cx, .sheet = sheet, .index = column};
}

const char *keys_cells(Arena *arena, const Sheet *sheet, Columns columns, int64_t row)
{
    Text text = {.arena = arena};
    for (int i = 0; i < columns.count; i++) {
        const char *cell = sheet->csv.rows[row].cells;
        for (int before = 0; before < columns.items[i]; before++)
            cell += strlen(cell) + 1;
        text_printf(&text, "%s%s", i ? " " : "", cell);
    }
    return text_string(&text);
}

static bool start_times(const ColumnView *view, FieldColumn *record, bool is_first, double *times)
{
    const DataContext *cx = view->cx;
    const ColumnType *type = column_type_find(record->type);
    Cells cells = *column_cells(view);
    if (!type->read(view, record, is_first, &cells) || !context_check(cx))
        return false;
    if (is_first && type->fit)
        type->fit(&(Fitting){cx, .cells = &cells, .rows.count = 1}, record);
    memcpy(times, cells.numbers, (size_t)cells.count * sizeof *times);
    return true;
}

/* Adds one column to the times. Numbers that another column follows are years. */
static bool add_times(const ColumnView *view, FieldColumn *record, bool is_first, double *times,
                      Keys *keys)
{
    const DataContext *cx = view->cx;
    int64_t rows = view->sheet->csv.row_count;
    if (!keys->times && !start_times(view, record, is_first, times))
        return false;
    if (keys->times && !keys->are_dates)
        parts_start_years(times, rows);
    if (keys->times)
        parts_add(view->sheet, view->index, record->name, times);
    keys->are_dates = keys->times || column_type_find(record->type) == &date_column;
    for (int64_t row = 0; row < rows; row++)
        if (!isfinite(times[row]))
            return context_fail(cx,
                                "%s: column %s has no time, which a series needs in every row%s",
                                sheet_where(cx->scratch, view->sheet, row),
                                sheet_column_text(cx->scratch, view->sheet, view->index),
                                keys->times ? "; a date or a year may be followed by a column "
                                              "called quarter, month or day, and by a time of day"
                                            : "");
    VEC_PUSH(cx->scratch, keys->time_columns, view->index);
    keys->times = times;
    return true;
}

static uint64_t pair_key(int group, double value)
{
    return numbering_hash(numbering_key(value), (const char *)&group, sizeof group);
}

static double value_of(const Cells *cells, int64_t row)
{
    return cells->numbers ? cells->numbers[row] : cells->codes[row];
}

/* Numbers the rows by their values in all the columns together. */
static void set_groups(const DataContext *cx, const Sheet *sheet, Columns columns, Keys *keys)
{
    int64_t rows = sheet->csv.row_count;
    int *groups = ARENA_ARRAY(cx->scratch, int, (size_t)rows);
    keys->groups = groups;
    keys->group_columns = columns;
    keys->group_count = 1;
    VEC_EACH (column, columns) {
        Numbering numbering = {0};
        for (int64_t row = 0; row < rows; row++) {
            uint64_t key = pair_key(groups[row], value_of(&sheet->columns[*column], row));
            groups[row] = (int)max64(numbering_add(&numbering, key), 0);
        }
        keys->group_count = numbering.count;
        numbering_free(&numbering);
    }
}

/* The rows that have the time and the series of an earlier one. */
static int64_t count_repeats(const Keys *keys, const double *times, int64_t rows)
{
    Numbering numbering = {0};
    for (int64_t row = 0; row < rows; row++)
        numbering_add(&numbering, pair_key(keys->groups[row], times[row]));
    int64_t repeats = rows - numbering.count;
    numbering_free(&numbering);
    return repeats;
}

static bool is_target(const DataContext *cx, const Source *table, int column)
{
    const FieldSpec *y = data_spec_field(cx->spec, "y");
    return y->selection.count ? choice_asks_for(cx, table, y, column)
                              : column == target_usual(cx, table->sheet);
}

/* Dates may also name the rows, as in the unnamed index of pandas, which is otherwise an id. */
static bool holds_dates(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (cells->numbers)
        return column_guess(view) == &date_column;
    return date_column.guess(view) != EVIDENCE_NONE &&
           !moment_parse_clock(cells->words.items[0], &(double){0});
}

/* Columns of names or whole numbers, those with the fewest values first. */
static Columns group_candidates(const DataContext *cx, const Source *table, const Keys *keys)
{
    Columns columns = {0};
    int64_t values[MOST_CANDIDATES + 1];
    int places[MOST_CANDIDATES + 1];
    int count = 0;
    for (int i = 0; i < table->sheet->csv.column_count; i++) {
        const Cells *cells = &table->sheet->columns[i];
        ColumnView view = view_of(cx, table->sheet, i);
        bool is_time = column_is_called(&view, "year|quarter|month|week|day|weekday|hour|minute");
        VEC_EACH (column, keys->time_columns)
            is_time |= *column == i;
        if (is_time || (cells->numbers && !cells_are_whole(cells)) || is_target(cx, table, i))
            continue;
        int64_t distinct = cells_distinct(cells);
        if (distinct < 2 || 4 * distinct > cells->count)
            continue;
        int place = count;
        for (; place && values[place - 1] > distinct; place--) {
            values[place] = values[place - 1];
            places[place] = places[place - 1];
        }
        values[place] = distinct;
        places[place] = i;
        count += count < MOST_CANDIDATES;
    }
    for (int i = 0; i < count; i++)
        VEC_PUSH(cx->scratch, columns, places[i]);
    return columns;
}

/* Takes the columns for the series' names if hardly any time repeats within their values. */
static bool try_groups(const DataContext *cx, const Sheet *sheet, Columns columns, Keys *keys)
{
    Keys tried = *keys;
    set_groups(cx, sheet, columns, &tried);
    int64_t rows = sheet->csv.row_count;
    bool fits = count_repeats(&tried, keys->times, rows) <= rows / ROWS_PER_SLIP;
    *keys = fits ? tried : *keys;
    return fits;
}

/* Where times repeat, tries each column, then each two, and then all the columns of names. */
static void guess_groups(const DataContext *cx, const Source *table, Keys *keys)
{
    int64_t rows = table->sheet->csv.row_count;
    if (4 * count_repeats(keys, keys->times, rows) < rows)
        return;
    Columns candidates = group_candidates(cx, table, keys);
    for (int distance = 0; distance < candidates.count; distance++) {
        for (int i = 0; i + distance < candidates.count; i++) {
            Columns columns = {0};
            VEC_PUSH(cx->scratch, columns, candidates.items[i]);
            if (distance)
                VEC_PUSH(cx->scratch, columns, candidates.items[i + distance]);
            if (try_groups(cx, table->sheet, columns, keys))
                return;
        }
    }
    Columns names = {0};
    VEC_EACH (column, candidates)
        if (!table->sheet->columns[*column].numbers)
            VEC_PUSH(cx->scratch, names, *column);
    if (names.count > 2)
        try_groups(cx, table->sheet, names, keys);
}

/* The rows whose time would repeat within a series, if these columns gave the times. */
static int64_t repeats_by(const DataContext *cx, const Source *table, const Keys *keys,
                          Columns columns, const double *times)
{
    Keys tried = *keys;
    tried.times = times;
    tried.time_columns = columns;
    if (!cx->spec->series->group)
        guess_groups(cx, table, &tried);
    return count_repeats(&tried, times, table->sheet->csv.row_count);
}

static int find_target(const DataContext *cx, const Source *table)
{
    for (int i = 0; i < table->sheet->csv.column_count; i++)
        if (is_target(cx, table, i))
            return i;
    return -1;
}

/* A year with its quarter, or its month and so on; none unless they tell the rows apart. */
static Columns guess_year(const DataContext *cx, const Source *table, const Keys *keys)
{
    const Sheet *sheet = table->sheet;
    int64_t rows = sheet->csv.row_count;
    int year = sheet_find(cx->scratch, sheet, "year");
    if (year < 0 || !sheet->columns[year].numbers)
        return (Columns){0};
    Columns columns = parts_find(cx, sheet, year, false, find_target(cx, table));
    double *times =
        arena_copy(cx->scratch, sheet->columns[year].numbers, (size_t)rows * sizeof *times);
    parts_start_years(times, rows);
    for (int i = 1; i < columns.count; i++)
        parts_add(sheet, columns.items[i], sheet->names[columns.items[i]], times);
    bool is_time = columns.count > 1 && !isnan(times[0]) &&
                   4 * repeats_by(cx, table, keys, columns, times) < rows;
    return is_time ? columns : (Columns){0};
}

/* As in the index of pandas, or the rows' names of R. */
static bool are_unnamed_years(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (view->index || !view->sheet->names || *view->sheet->names[0])
        return false;
    for (int64_t row = 0; row < cells->count; row++)
        if (cells->numbers[row] < FIRST_YEAR || cells->numbers[row] > LAST_YEAR)
            return false;
    return cells_are_whole(cells);
}

/* Numbers that are named like a time will do for one if they do not repeat within a series. */
static Columns guess_counter(const DataContext *cx, const Source *table, const Keys *keys)
{
    for (int i = 0; i < table->sheet->csv.column_count; i++) {
        ColumnView view = view_of(cx, table->sheet, i);
        const Cells *cells = column_cells(&view);
        if (!cells->numbers || cells->gaps || is_target(cx, table, i) ||
            !(column_is_called(&view, "time|t|step|period|cycle|year|week|day|ds|time idx") ||
              are_unnamed_years(&view)))
            continue;
        Columns columns = {0};
        VEC_PUSH(cx->scratch, columns, i);
        if (!repeats_by(cx, table, keys, columns, cells->numbers))
            return columns;
    }
    return (Columns){0};
}

static Columns guess_time(const DataContext *cx, const Source *table, const Keys *keys)
{
    /* The first column of dates, unless a later one has far more of them. The first may be a fact
     * about the series, such as the day that a shop opened. */
    int date = -1;
    int64_t most = 0;
    for (int i = 0; i < table->sheet->csv.column_count; i++) {
        ColumnView view = view_of(cx, table->sheet, i);
        int64_t distinct = holds_dates(&view) ? cells_distinct(column_cells(&view)) : 0;
        if (distinct > 3 * most) {
            date = i;
            most = distinct;
        }
    }
    if (date >= 0)
        return parts_find(cx, table->sheet, date, true, find_target(cx, table));
    Columns columns = guess_year(cx, table, keys);
    return columns.count ? columns : guess_counter(cx, table, keys);
}

/* With no time to sort them by, rows whose years only fall would be forecast into the past. */
static bool check_not_reversed(const DataContext *cx, const Sheet *sheet)
{
    int year = sheet_find(cx->scratch, sheet, "year");
    const double *years = year < 0 ? NULL : sheet->columns[year].numbers;
    int64_t last = sheet->csv.row_count - 1;
    for (int64_t row = 0; years && row < last; row++)
        if (years[row + 1] > years[row])
            return true;
    return !years || !(years[last] < years[0]) ||
           context_fail(cx,
                        "%s: the newest rows are first, by column %s, and no column gives their "
                        "times in full; add a column of dates, or put the oldest row first",
                        sheet->csv.name, sheet_column_text(cx->scratch, sheet, year));
}

static Columns stated_columns(const DataContext *cx, const Source *table, const Tree *tree)
{
    Columns columns = {0};
    if (tree && tree->kind == TREE_SCALAR)
        VEC_PUSH(cx->scratch, columns, choice_column(cx, table, tree));
    for (int i = 0; tree && i < tree->count; i++)
        VEC_PUSH(cx->scratch, columns, choice_column(cx, table, tree->items[i]));
    return columns;
}

/* Numbers such as 202401, 20240131 or 2024013109 are dates whatever their column is called. */
static bool are_calendar_digits(const Cells *cells)
{
    for (int64_t row = 0; row < cells->count; row++) {
        double day = cells->numbers[row];
        day = day < 1e6 ? 100 * day + 1 : day;
        if (day >= 1e8 || !moment_unpack(100 * day, &(Moment){0}))
            return moment_are_packed(cells->numbers, cells->count);
    }
    return cells_are_whole(cells);
}

static FieldColumn record_of(const DataContext *cx, const Sheet *sheet, int column,
                             const ColumnType *type)
{
    return (FieldColumn){sheet->names ? arena_string(cx->arena, sheet->names[column]) : NULL,
                         column, .type = type->name};
}

bool keys_choose(const DataContext *cx, const Source *table, Timing *timing, Keys *keys)
{
    const SeriesOptions *options = cx->spec->series;
    const Sheet *sheet = table->sheet;
    Columns group = stated_columns(cx, table, options->group);
    Columns time = stated_columns(cx, table, options->time);
    *keys = (Keys){0};
    double *times =
        memory_take(cx->scratch, sheet->csv.row_count, sizeof *times, table->name, cx->error);
    if (!times || !context_check(cx))
        return false;
    set_groups(cx, sheet, group, keys);
    if (!options->time)
        time = guess_time(cx, table, keys);
    if (!options->time && !time.count && !group.count && !check_not_reversed(cx, sheet))
        return false;
    VEC(FieldColumn) records = {0};
    VEC_EACH (column, time) {
        ColumnView view = view_of(cx, sheet, *column);
        const Cells *cells = column_cells(&view);
        bool is_number = keys->times || (cells->numbers && column_guess(&view) != &date_column &&
                                         !are_calendar_digits(cells));
        FieldColumn record =
            record_of(cx, sheet, *column, is_number ? &number_column : &date_column);
        if (!add_times(&view, &record, true, times, keys))
            return false;
        VEC_PUSH(cx->arena, records, record);
    }
    if (!options->group && keys->times)
        guess_groups(cx, table, keys);
    VEC_EACH (column, keys->group_columns)
        VEC_PUSH(cx->arena, records, record_of(cx, sheet, *column, &category_column));
    timing->keys = records.items;
    timing->key_count = records.count;
    timing->series_count = keys->group_count;
    return true;
}

bool keys_match(const DataContext *cx, const Sheet *sheet, const Timing *timing, Keys *keys)
{
    Field known = {.columns = timing->keys, .column_count = timing->key_count};
    Columns columns = match_columns(cx, &known, sheet, true);
    Columns group = {0};
    *keys = (Keys){0};
    double *times =
        memory_take(cx->scratch, sheet->csv.row_count, sizeof *times, sheet->csv.name, cx->error);
    for (int i = 0; times && i < columns.count; i++) {
        FieldColumn record = timing->keys[i];
        const ColumnType *type = column_type_find(record.type);
        ColumnView view = view_of(cx, sheet, columns.items[i]);
        if (type != &category_column && type != &number_column &&
            (type != &date_column || type->width(&record) < 0))
            return context_fail(cx, "the description of the data is damaged, at its time");
        if (view.index < 0)
            continue;
        if (type == &category_column)
            VEC_PUSH(cx->scratch, group, view.index);
        else if (!add_times(&view, &record, false, times, keys))
            return false;
    }
    set_groups(cx, sheet, group, keys);
    return times && context_check(cx);
}
