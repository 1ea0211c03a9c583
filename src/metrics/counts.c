/* Precision, recall, F1 and IoU, from three counts for each class. */
#include "base/memory.h"
#include "metrics/tally.h"

#include <math.h>

/* The sums are these for each column, and then the number of predictions that were NaN. */
enum { ACTUAL, PREDICTED, CORRECT, COUNTS };

static int64_t sum_count(const Tally *tally)
{
    return tally->comparison->columns * COUNTS + 1;
}

static bool counts_start(Tally *tally, Arena *arena, Error *error)
{
    tally->sums =
        memory_take(arena, sum_count(tally), sizeof(double), tally->comparison->name, error);
    return tally->sums != NULL;
}

static void add_class(double *sums, int64_t predicted, int64_t actual)
{
    sums[actual * COUNTS + ACTUAL]++;
    sums[predicted * COUNTS + PREDICTED]++;
    sums[actual * COUNTS + CORRECT] += predicted == actual;
}

static void add_label(double *counts, float predicted, float actual)
{
    counts[ACTUAL] += actual;
    counts[PREDICTED] += predicted;
    counts[CORRECT] += predicted * actual;
}

static void counts_add(Tally *tally, Cases cases)
{
    bool exclusive = tally->comparison->exclusive;
    int64_t width = exclusive ? 1 : tally->comparison->columns;
    for (int64_t i = 0; i < cases.count * width; i++) {
        if (!(cases.actual[i] >= 0))
            continue;
        if (isnan(cases.predicted[i]))
            tally->sums[sum_count(tally) - 1]++;
        else if (exclusive)
            add_class(tally->sums, (int64_t)cases.predicted[i], (int64_t)cases.actual[i]);
        else
            add_label(tally->sums + i % width * COUNTS, cases.predicted[i], cases.actual[i]);
    }
}

/* A share of nothing is 0, as in scikit-learn. */
static double column_value(Measure measure, const double *counts)
{
    double both = counts[ACTUAL] + counts[PREDICTED];
    double whole = measure == MEASURE_PRECISION ? counts[PREDICTED]
                   : measure == MEASURE_RECALL  ? counts[ACTUAL]
                   : measure == MEASURE_IOU     ? both - counts[CORRECT]
                                                : both / 2;
    return whole > 0 ? counts[CORRECT] / whole : 0;
}

/* Of exclusive classes, one that neither occurs nor is predicted takes no part in the mean. */
static double mean_value(const Tally *tally)
{
    const Comparison *comparison = tally->comparison;
    double total = 0;
    double taken = 0;
    for (int64_t column = 0; column < comparison->columns; column++) {
        const double *counts = tally->sums + column * COUNTS;
        total += column_value(comparison->measure, counts);
        taken += !comparison->exclusive || counts[ACTUAL] + counts[PREDICTED] > 0;
    }
    return taken > 0 ? total / taken : NAN;
}

static bool counts_finish(Tally *tally, Arena *arena, World *world, double *value, Error *error)
{
    (void)arena;
    const Comparison *comparison = tally->comparison;
    if (!world_sum(world, tally->sums, (int)sum_count(tally), error))
        return false;
    if (tally->sums[sum_count(tally) - 1] > 0)
        *value = NAN;
    else if (comparison->only == EVERY_COLUMN)
        *value = mean_value(tally);
    else
        *value = column_value(comparison->measure, tally->sums + comparison->only * COUNTS);
    return true;
}

const TallyKind counts_tally = {counts_start, counts_add, counts_finish};
