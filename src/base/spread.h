/* The mean and the standard deviation of some numbers, by Welford's method. */
#pragma once

#include <math.h>
#include <stdint.h>

/* Starts as {0}. */
typedef struct {
    int64_t count;
    double mean;
    double squares; /* of the numbers' distances from the mean */
} Spread;

static inline void spread_add(Spread *spread, double value)
{
    double before = value - spread->mean;
    spread->mean += before / (double)++spread->count;
    spread->squares += before * (value - spread->mean);
}

/* These two are NaN if there are too few numbers. The deviation divides by count - 1. */
static inline double spread_mean(Spread spread)
{
    return spread.count ? spread.mean : NAN;
}

static inline double spread_deviation(Spread spread)
{
    return spread.count > 1 ? sqrt(spread.squares / (double)(spread.count - 1)) : NAN;
}

/* What to standardise by: the deviation that divides by the count, or `otherwise` if the numbers
 * were all the same. */
static inline double spread_scale(Spread spread, double otherwise)
{
    return isnormal(spread.squares) ? sqrt(spread.squares / (double)spread.count) : otherwise;
}
