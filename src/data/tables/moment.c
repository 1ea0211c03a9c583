#include "data/tables/moment.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LEAST_YEAR = 1000, MOST_YEAR = 9999 };
/* Two digits stand for 1940 to 2039, since tables hold more past than future. */
enum { FIRST_SHORT_YEAR = 40 };

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

typedef struct {
    int value;
    int digits; /* 0 for the name of a month */
} Part;

/* Up to nine digits. */
static bool take_digits(const char **at, Part *part)
{
    *part = (Part){0};
    for (; part->digits < 9 && isdigit((unsigned char)**at); ++*at, part->digits++)
        part->value = 10 * part->value + (**at - '0');
    return part->digits > 0;
}

/* In either case. The first letters are compared apart, since most calls find nothing. */
static inline bool take_text(const char **at, const char *text)
{
    bool found = (**at | ' ') == (*text | ' ') && strncasecmp(*at, text, strlen(text)) == 0;
    *at += found ? strlen(text) : 0;
    return found;
}

/* A name, or three or more of its first letters. Gives its place from 1, or 0. */
static int take_name(const char **at, const char *const *names, int count)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (int i = 0; length >= 3 && i < count; i++) {
        if (strncasecmp(*at, names[i], length) == 0) {
            *at += length;
            return i + 1;
        }
    }
    return 0;
}

static bool take_part(const char **at, Part *part)
{
    if (!take_digits(at, part)) {
        part->value = take_name(at, months, COUNT_OF(months));
        return part->value > 0;
    }
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    for (int i = 0; isalpha((unsigned char)**at) && i < COUNT_OF(endings); i++)
        if (take_text(at, endings[i]))
            break;
    return true;
}

/* A zone's name gives no offset, but for the American ones: IST alone is three different zones. */
static bool take_zone(const char **at, double *offset)
{
    static const char american[] = "ECMP"; /* Eastern time is five hours behind, and so on. */
    size_t length = strspn(*at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (length < 3 || length > 4 || (*at)[length - 1] != 'T')
        return false;
    const char *zone = strchr(american, **at);
    if (zone && length == 3 && strchr("SD", (*at)[1]))
        *offset = -3600.0 * (double)(5 + zone - american - ((*at)[1] == 'D'));
    *at += length;
    return true;
}

static bool take_offset(const char **at, double *offset)
{
    *at += **at == ' ';
    if (!take_zone(at, offset) && !take_text(at, "Z"))
        take_text(at, "UTC");
    if (**at != '+' && **at != '-')
        return true;
    int sign = *(*at)++ == '-' ? -1 : 1;
    Part hours;
    Part minutes = {0};
    if (!take_digits(at, &hours) || (take_text(at, ":") && !take_digits(at, &minutes)))
        return false;
    if (hours.digits == 4 && !minutes.digits) {
        minutes.value = hours.value % 100;
        hours.value /= 100;
    }
    *offset = sign * (3600.0 * hours.value + 60.0 * minutes.value);
    return hours.value <= 14 && minutes.value < 60;
}

static double take_fraction(const char **at)
{
    double fraction = 0;
    if ((**at != '.' && **at != ',') || !isdigit((unsigned char)(*at)[1]))
        return 0;
    double place = 1;
    for (++*at; isdigit((unsigned char)**at); ++*at) {
        place /= 10;
        fraction += place * (**at - '0');
    }
    return fraction;
}

/* 9:30, 9:30:15 or 18.00.00. After a date also 093015, 0930 and a bare hour. */
static bool take_clock(const char **at, bool follows_date, Part *hour, double *rest)
{
    Part minute = {.digits = 2};
    Part second = {.digits = 2};
    if (!take_digits(at, hour))
        return false;
    const char *mark = follows_date && **at == '.' ? "." : ":";
    if (follows_date && hour->digits == 4)
        *hour = (Part){100 * hour->value, 6};
    if (follows_date && hour->digits == 6) {
        second.value = hour->value % 100;
        minute.value = hour->value / 100 % 100;
        *hour = (Part){hour->value / 10000, 2};
    } else if (take_text(at, mark)
                   ? !take_digits(at, &minute) || (take_text(at, mark) && !take_digits(at, &second))
                   : !follows_date) {
        return false;
    }
    *rest = 60.0 * minute.value + second.value + take_fraction(at);
    return hour->digits <= 2 && minute.digits == 2 && second.digits == 2 && minute.value < 60 &&
           second.value <= 60;
}

static bool take_time(const char **at, bool follows_date, Moment *moment)
{
    double *seconds = &moment->seconds;
    const char *start = *at;
    Part hour;
    if (!take_clock(at, follows_date, &hour, seconds))
        return false;
    *at += **at == ' ';
    bool afternoon = take_text(at, "pm") || take_text(at, "p.m.");
    if (afternoon || take_text(at, "am") || take_text(at, "a.m."))
        hour.value = hour.value > 12 ? hour.value : hour.value % 12 + 12 * afternoon;
    *seconds += 3600.0 * hour.value;
    /* Alone and with its seconds, it may be a duration of more than a day. */
    bool may_last = !follows_date && strchr(start, ':') != strrchr(start, ':');
    return (may_last || *seconds <= SECONDS_PER_DAY) && take_offset(at, &moment->offset);
}

bool moment_parse_clock(const char *cell, double *seconds)
{
    Moment moment = {0};
    bool starts_with_year = strspn(cell, "0123456789") == 4;
    bool is_time = !starts_with_year && take_time(&cell, true, &moment) && !*cell;
    *seconds = moment.seconds - moment.offset;
    return is_time;
}

int moment_parse_month(const char *cell)
{
    int month = take_name(&cell, months, COUNT_OF(months));
    return *cell ? 0 : month;
}

static bool is_small(Part part)
{
    return part.digits == 1 || part.digits == 2;
}

/* A year and a month, either way round. Jan-85 is how a spreadsheet shows a month. */
static bool arrange_two(const Part *parts, char separator, Moment *moment)
{
    bool year_first = parts[0].digits == 4;
    Part year = parts[!year_first];
    Part month = parts[year_first];
    *moment = (Moment){{year.value, month.value, 1}, .order = DATES_YEAR_FIRST};
    moment->short_year = year.digits == 2 && !month.digits && separator == '-';
    return (year.digits == 4 || moment->short_year) &&
           (!month.digits || (is_small(month) && strchr("-/M", separator)));
}

static bool arrange_three(const Part *parts, char separator, Moment *moment)
{
    *moment = (Moment){{parts[0].value, parts[1].value, parts[2].value}, .order = DATES_AUTO};
    bool is_named = !parts[0].digits || !parts[1].digits;
    if ((separator == ' ' || separator == ',') && !is_named)
        return false;
    if (parts[0].digits == 4) {
        moment->order = DATES_YEAR_FIRST;
        return parts[1].digits <= 2 && is_small(parts[2]);
    }
    moment->short_year = parts[2].digits == 2;
    moment->may_start_with_year = parts[0].digits == 2 && moment->short_year;
    if (is_named)
        moment->order = parts[0].digits ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    /* 1.2.10 is a version. */
    bool is_padded = parts[0].digits == 2 && parts[1].digits == 2;
    if (separator == '.' && !is_named && moment->short_year && !is_padded)
        return false;
    return parts[0].digits <= 2 && parts[1].digits <= 2 && parts[0].digits + parts[1].digits &&
           (parts[2].digits == 4 || moment->short_year);
}

/* 2020Q1, 2020-Q1 or Q1 2020, as the quarter's first day. */
static bool parse_quarter(const char *cell, Moment *moment)
{
    Part year = {0};
    Part quarter;
    if (take_digits(&cell, &year))
        cell += *cell == '-' || *cell == ' ';
    if (!take_text(&cell, "Q") || !take_digits(&cell, &quarter))
        return false;
    if (!year.digits && *cell && strchr(" -/", *cell++))
        take_digits(&cell, &year);
    *moment = (Moment){{year.value, 3 * (quarter.value % 10) - 2, 1}, .order = DATES_YEAR_FIRST};
    return !*cell && year.digits == 4 && quarter.digits == 1;
}

/* The days from the start of year 1, a Monday, to the start of that year. */
static int days_before(int year)
{
    year--;
    return 365 * year + year / 4 - year / 100 + year / 400;
}

/* ISO 8601's 2020-W05, 2020W05 or 2020 W05, as that week's Monday. Week 1 is the one with 4
 * January. */
static bool parse_week(const char *cell, Moment *moment)
{
    Part year;
    Part week;
    take_digits(&cell, &year);
    cell += *cell == '-' || *cell == ' ';
    if (year.digits != 4 || !take_text(&cell, "W") || !take_digits(&cell, &week) || *cell ||
        week.value < 1 || week.value > 53)
        return false;
    int days = 7 * (week.value - 1) - (days_before(year.value) + 3) % 7;
    *moment =
        (Moment){{year.value, 1, 4}, DATES_YEAR_FIRST, .seconds = (double)days * SECONDS_PER_DAY};
    return true;
}

/* Passes the Chinese or Japanese sign for a year, a month or a day. */
static bool take_date_sign(const char **at)
{
    return take_text(at, "\u5e74") || take_text(at, "\u6708") || take_text(at, "\u65e5");
}

/* Passes what stands between two parts of a date, and gives its first character; or 0. The M is
 * that of 2020M01. */
static char take_separator(const char **at)
{
    char first = **at;
    size_t gap = first == 'M' && isdigit((unsigned char)(*at)[1]) ? 1 : strspn(*at, "-/., ");
    *at += gap;
    return (char)(take_date_sign(at) ? '-' : gap > 2 ? 0 : gap ? first : ' ');
}

static bool take_date(const char **at, Moment *moment)
{
    Part parts[3];
    char separator = 0;
    if (!take_part(at, &parts[0]))
        return false;
    if (parts[0].digits == 8) {
        int packed = parts[0].value;
        *moment =
            (Moment){{packed / 10000, packed / 100 % 100, packed % 100}, .order = DATES_YEAR_FIRST};
        return **at == 'T' || **at == ' ' || !**at;
    }
    int count = 1;
    for (; count < 3; count++) {
        const char *next = *at;
        char own = take_separator(&next);
        if (!own || !take_part(&next, &parts[count]) || (*next == ':' && parts[count].digits < 4))
            break;
        separator = count == 1 ? own : separator;
        *at = next;
    }
    take_date_sign(at);
    bool ok = count > 1 && (count == 2 ? arrange_two : arrange_three)(parts, separator, moment);
    moment->is_dotted = separator == '.';
    return ok;
}

/* The second half of 2020-01-06/2020-01-12, as pandas writes a week. */
static bool is_period_end(const char *at)
{
    Moment end;
    return take_text(&at, "/") && take_date(&at, &end) && !*at && end.order == DATES_YEAR_FIRST;
}

/* Apr 06 22:19:45 PDT 2009, as C's ctime and Twitter write it. */
static bool parse_year_last(const char *at, Moment *moment)
{
    int month = take_name(&at, months, COUNT_OF(months));
    Part day;
    Part year;
    Moment time = {0};
    at += strspn(at, " ");
    if (!month || !take_digits(&at, &day) || !take_text(&at, " ") || !take_time(&at, false, &time))
        return false;
    at += *at == ' ';
    take_digits(&at, &year);
    *moment = (Moment){{year.value, month, day.value},
                       DATES_YEAR_FIRST,
                       .seconds = time.seconds,
                       .offset = time.offset};
    return year.digits == 4 && !*at;
}

bool moment_unpack(double number, Moment *moment)
{
    /* As YYYYMMDDHHMMSS. Only the seconds may have a fraction. */
    double full = number * (number < 1e10 ? 1e4 : number < 1e12 ? 1e2 : 1);
    if (!(full >= 1800e10 && full < 2201e10) || (full != number && number != floor(number)))
        return false;
    int day = (int)(full / 1e6);
    int clock = (int)fmod(full, 1e6);
    int hour = clock / 10000;
    int minute = clock / 100 % 100;
    *moment = (Moment){{day / 10000, day / 100 % 100, day % 100},
                       DATES_YEAR_FIRST,
                       .seconds = 3600.0 * hour + 60.0 * minute + fmod(full, 100)};
    return minute < 60 && clock % 100 <= 60 && moment->seconds <= SECONDS_PER_DAY &&
           !isnan(moment_seconds(moment, DATES_AUTO));
}

bool moment_are_packed(const double *numbers, int64_t count)
{
    int64_t counts[2] = {0};
    for (int64_t i = 0; i < count; i++)
        if (!isnan(numbers[i]))
            counts[moment_unpack(numbers[i], &(Moment){0})]++;
    return counts[true] > 2 * counts[false];
}

bool moment_parse(const char *cell, Moment *moment)
{
    const char *at = cell;
    if (!cell[strspn(cell, "0123456789")] && moment_unpack(strtod(cell, NULL), moment))
        return true;
    *moment = (Moment){{1970, 1, 1}, .order = DATES_YEAR_FIRST};
    if ((take_time(&at, false, moment) && !*at) || parse_quarter(cell, moment) ||
        parse_week(cell, moment))
        return true;
    at = cell;
    if (take_name(&at, weekdays, COUNT_OF(weekdays)))
        at += strspn(at, ", ");
    if (parse_year_last(at, moment))
        return true;
    if (!take_date(&at, moment))
        return false;
    if (is_period_end(at))
        return true;
    const char *time = at + (*at == 'T' ? 1 : strspn(at, ", _:"));
    take_text(&time, "at ");
    return !*at || (time > at && take_time(&time, true, moment) && !*time);
}

double moment_seconds(const Moment *moment, DateOrder order)
{
    static const int starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (moment->order != DATES_AUTO)
        order = moment->order;
    else if (order == DATES_YEAR_FIRST && !moment->may_start_with_year)
        return NAN;
    int year = moment->parts[order == DATES_YEAR_FIRST ? 0 : 2];
    int month = moment->parts[order == DATES_MONTH_FIRST ? 0 : 1];
    int day = moment->parts[order == DATES_YEAR_FIRST ? 2 : order == DATES_MONTH_FIRST];
    if (moment->short_year)
        year += year < FIRST_SHORT_YEAR ? 2000 : 1900;
    if (year < LEAST_YEAR || year > MOST_YEAR || month < 1 || month > 12)
        return NAN;
    bool is_leap = days_before(year + 1) - days_before(year) == 366;
    if (day < 1 || day > starts[month] - starts[month - 1] + (is_leap && month == 2))
        return NAN;
    int days = days_before(year) - days_before(1970) + starts[month - 1] + (is_leap && month > 2);
    return (double)(days + day - 1) * SECONDS_PER_DAY + moment->seconds - moment->offset;
}
