/* The mean and the sample standard deviation of some numbers, by Welford's method. */
#pragma once

#include <math.h>

/* Starts as {0}. */
typedef struct {
    int count;
    double mean;
    double squares; /* of the numbers' distances from the mean */
} Spread;

static inline void spread_add(Spread *spread, double value)
{
    double before = value - spread->mean;
    spread->mean += before / ++spread->count;
    spread->squares += before * (value - spread->mean);
}

/* Each is NaN if there are too few numbers. */
static inline double spread_mean(Spread spread)
{
    return spread.count ? spread.mean : NAN;
}

static inline double spread_deviation(Spread spread)
{
    return spread.count > 1 ? sqrt(spread.squares / (spread.count - 1)) : NAN;
}
