/* Dates and times as people write them: 2024-01-31T09:30:00Z, 31/01/24, Jan 31, 2024 9:30 AM. */
#pragma once

#include "data/spec.h"

enum { SECONDS_PER_DAY = 86400 };

typedef struct {
    int parts[3];    /* of the date, in `order` */
    DateOrder order; /* DATES_AUTO if the text does not settle it, as 01/02/03 does not */
    bool short_year; /* of two digits: 40 is 1940, and 39 is 2039 */
    bool may_start_with_year;
    bool is_dotted; /* as in 01.02.2024, which nobody writes month first */
    double seconds; /* since that day's midnight, as written */
    double offset;  /* by which those are ahead of UTC, if the text says */
} Moment;

/* A time with no date is on 1 January 1970, and a month or another period is its first day. */
bool moment_parse(const char *cell, Moment *moment);
/* A number whose digits are YYYYMMDD and then the hour, with or without minutes and seconds, as in
 * 2024013109. False unless there is such a time from 1800 to 2200. */
bool moment_unpack(double number, Moment *moment);
/* Whether the numbers, but for NaNs and a few slips, are such times. About one in a hundred of the
 * seconds since 1970 is one too, so a single number does not show it. */
bool moment_are_packed(const double *numbers, int64_t count);
/* A time of day where nothing else is expected, so that 18.00.00 and 6 PM are times too. */
bool moment_parse_clock(const char *cell, double *seconds);
/* From 1 for January or Jan; 0 if it is no month's name. */
int moment_parse_month(const char *cell);
/* The seconds since 1970, reading the date in that order unless it has its own. NaN if there is no
 * such day. */
double moment_seconds(const Moment *moment, DateOrder order);
