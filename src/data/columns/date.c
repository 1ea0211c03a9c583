/* A date, a time or both. It is read as seconds since 1970, and encoded as a trend, and as a sine
 * and a cosine for each cycle that the training rows go through. */
#include "base/spread.h"
#include "data/columns/column.h"
#include "data/tables/moment.h"
#include "data/tables/quantity.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* The fitted numbers. CYCLES has a bit for each cycle that is used. */
enum { ORDER, CENTER, SPREAD, CYCLES, LOCAL_DAYS, NUMBER_FORM, FITTED_COUNT };
/* How the training table wrote its dates: as words, as numbers like 2024013109, or as others. */
enum { FORM_WORDS, FORM_PACKED, FORM_PLAIN };
/* Fewer rows than this do not show the form of their numbers. */
enum { FEW_ROWS = 4 };
enum { CYCLE_DAY, CYCLE_WEEK, CYCLE_MONTH, CYCLE_YEAR, CYCLE_COUNT };
enum { ORDER_COUNT = DATES_YEAR_FIRST + 1, SAMPLED_WORDS = 500, SAMPLED_ROWS = 20000 };
/* A spreadsheet counts days, and this is its 1 January 1970. */
enum { SERIAL_OF_1970 = 25569 };

static bool is_date(const char *word)
{
    Moment moment;
    bool is_parsed = moment_parse(word, &moment);
    for (DateOrder order = DATES_DAY_FIRST; is_parsed && order <= DATES_YEAR_FIRST; order++)
        if (!isnan(moment_seconds(&moment, order)))
            return true;
    return false;
}

/* A date that is one number: 20240131, 202401, a spreadsheet's 45322, or the seconds, milliseconds
 * or microseconds since 1970; or if its column is packed, 2024013109. Else NaN. */
static double seconds_of_number(double number, bool is_packed)
{
    Moment time;
    if (is_packed && number >= 1e8)
        return moment_unpack(number, &time) ? moment_seconds(&time, DATES_AUTO) : NAN;
    if (number >= 10000 && number < 80000)
        return round((number - SERIAL_OF_1970) * SECONDS_PER_DAY);
    if (number >= 1e8 && number < 1e16)
        return number / (number < 1e10 ? 1 : number < 1e13 ? 1e3 : 1e6);
    if (number >= 180001 && number <= 220012 && number == floor(number))
        number = 100 * number + 1;
    if (!(number >= 18000101 && number <= 22001231) || number != floor(number))
        return NAN;
    int packed = (int)number;
    Moment moment = {{packed / 10000, packed / 100 % 100, packed % 100}, .order = DATES_YEAR_FIRST};
    return moment_seconds(&moment, DATES_AUTO);
}

static int64_t find_other_number(const Cells *cells, bool is_packed)
{
    int64_t row = 0;
    while (row < cells->count && (isnan(cells->numbers[row]) ||
                                  !isnan(seconds_of_number(cells->numbers[row], is_packed))))
        row++;
    return row;
}

/* Of a column of numbers. "Cost per day" is none, nor is a time in milliseconds. */
static bool is_named_for_dates(const ColumnView *view)
{
    bool is_one_word = !strchr(column_words(view), ' ');
    return column_is_called(view, "date|datetime|timestamp") ||
           (is_one_word && column_is_called(view, "day|month|period|ds|dt")) ||
           (column_is_called(view, "time|at|ts|unix|epoch") &&
            column_cells(view)->numbers[0] >= 1e9);
}

static Evidence date_guess(const ColumnView *view)
{
    const Cells *cells = column_cells(view);
    if (view->is_target)
        return EVIDENCE_NONE;
    if (cells->numbers)
        return is_named_for_dates(view) && find_other_number(cells, false) == cells->count
                   ? EVIDENCE_PURPOSE
                   : EVIDENCE_NONE;
    int64_t counts[2] = {0};
    int step = (int)ceil_div(cells->words.count, SAMPLED_WORDS);
    for (int i = 0; i < cells->words.count; i += step) {
        const char *word = cells->words.items[i];
        double number = 0;
        if (!quantity_is_blank(word))
            counts[!cell_number(word, false, &number) && is_date(word)]++;
    }
    bool are_dates = counts[true] > 9 * counts[false] || (counts[true] > 2 && counts[false] == 1);
    return are_dates ? EVIDENCE_CONTENT : EVIDENCE_NONE;
}

/* What comes of reading the dates that leave their order open in one order. */
typedef struct {
    int64_t impossible;
    double earliest, latest;
} Reading;

typedef struct {
    Reading readings[ORDER_COUNT];
    int doubtful; /* a word that is two different days, or -1 */
    bool is_open; /* some word leaves its order open */
    bool is_dotted;
} Survey;

static Survey survey_orders(const Cells *cells)
{
    Survey survey = {.doubtful = -1};
    for (int order = 0; order < ORDER_COUNT; order++)
        survey.readings[order] = (Reading){0, INFINITY, -INFINITY};
    for (int i = 0; i < cells->words.count; i++) {
        Moment moment;
        if (!moment_parse(cells->words.items[i], &moment) || moment.order != DATES_AUTO)
            continue;
        survey.is_open = true;
        survey.is_dotted |= moment.is_dotted;
        if (survey.doubtful < 0 && moment.parts[0] != moment.parts[1])
            survey.doubtful = i;
        for (DateOrder order = DATES_DAY_FIRST; order <= DATES_YEAR_FIRST; order++) {
            Reading *reading = &survey.readings[order];
            double seconds = moment_seconds(&moment, order);
            reading->impossible += isnan(seconds) ? cells->uses[i] : 0;
            reading->earliest = fmin(reading->earliest, seconds);
            reading->latest = fmax(reading->latest, seconds);
        }
    }
    return survey;
}

/* Whether the dates, read in that order, follow one another at roughly even steps. */
static bool are_even(const Cells *cells, DateOrder order)
{
    double before = NAN;
    double least = INFINITY;
    double most = 0;
    VEC_EACH (word, cells->words) {
        Moment moment;
        double seconds = moment_parse(*word, &moment) ? moment_seconds(&moment, order) : NAN;
        least = fmin(least, fabs(seconds - before));
        most = fmax(most, fabs(seconds - before));
        before = seconds;
    }
    return most <= 4 * least;
}

/* The whole column decides. `trained` is the order of the training table, if it had one. */
static DateOrder choose_order(const ColumnView *view, DateOrder trained)
{
    if (view->cx->spec->dates != DATES_AUTO)
        return view->cx->spec->dates;
    Survey survey = survey_orders(column_cells(view));
    const Reading *readings = survey.readings;
    if (!survey.is_open || (trained != DATES_AUTO && !readings[trained].impossible))
        return trained;
    int64_t lead = readings[DATES_MONTH_FIRST].impossible - readings[DATES_DAY_FIRST].impossible;
    DateOrder order = lead >= 0 ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    /* Days that are taken for years spread the dates over decades. */
    const Reading *year = &readings[DATES_YEAR_FIRST];
    if (!year->impossible &&
        (readings[order].impossible ||
         4 * (year->latest - year->earliest) < readings[order].latest - readings[order].earliest))
        return DATES_YEAR_FIRST;
    /* In a series, 1/1/85 to 12/1/86 are months, and not the first days of two Januaries. */
    const Cells *cells = column_cells(view);
    if (!lead && view->cx->spec->series &&
        are_even(cells, DATES_DAY_FIRST) != are_even(cells, DATES_MONTH_FIRST))
        return are_even(cells, DATES_DAY_FIRST) ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    if (!lead && !readings[order].impossible && survey.doubtful >= 0 && !survey.is_dotted)
        column_problem(view, survey.doubtful, 0,
                       "and no date there shows whether the day or the month comes first; set "
                       "data.dates to day_first or month_first");
    return order;
}

static bool read_numbers(const ColumnView *view, double *form, bool is_first, Cells *cells)
{
    const DataContext *cx = view->cx;
    bool is_packed = cells->count < FEW_ROWS && *form != FORM_WORDS
                         ? *form == FORM_PACKED
                         : moment_are_packed(cells->numbers, cells->count);
    if (is_first)
        *form = is_packed ? FORM_PACKED : FORM_PLAIN;
    int64_t other = find_other_number(cells, is_packed);
    if (other < cells->count)
        context_problem(cx, "%s: column %s holds %.15g, which is not a date",
                        sheet_where(cx->scratch, view->sheet, other),
                        sheet_column_text(cx->scratch, view->sheet, view->index),
                        cells->numbers[other]);
    double *seconds = ARENA_ARRAY(cx->scratch, double, (size_t)cells->count);
    for (int64_t row = 0; other == cells->count && row < cells->count; row++)
        seconds[row] = seconds_of_number(cells->numbers[row], is_packed);
    cells->numbers = seconds;
    return true;
}

/* Days that are written as local midnights are still those days, whatever they are in UTC. */
static bool are_local_days(const Cells *cells)
{
    VEC_EACH (word, cells->words) {
        Moment moment;
        if (moment_parse(*word, &moment) && moment.seconds != 0)
            return false;
    }
    return true;
}

static bool date_read(const ColumnView *view, FieldColumn *column, bool is_first, Cells *cells)
{
    if (is_first) {
        column->fitted = ARENA_ARRAY(view->cx->arena, double, FITTED_COUNT);
        column->fitted_count = FITTED_COUNT;
    }
    if (cells->numbers)
        return read_numbers(view, &column->fitted[NUMBER_FORM], is_first, cells);
    DateOrder order = choose_order(view, (DateOrder)column->fitted[ORDER]);
    if (is_first) {
        column->fitted[ORDER] = order;
        column->fitted[LOCAL_DAYS] = are_local_days(cells);
    }
    double *seconds = ARENA_ARRAY(view->cx->scratch, double, (size_t)cells->words.count);
    int first_fault = 0;
    int64_t faults = 0;
    for (int i = 0; i < cells->words.count; i++) {
        Moment moment;
        const char *word = cells->words.items[i];
        seconds[i] = moment_parse(word, &moment) ? moment_seconds(&moment, order) : NAN;
        seconds[i] += column->fitted[LOCAL_DAYS] != 0 ? moment.offset : 0;
        if (!isnan(seconds[i]) || quantity_is_blank(word))
            continue;
        first_fault = faults ? first_fault : i;
        faults += cells->uses[i];
        seconds[i] = 0;
    }
    if (faults)
        column_problem(view, first_fault, faults - 1,
                       "which is not a date like the others; correct it, list it in "
                       "data.missing_values, or give the column another type in data.types");
    return cells_evaluate(view->cx->scratch, cells, seconds, view->cx->error);
}

/* How far a moment is through each cycle, from 0 to 1. */
static void find_phases(double seconds, double *phases)
{
    double days = floor(seconds / SECONDS_PER_DAY);
    time_t midnight = (time_t)days * SECONDS_PER_DAY;
    struct tm date = {0};
    gmtime_r(&midnight, &date);
    phases[CYCLE_DAY] = seconds / SECONDS_PER_DAY - days;
    phases[CYCLE_WEEK] = date.tm_wday / 7.0;
    phases[CYCLE_MONTH] = (date.tm_mday - 1) / 31.0;
    phases[CYCLE_YEAR] = (date.tm_mon + phases[CYCLE_MONTH]) / 12;
}

/* A cycle is used if the rows differ in it. They must also span nearly two of it, or for the year
 * nearly one, since over less it would only repeat the trend. */
static void date_fit(const Fitting *fitting, FieldColumn *column)
{
    static const double least_days[CYCLE_COUNT] = {0, 13, 58, 330};
    int64_t sampled = min64(fitting->rows.count, SAMPLED_ROWS);
    double first[CYCLE_COUNT] = {0};
    Spread spread = {0};
    double earliest = INFINITY;
    double latest = -INFINITY;
    int varies = 0;
    for (int64_t i = 0; i < sampled; i++) {
        double seconds =
            fitting->cells->numbers[selection_at(fitting->rows, i * fitting->rows.count / sampled)];
        if (isnan(seconds))
            continue;
        double phases[CYCLE_COUNT];
        find_phases(seconds, phases);
        if (spread.count == 0)
            memcpy(first, phases, sizeof first);
        for (int cycle = 0; cycle < CYCLE_COUNT; cycle++)
            varies |= (fabs(phases[cycle] - first[cycle]) > 1e-6) << cycle;
        spread_add(&spread, seconds);
        earliest = fmin(earliest, seconds);
        latest = fmax(latest, seconds);
    }
    /* The first of each month falls on any weekday, which then means nothing. */
    if (!(varies & 1 << CYCLE_MONTH))
        varies &= ~(1 << CYCLE_WEEK);
    for (int cycle = 0; cycle < CYCLE_COUNT; cycle++)
        if (latest - earliest < least_days[cycle] * SECONDS_PER_DAY)
            varies &= ~(1 << cycle);
    column->fitted[CENTER] = spread.mean;
    column->fitted[SPREAD] = spread_scale(spread, 365.0 * SECONDS_PER_DAY);
    column->fitted[CYCLES] = varies;
}

/* How dates are written is up to the new table. */
static void date_inherit(const FieldColumn *earlier, FieldColumn *column)
{
    for (int i = CENTER; i <= CYCLES; i++)
        column->fitted[i] = earlier->fitted[i];
}

static int date_width(const FieldColumn *column)
{
    const double *fitted = column->fitted;
    bool is_sound = column->fitted_count == FITTED_COUNT && fitted[ORDER] >= 0 &&
                    fitted[ORDER] < ORDER_COUNT && fitted[SPREAD] > 0 && fitted[CYCLES] >= 0 &&
                    fitted[CYCLES] < 1 << CYCLE_COUNT;
    return is_sound ? 1 + 2 * __builtin_popcount((unsigned)fitted[CYCLES]) : -1;
}

static void date_encode(const FieldColumn *column, double seconds, float *out)
{
    *out++ = (float)((seconds - column->fitted[CENTER]) / column->fitted[SPREAD]);
    double phases[CYCLE_COUNT];
    find_phases(seconds, phases);
    for (int cycle = 0; cycle < CYCLE_COUNT; cycle++) {
        if (!((int)column->fitted[CYCLES] >> cycle & 1))
            continue;
        *out++ = (float)sin(2 * M_PI * phases[cycle]);
        *out++ = (float)cos(2 * M_PI * phases[cycle]);
    }
}

static const char *date_describe(Arena *arena, const FieldColumn *column)
{
    static const char *const orders[] = {"", "day first; ", "month first; ", "year first; "};
    static const char *const cycles[] = {"time of day", "weekday", "day of month", "time of year"};
    Text text = {.arena = arena};
    text_printf(&text, "%strend", orders[(int)column->fitted[ORDER]]);
    for (int cycle = 0; cycle < CYCLE_COUNT; cycle++)
        if ((int)column->fitted[CYCLES] >> cycle & 1)
            text_printf(&text, ", %s", cycles[cycle]);
    return text_string(&text);
}

const ColumnType date_column = {.name = "date",
                                .guess = date_guess,
                                .read = date_read,
                                .fit = date_fit,
                                .inherit = date_inherit,
                                .width = date_width,
                                .encode_number = date_encode,
                                .describe = date_describe};
