/* metrics.jsonl: a run's events, one a line. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *path; /* NULL unless open */
    int file;
    bool ended; /* when opened, it already told of the run's end, and not by a signal */
} RunLog;

/* Opens the log for a run that goes on from `step`. What came after that step, and a torn line, is
 * cut out first; at step 0, everything. */
bool run_log_open(RunLog *log, const char *path, int64_t step, Error *error);
/* That cutting alone, in memory. Returns the size of what is left. */
size_t run_log_cut(char *text, size_t size, int64_t step, bool *ended);
bool run_log_append(RunLog *log, const char *line, Error *error);
/* Makes the lines so far survive a power cut. May be called from any thread. */
bool run_log_sync(const RunLog *log, Error *error);
bool run_log_close(RunLog *log, Error *error);
