/* One self-contained HTML page on a run, or on several. */
#pragma once

#include "base/text.h"
#include "report/findings.h"
#include "report/records.h"

/* Appends the whole page. The findings are those of the best run. */
bool report_write(Text *page, const char *title, const Records *records, const Findings *findings,
                  Error *error);
