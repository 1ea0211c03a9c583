/* The sections of a report. Each appends itself to the page, if it has anything to show. */
#pragma once

#include "report/differences.h"
#include "report/findings.h"
#include "report/html.h"
#include "report/records.h"

/* One run's main figures. */
void section_figures(Text *page, const Records *records);
/* Several runs, ranked, with what differs between their configs. */
void section_ranking(Text *page, const Records *records, const Differences *differences);
void section_keys(Text *page, const Records *records, const Differences *differences);
void section_curves(Text *page, const Records *records);

/* `subject` says what was scored. */
void section_confusion(Text *page, const Findings *findings, const char *subject);
bool section_mistakes(Text *page, const Findings *findings, Error *error);
void section_roc(Text *page, const Findings *findings);
void section_scatters(Text *page, const Findings *findings);
void section_forecasts(Text *page, const Findings *findings);
bool section_masks(Text *page, const Findings *findings, Error *error);

/* The last picture or text of the sample callback. */
bool section_sample(Text *page, const Record *run, Error *error);
void section_config(Text *page, const Record *run);

/* "1,000 test samples" */
static inline const char *findings_scope(const Text *page, const Findings *findings)
{
    return arena_format(page->arena, "%s %s samples",
                        format_count(page->arena, findings->dataset->splits[findings->split].count),
                        split_name(findings->split));
}
