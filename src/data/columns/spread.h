/* The mean and the standard deviation of numbers that come one at a time, by Welford's method. */
#pragma once

#include <math.h>

/* Starts as {0}. */
typedef struct {
    double count, mean, squares;
} Spread;

static inline void spread_add(Spread *spread, double value)
{
    double before = value - spread->mean;
    spread->mean += before / ++spread->count;
    spread->squares += before * (value - spread->mean);
}

/* `otherwise` if the numbers were all the same. */
static inline double spread_deviation(Spread spread, double otherwise)
{
    return isnormal(spread.squares) ? sqrt(spread.squares / spread.count) : otherwise;
}
