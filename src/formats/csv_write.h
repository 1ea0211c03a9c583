/* Writing CSV. Each call appends one cell, after a comma unless it is the first of its row. */
#pragma once

#include "base/json.h"

/* Quoted, and with an apostrophe before anything that a spreadsheet would take for a formula. Text
 * that is just a number is written as it is. */
void csv_put_text(Text *csv, const char *text);
/* With the fewest digits that give the same float or double; empty if it is not finite. */
void csv_put_float(Text *csv, float value);
void csv_put_number(Text *csv, double value);
void csv_put_spelt(Text *csv, NumberText number);
void csv_end_row(Text *csv);
