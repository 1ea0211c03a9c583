#include "data/series/calendar.h"

#include "base/numbers.h"
#include "data/tables/moment.h"

#include <math.h>
#include <time.h>

enum { DAYS_PER_WEEK = 7, WEEKDAYS = 5, MONTHS_PER_YEAR = 12 };

static const double seconds_per_month = 365.25 / MONTHS_PER_YEAR * SECONDS_PER_DAY;

/* Counted from a Monday. 1 January 1970 was a Thursday. */
static double day_of(double time)
{
    return floor(time / SECONDS_PER_DAY) + 3;
}

static double day_of_week(double time)
{
    return day_of(time) - DAYS_PER_WEEK * floor(day_of(time) / DAYS_PER_WEEK);
}

bool calendar_has_weekends(const double *times, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (day_of_week(times[i]) >= WEEKDAYS)
            return true;
    return false;
}

double calendar_distance(const Timing *timing, double from, double to)
{
    double weekends = floor(day_of(to) / DAYS_PER_WEEK) - floor(day_of(from) / DAYS_PER_WEEK);
    return to - from - (timing->skips_weekends ? 2 * weekends * SECONDS_PER_DAY : 0);
}

/* How many whole months a span is, or 0. Four weeks are not one. */
static int months_of(const Timing *timing, double span)
{
    if (timing->is_exact && span == timing->step)
        return 0;
    double months = round(span / seconds_per_month);
    bool is_near = fabs(span - months * seconds_per_month) <= 2.4 * SECONDS_PER_DAY;
    return is_near && months < 1e4 ? (int)months : 0;
}

const char *calendar_span_text(Arena *arena, const Timing *timing, bool are_dates, double span)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"day", SECONDS_PER_DAY}, {"hour", 3600}, {"minute", 60}, {"second", 1}};
    if (!are_dates)
        return arena_format(arena, "%g", span);
    int unit = 0;
    while (unit + 1 < COUNT_OF(units) && fmod(span, units[unit].seconds) != 0)
        unit++;
    double count = months_of(timing, span) ? months_of(timing, span) : span / units[unit].seconds;
    const char *name = months_of(timing, span)           ? "month"
                       : !unit && timing->skips_weekends ? "weekday"
                                                         : units[unit].name;
    return arena_format(arena, "%g %s%s", count, name, count == 1 ? "" : "s");
}

static struct tm date_of(double time)
{
    time_t seconds = (time_t)fmax(-1e13, fmin(floor(time), 1e13));
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    return date;
}

double calendar_add_months(double time, int64_t months)
{
    struct tm date = date_of(time);
    int day = date_of(time + SECONDS_PER_DAY).tm_mday == 1 ? 31 : date.tm_mday;
    date.tm_mon += (int)min64(months, INT32_MAX / 2) + 1;
    date.tm_mday = 0; /* which is the last of the month before */
    double last = (double)timegm(&date);
    return last - SECONDS_PER_DAY * fmax(date.tm_mday - day, 0);
}

double calendar_round(double seconds)
{
    return round(seconds * 1e6) / 1e6;
}

const char *calendar_later_text(Arena *arena, const Timing *timing, bool are_dates, double time,
                                int steps)
{
    double later = time + steps * timing->step;
    if (!are_dates)
        return arena_format(arena, "%.15g", later);
    if (months_of(timing, timing->step))
        later = calendar_add_months(time, (int64_t)steps * months_of(timing, timing->step));
    if (timing->skips_weekends)
        later += 2 * SECONDS_PER_DAY * floor((day_of_week(time) + steps) / WEEKDAYS);
    later = calendar_round(later);
    struct tm date = date_of(later);
    const char *day =
        arena_format(arena, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    if (fmod(time, SECONDS_PER_DAY) == 0 && fmod(timing->step, SECONDS_PER_DAY) == 0)
        return day;
    int decimals = fmod(timing->step, 1) == 0                  ? 0
                   : fmod(round(timing->step * 1e6), 1e3) == 0 ? 3
                                                               : 6;
    return arena_format(arena, "%s %02d:%02d:%0*.*f", day, date.tm_hour, date.tm_min,
                        decimals ? 3 + decimals : 2, decimals,
                        date.tm_sec + (decimals ? later - floor(later) : 0));
}
