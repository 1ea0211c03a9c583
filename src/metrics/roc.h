/* How well a score tells the cases of one class from all others. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* The scores of the two kinds of case, as keys that sort as the scores do. */
typedef struct {
    uint32_t *keys; /* the positive cases' from the front, and the negative ones' from the back */
    uint32_t *spare;
    int64_t room, positives, negatives;
} Roc;

/* With room for that many cases. `what` is for the message if the memory cannot be had. */
bool roc_new(Arena *arena, int64_t room, const char *what, Roc *roc, Error *error);
void roc_clear(Roc *roc);
/* The score must not be NaN. */
void roc_add(Roc *roc, float score, bool is_positive);

typedef struct {
    double false_rate, true_rate;
} RocPoint;

typedef VEC(RocPoint) RocCurve;

/* The area under the curve, in linear time. Ties count as half, and it is NaN unless there are
 * cases of both kinds. If `curve` is not NULL it gets the curve's corners, thinned to a few hundred
 * at most. */
double roc_trace(Roc *roc, Arena *arena, RocCurve *curve);

/* Turns the logits of exclusive classes into each one's log-odds against the rest. Those order
 * cases as its probability does, but are not rounded to a tie when that is near 0 or 1. */
void roc_log_odds(const float *logits, int64_t classes, float *odds);
