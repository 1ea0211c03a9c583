#include "base/median.h"

#include "base/sorting.h"

double sort_for_median(double *values, int count)
{
    numbers_sort(values, count);
    return values[count / 2];
}
