#include "data/series/parts.h"

#include "data/series/calendar.h"
#include "data/tables/moment.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name, *short_name;
    int first, last; /* of its values */
    int months;      /* in one; or else */
    double seconds;
} Unit;

enum { QUARTER, MONTH, DAY, HOUR, MINUTE, UNIT_COUNT };

static const Unit units[UNIT_COUNT] = {
    [QUARTER] = {"quarter", "qtr", 1, 4, .months = 3},
    [MONTH] = {"month", "mnth", 1, 12, .months = 1},
    [DAY] = {"day", "dy", 1, 31, .seconds = SECONDS_PER_DAY},
    [HOUR] = {"hour", "hr", 0, 24, .seconds = 3600},
    [MINUTE] = {"minute", "minutes", 0, 59, .seconds = 60},
};

static bool is_called(const char *name, const Unit *unit)
{
    return name && (!strcasecmp(name, unit->name) || !strcasecmp(name, unit->short_name));
}

/* In that unit; NaN if the cell is not one. */
static double value_at(const Cells *cells, int64_t row, const Unit *unit)
{
    double value = cells->numbers ? cells->numbers[row] : NAN;
    const char *word = cells->numbers ? "" : cells->words.items[cells->codes[row]];
    double seconds = 0;
    if (unit == &units[MONTH] && *word)
        value = moment_parse_month(word);
    if (unit == &units[HOUR] && moment_parse_clock(word, &seconds))
        return seconds / unit->seconds;
    return value >= unit->first && value <= unit->last ? value : NAN;
}

/* Words need no name to be the time of day, if they have a colon. */
static int find_part(const Sheet *sheet, const Unit *unit, int target)
{
    for (int i = 0; i < sheet->csv.column_count; i++) {
        const Cells *cells = &sheet->columns[i];
        const char *name = sheet->names ? sheet->names[i] : NULL;
        bool is_clock = unit == &units[HOUR] && !cells->numbers &&
                        (strchr(cells->words.items[0], ':') || (name && !strcasecmp(name, "time")));
        int64_t row = 0;
        while ((is_clock || is_called(name, unit)) && row < cells->count &&
               !isnan(value_at(cells, row, unit)))
            row++;
        if (row == cells->count && i != target)
            return i;
    }
    return -1;
}

static bool has_time_of_day(const Cells *cells)
{
    if (cells->numbers)
        return moment_are_packed(cells->numbers, cells->count);
    VEC_EACH (word, cells->words)
        if (strchr(*word, ':'))
            return true;
    return false;
}

Columns parts_find(const DataContext *cx, const Sheet *sheet, int first, bool are_dates, int target)
{
    Columns columns = {0};
    VEC_PUSH(cx->scratch, columns, first);
    int unit = !are_dates ? MONTH : has_time_of_day(&sheet->columns[first]) ? UNIT_COUNT : HOUR;
    for (; unit < UNIT_COUNT; unit++) {
        int column = find_part(sheet, &units[unit], target);
        if (column < 0)
            break;
        VEC_PUSH(cx->scratch, columns, column);
    }
    int quarter = are_dates || columns.count > 1 ? -1 : find_part(sheet, &units[QUARTER], target);
    if (quarter >= 0)
        VEC_PUSH(cx->scratch, columns, quarter);
    return columns;
}

void parts_start_years(double *times, int64_t count)
{
    for (int64_t row = 0; row < count; row++) {
        int year = (int)fmax(0, fmin(times[row], INT16_MAX));
        times[row] = moment_seconds(&(Moment){{year, 1, 1}, .order = DATES_YEAR_FIRST}, DATES_AUTO);
    }
}

void parts_add(const Sheet *sheet, int column, const char *name, double *times)
{
    const Unit *unit = &units[HOUR];
    for (int i = 0; i < UNIT_COUNT; i++)
        unit = is_called(name, &units[i]) ? &units[i] : unit;
    const Cells *cells = &sheet->columns[column];
    for (int64_t row = 0; row < cells->count; row++) {
        double steps = value_at(cells, row, unit) - unit->first;
        if (unit->months && !isnan(steps + times[row]))
            times[row] = calendar_add_months(times[row], (int64_t)steps * unit->months);
        else
            times[row] += steps * unit->seconds;
    }
}
