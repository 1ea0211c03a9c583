#include "metrics/roc.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

/* A corner is kept if the two rates have together moved this far since the last. */
static const double curve_resolution = 1.0 / 200;

bool roc_new(Arena *arena, int64_t room, const char *what, Roc *roc, Error *error)
{
    uint32_t *keys = memory_take(arena, room, 2 * sizeof *keys, what, error);
    if (keys)
        *roc = (Roc){.keys = keys, .spare = keys + room, .room = room};
    return keys != NULL;
}

void roc_clear(Roc *roc)
{
    roc->positives = roc->negatives = 0;
}

/* A lower key is a higher score. Adding 0 turns -0 into 0, with which it must tie. */
static uint32_t key_of(float score)
{
    const uint32_t sign = 1U << 31;
    uint32_t bits;
    score += 0.0F;
    memcpy(&bits, &score, sizeof bits);
    return bits & sign ? bits : sign - 1 - bits;
}

void roc_add(Roc *roc, float score, bool is_positive)
{
    roc->keys[is_positive ? roc->positives++ : roc->room - ++roc->negatives] = key_of(score);
}

/* A radix sort, one byte at a time. Its four passes leave the keys where they began. */
static void sort_keys(uint32_t *keys, uint32_t *spare, int64_t count)
{
    for (int shift = 0; shift < 32; shift += 8) {
        int64_t starts[257] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(keys[i] >> shift & 255) + 1]++;
        for (int byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (int64_t i = 0; i < count; i++)
            spare[starts[keys[i] >> shift & 255]++] = keys[i];
        uint32_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
}

static void keep_corner(Arena *arena, RocCurve *curve, RocPoint point)
{
    double along = point.false_rate + point.true_rate;
    const RocPoint *last = curve->count ? &curve->items[curve->count - 1] : NULL;
    if (!last || along >= fmin(last->false_rate + last->true_rate + curve_resolution, 2))
        VEC_PUSH(arena, *curve, point);
}

/* Lowers the threshold past one distinct score at a time, and adds up the trapezoids. */
double roc_trace(Roc *roc, Arena *arena, RocCurve *curve)
{
    int64_t positives = roc->positives;
    int64_t negatives = roc->negatives;
    if (!positives || !negatives)
        return NAN;
    uint32_t *positive = roc->keys;
    uint32_t *negative = roc->keys + roc->room - negatives;
    sort_keys(positive, roc->spare, positives);
    sort_keys(negative, roc->spare, negatives);

    double area = 0;
    int64_t hits = 0;
    int64_t alarms = 0;
    for (;;) {
        if (curve)
            keep_corner(
                arena, curve,
                (RocPoint){(double)alarms / (double)negatives, (double)hits / (double)positives});
        if (hits == positives && alarms == negatives)
            return area / (double)positives / (double)negatives;
        bool positive_is_next =
            alarms == negatives || (hits < positives && positive[hits] < negative[alarms]);
        uint32_t key = positive_is_next ? positive[hits] : negative[alarms];
        int64_t hits_before = hits;
        int64_t alarms_before = alarms;
        while (hits < positives && positive[hits] == key)
            hits++;
        while (alarms < negatives && negative[alarms] == key)
            alarms++;
        area += (double)(alarms - alarms_before) * (double)(hits + hits_before) / 2;
    }
}

void roc_log_odds(const float *logits, int64_t classes, float *odds)
{
    int64_t top = 0;
    for (int64_t i = 1; i < classes; i++)
        if (logits[i] > logits[top])
            top = i;
    double second = -INFINITY;
    for (int64_t i = 0; i < classes; i++)
        second = i == top ? second : fmax(second, logits[i]);
    /* The others' weights are taken relative to the largest of them, so they cannot all be 0. */
    double others = 0;
    for (int64_t i = 0; i < classes; i++)
        others += i == top ? 0 : exp(logits[i] - second);
    double lead = logits[top] - second;
    for (int64_t i = 0; i < classes; i++) {
        double rest = (others - exp(logits[i] - second)) * exp(-lead);
        odds[i] =
            (float)(i == top ? lead - log(others) : (double)logits[i] - logits[top] - log1p(rest));
    }
}
