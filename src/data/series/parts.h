/* A time that is spread over several columns: a date and its hour, or a year, a month and a day. */
#pragma once

#include "data/tables/sheet.h"

/* `first`, which holds dates or else years, and then the columns that go on from it.
 * `target` is never among them. */
Columns parts_find(const DataContext *cx, const Sheet *sheet, int first, bool are_dates,
                   int target);
/* Makes years the seconds since 1970 at which they start. */
void parts_start_years(double *times, int64_t count);
/* Moves each row's time on by its cell in a column: a quarter, month, day or minute if `name` says
 * so, and otherwise the time of day. A row whose cell is no such part gets NaN. */
void parts_add(const Sheet *sheet, int column, const char *name, double *times);
