/* Forecasts as CSV. In full, each window is a row, with a column for each step of each target. In
 * brief, each step beyond the end of a series is a row, with a column for each target. */
#pragma once

#include "base/text.h"
#include "predict/answer.h"

void forecast_csv_begin(Text *csv, const Answers *answers, bool brief);
void forecast_csv_append(Text *csv, const Answers *answers, const Answer *answer, bool brief);
