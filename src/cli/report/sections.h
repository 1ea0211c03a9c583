/* The sections of a report. Each appends itself to the page, or nothing if it has nothing to show.
 */
#pragma once

#include "cli/report/html.h"
#include "cli/report/records.h"
#include "cli/scoring.h"

/* One run's main figures. */
void section_figures(Text *page, const Records *records);
/* Several runs, ranked, with what differs between their configs. */
bool section_ranking(Text *page, const Records *records, Error *error);
void section_curves(Text *page, const Records *records);

/* These two are of a scoring that has a confusion. `subject` says what was scored. */
void section_confusion(Text *page, const Scoring *scoring, const char *subject);
bool section_mistakes(Text *page, const Scoring *scoring, Error *error);

/* The last picture of the sample callback. */
bool section_sample(Text *page, const Record *run, Error *error);
void section_config(Text *page, const Record *run);

/* "finished", "stopped early" */
const char *record_outcome(const Record *run);
