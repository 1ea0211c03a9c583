/* How far apart the steps of a time series are. */
#pragma once

#include "data/field.h"

/* Whether any of the times, in seconds since 1970, is on a Saturday or a Sunday. */
bool calendar_has_weekends(const double *times, int64_t count);
/* From one time to a later one. Weekends count for nothing if the timing skips them. */
double calendar_distance(const Timing *timing, double from, double to);
/* For messages: "15 minutes", "1 weekday", "3 months"; or just the number, if they are no dates. */
const char *calendar_span_text(Arena *arena, const Timing *timing, bool are_dates, double span);
/* The time that is `steps` steps after `time`, as a number or an ISO date. Steps of about a month
 * or more follow the calendar's months, unless they are exact. */
const char *calendar_later_text(Arena *arena, const Timing *timing, bool are_dates, double time,
                                int steps);
/* To the microsecond. A double holds no more of a date, so finer digits are errors of rounding. */
double calendar_round(double seconds);
/* The last day of a month stays the last. */
double calendar_add_months(double time, int64_t months);
