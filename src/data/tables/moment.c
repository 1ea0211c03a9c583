#include "data/tables/moment.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { LEAST_YEAR = 1000, MOST_YEAR = 9999 };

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

static bool take_text(const char **at, const char *text)
{
    bool found = strncasecmp(*at, text, strlen(text)) == 0;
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

static bool take_offset(const char **at, double *seconds)
{
    *at += **at == ' ';
    if (!take_text(at, "Z") && !take_text(at, "UTC"))
        take_text(at, "GMT");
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
    *seconds -= sign * (3600.0 * hours.value + 60.0 * minutes.value);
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

/* The rest of the cell. `packed` allows 093000 for 09:30:00. */
static bool parse_time(const char *at, bool packed, double *seconds)
{
    Part hour;
    Part minute = {0};
    Part second = {.digits = 2};
    if (!take_digits(&at, &hour))
        return false;
    if (packed && hour.digits == 6) {
        second.value = hour.value % 100;
        minute = (Part){hour.value / 100 % 100, 2};
        hour.value /= 10000;
    } else if (hour.digits > 2 || !take_text(&at, ":") || !take_digits(&at, &minute) ||
               (take_text(&at, ":") && !take_digits(&at, &second))) {
        return false;
    }
    double fraction = take_fraction(&at);
    at += *at == ' ';
    bool afternoon = take_text(&at, "pm") || take_text(&at, "p.m.");
    if (afternoon || take_text(&at, "am") || take_text(&at, "a.m."))
        hour.value = hour.value > 12 ? hour.value : hour.value % 12 + 12 * afternoon;
    *seconds = 3600.0 * hour.value + 60.0 * minute.value + second.value + fraction;
    return minute.digits == 2 && second.digits == 2 && minute.value < 60 && second.value <= 60 &&
           *seconds <= SECONDS_PER_DAY && take_offset(&at, seconds) && !*at;
}

static bool is_small(Part part)
{
    return part.digits == 1 || part.digits == 2;
}

/* A year and a month, either way round. */
static bool arrange_two(const Part *parts, char separator, Moment *moment)
{
    bool year_first = parts[0].digits == 4;
    Part year = parts[!year_first];
    Part month = parts[year_first];
    *moment = (Moment){{year.value, month.value, 1}, .order = DATES_YEAR_FIRST};
    return year.digits == 4 &&
           (!month.digits || (is_small(month) && (separator == '-' || separator == '/')));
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
        size_t gap = strspn(*at, "-/., ");
        const char *next = *at + gap;
        if (gap > 2 || !take_part(&next, &parts[count]) || *next == ':')
            break;
        separator = count == 1 ? **at : separator;
        *at = next;
    }
    bool ok = count > 1 && (count == 2 ? arrange_two : arrange_three)(parts, separator, moment);
    moment->is_dotted = separator == '.';
    return ok;
}

bool moment_parse(const char *cell, Moment *moment)
{
    *moment = (Moment){{1970, 1, 1}, .order = DATES_YEAR_FIRST};
    if (parse_time(cell, false, &moment->seconds))
        return true;
    const char *at = cell;
    if (take_name(&at, weekdays, COUNT_OF(weekdays)))
        at += strspn(at, ", ");
    if (!take_date(&at, moment))
        return false;
    if (!*at)
        return true;
    size_t gap = *at == 'T' ? 1 : strspn(at, ", ");
    return gap && parse_time(at + gap, *at == 'T', &moment->seconds);
}

/* The days from the start of year 1 to the start of that year. */
static int days_before(int year)
{
    year--;
    return 365 * year + year / 4 - year / 100 + year / 400;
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
        year += year < 69 ? 2000 : 1900;
    if (year < LEAST_YEAR || year > MOST_YEAR || month < 1 || month > 12)
        return NAN;
    bool is_leap = days_before(year + 1) - days_before(year) == 366;
    if (day < 1 || day > starts[month] - starts[month - 1] + (is_leap && month == 2))
        return NAN;
    int days = days_before(year) - days_before(1970) + starts[month - 1] + (is_leap && month > 2);
    return (double)(days + day - 1) * SECONDS_PER_DAY + moment->seconds;
}
