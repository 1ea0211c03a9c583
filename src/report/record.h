/* What a run directory says of its run, which may be unfinished, or still training. */
#pragma once

#include "base/file.h"

typedef struct {
    double step, value;
} Point;

/* One number through a run. A long one is thinned by taking means. */
typedef struct {
    const char *metric, *split;
    bool is_evaluation; /* else it is from train events */
    VEC(Point) points;  /* only the finite */
    double last;        /* for the weights that the run stands for; NaN if it was not finite */
} Series;

typedef struct {
    const char *path, *name;
    const char *config;
    const char *device, *engine, *precision;
    const char *reason; /* why it ended; NULL if it has not */
    int64_t parameters, step, epoch, steps_per_epoch;
    int64_t best_step; /* of the best weights, if the run stands for them; else 0 */
    double seconds, samples_per_second;
    VEC(Series) series;
    int pauses; /* that a sweep has made, to compare it with others */

    /* Set by records_rank. */
    int setting;  /* the same for runs that differ only in their seeds and folds */
    double score; /* that it is ranked by; NaN if it has none */
} Record;

bool record_read(Arena *arena, const char *path, Record *record, Error *error);
/* Fills in what the text of a metrics.jsonl tells. `name` is for messages. */
bool record_parse_log(Arena *arena, Record *record, const char *name, Bytes log, Error *error);
/* The run's series of the same numbers as `like`, or NULL. */
const Series *record_find(const Record *record, const Series *like);
/* Whether a sweep left it at a pause. */
bool record_is_pruned(const Record *record);
bool record_has_diverged(const Record *record);
/* "finished", "stopped early" */
const char *record_outcome(const Record *run);
/* Whether it is a loss or a metric, and not the learning rate. */
bool series_is_score(const Series *series);
/* A run's results are its evaluations, or its training scores if it has no evaluations. */
bool record_is_result(const Record *record, const Series *series);
/* "test", "train", or for evaluations of that split "train, evaluated". */
const char *series_source(const Series *series);
