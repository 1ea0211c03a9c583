/* Where a run has got to: with the tensors, all that a resume needs. The step alone gives the data
 * position and every random draw (ir/cursor.h). */
#pragma once

#include "base/json.h"

/* The training since the last train event. */
typedef struct {
    int64_t samples;
    double seconds;
    double *sums; /* one for each meter */
    int count;
} Stretch;

/* What the evaluations at step and epoch intervals have shown. */
typedef struct {
    const char *monitor; /* as in "max test accuracy": values under another cannot be compared */
    double best;
    int64_t best_step;      /* 0 before the first */
    int64_t since_best;     /* evaluations */
    int64_t since_decision; /* evaluations since the best, or a later cut in the rate */
    bool in_network_units; /* `best` dates from when metrics were not in their target's own units */
} Standing;

/* What a run's evaluations are judged by: Standing.monitor, taken apart. */
typedef struct {
    bool maximize;
    const char *split; /* NULL if the run evaluates nothing as it trains */
    const char *metric;
} Watch;

const char *watch_text(Arena *arena, Watch watch);
bool watch_parse(Arena *arena, const char *text, Watch *watch);

typedef struct {
    int64_t step, epoch; /* as events count them */
    double seconds;
    float lr_scale;
    /* The last steps at which the evaluate callback, and the final scoring, were completed. */
    int64_t evaluated_step, scored_step;
    /* early_stop has ended the run after its best step, so the run stands for those weights. */
    bool stopped_early;
    /* The weights were saved as training diverged, in the middle of the next step. */
    bool diverged;
    Stretch stretch;
    Standing standing;
} Progress;

const char *progress_to_json(Arena *arena, const Progress *progress);
/* False if the text is not such JSON. */
bool progress_from_json(Arena *arena, const char *text, Progress *progress);
