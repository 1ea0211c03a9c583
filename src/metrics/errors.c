/* RMSE and R squared, from the squared errors and the targets' spread in each column. */
#include "base/memory.h"
#include "metrics/tally.h"
#include "program/inputs.h"

#include <math.h>

/* The sums are one row of columns for each of these, and then the number of cases. SPREAD is the
 * sum of squares about MEAN. The two are updated together, by Welford's method, since a difference
 * of raw sums would lose a small spread round a large mean. */
enum { MEAN, SPREAD, SQUARED_ERROR, ROWS };

static double *row_of(const Tally *tally, int row)
{
    return tally->sums + row * tally->comparison->columns;
}

static bool errors_start(Tally *tally, Arena *arena, Error *error)
{
    tally->sums = memory_take(arena, ROWS * tally->comparison->columns + 1, sizeof(double),
                              tally->comparison->name, error);
    return tally->sums != NULL;
}

static void errors_add(Tally *tally, Cases cases)
{
    int64_t columns = tally->comparison->columns;
    double *mean = row_of(tally, MEAN);
    double *spread = row_of(tally, SPREAD);
    double *squared_error = row_of(tally, SQUARED_ERROR);
    double *seen = row_of(tally, ROWS);
    for (int64_t i = 0; i < cases.count; i++) {
        if (isnan(cases.actual[i * columns]))
            continue;
        double share = 1 / ++*seen;
        for (int64_t column = 0; column < columns; column++) {
            double actual = cases.actual[i * columns + column];
            double miss = cases.predicted[i * columns + column] - actual;
            double offset = actual - mean[column];
            mean[column] += offset * share;
            spread[column] += offset * (actual - mean[column]);
            squared_error[column] += miss * miss;
        }
    }
}

/* Moves each rank's spread to the mean of all ranks, and then sums. */
static bool merge_ranks(Tally *tally, Arena *arena, World *world, Error *error)
{
    int columns = (int)tally->comparison->columns;
    const double *mean = row_of(tally, MEAN);
    double seen = *row_of(tally, ROWS);
    double *total = ARENA_ARRAY(arena, double, columns);
    for (int column = 0; column < columns; column++)
        total[column] = seen * mean[column];
    if (!world_sum(world, total, columns, error) ||
        !world_sum(world, row_of(tally, ROWS), 1, error))
        return false;
    for (int column = 0; column < columns; column++) {
        double offset = mean[column] - total[column] / *row_of(tally, ROWS);
        row_of(tally, SPREAD)[column] += seen * offset * offset;
    }
    return world_sum(world, row_of(tally, SPREAD), columns, error) &&
           world_sum(world, row_of(tally, SQUARED_ERROR), columns, error);
}

/* What one unit of a standardised target is in the target's own. */
static double unit_of(const Field *field, int64_t column)
{
    if (!field)
        return 1;
    double deviation = field->statistic_count ? field->std[column % field->statistic_count] : 1;
    return deviation / inputs_own_scale(field);
}

/* A constant target is explained wholly or not at all, as in scikit-learn. */
static double column_value(const Tally *tally, int64_t column)
{
    double squared_error = row_of(tally, SQUARED_ERROR)[column];
    double spread = row_of(tally, SPREAD)[column];
    double cases = *row_of(tally, ROWS);
    if (tally->comparison->measure == MEASURE_RMSE)
        return sqrt(squared_error / cases) * unit_of(tally->field, column);
    if (cases < 2 || isnan(squared_error))
        return NAN;
    return spread > 0 ? 1 - squared_error / spread : squared_error == 0;
}

static bool errors_finish(Tally *tally, Arena *arena, World *world, double *value, Error *error)
{
    if (world && !merge_ranks(tally, arena, world, error))
        return false;
    double total = 0;
    for (int64_t column = 0; column < tally->comparison->columns; column++)
        total += column_value(tally, column);
    *value = total / (double)tally->comparison->columns;
    return true;
}

const TallyKind errors_tally = {errors_start, errors_add, errors_finish};
