#include "program/whitening.h"

#include "program/source.h"

#include <math.h>
#include <stdlib.h>

/* This share of their mean is added to each eigenvalue, so that noise is not magnified without
 * bound. */
static const double RIDGE = 5e-4;

typedef struct {
    double *values;
    double length;
    int64_t index;
} Row;

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Turns two rows in their plane until they are orthogonal. False if they already were. */
static bool rotate(double *a, double *b, int64_t count)
{
    double aa = dot(a, a, count);
    double bb = dot(b, b, count);
    double ab = dot(a, b, count);
    if (fabs(ab) <= 1e-10 * sqrt(aa * bb))
        return false;
    double angle = atan2(2 * ab, aa - bb) / 2;
    double cosine = cos(angle);
    double sine = sin(angle);
    for (int64_t i = 0; i < count; i++) {
        double first = a[i];
        a[i] = cosine * first + sine * b[i];
        b[i] = cosine * b[i] - sine * first;
    }
    return true;
}

static int longest_first(const void *one, const void *other)
{
    const Row *a = one;
    const Row *b = other;
    return a->length != b->length ? (a->length > b->length ? -1 : 1) : (int)(a->index - b->index);
}

/* The one-sided Jacobi method. Once the rows of a symmetric, positive definite matrix have been
 * rotated to be orthogonal, each is an eigenvector, and its length is the eigenvalue. */
static void find_eigenvectors(Row *rows, int64_t count)
{
    enum { MOST_SWEEPS = 40 };
    bool turned = true;
    for (int sweep = 0; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = false;
        for (int64_t i = 0; i < count; i++)
            for (int64_t k = i + 1; k < count; k++)
                turned |= rotate(rows[i].values, rows[k].values, count);
    }
    for (int64_t i = 0; i < count; i++)
        rows[i].length = sqrt(dot(rows[i].values, rows[i].values, count));
    qsort(rows, (size_t)count, sizeof *rows, longest_first);
}

static Row *rows_with_ridge(Arena *arena, const float *moments, int64_t count)
{
    double mean = 0;
    for (int64_t i = 0; i < count; i++)
        mean += moments[i * count + i] / (double)count;
    Row *rows = ARENA_ARRAY(arena, Row, count);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (Row){ARENA_ARRAY(arena, double, count), .index = i};
        for (int64_t k = 0; k < count; k++)
            rows[i].values[k] = moments[i * count + k];
        rows[i].values[i] += mean > 0 ? RIDGE * mean : 1;
    }
    return rows;
}

int whitening_count(const Program *program)
{
    return program->source->model.whitenings.count;
}

bool whitening_is_due(const Program *program, int index, const float *values)
{
    const Slot *filter =
        &program->state->slots.items[program->source->model.whitenings.items[index].filter];
    for (int64_t i = 0; i < shape_count(filter->shape); i++)
        if (values[filter->offset + i] != 0)
            return false;
    return true;
}

/* The strongest directions come first. After them all come their negatives, so that a one-sided
 * activation loses nothing. */
void whitening_finish(const Program *program, int index, const float *measured, float *values)
{
    Whitening whitening = program->source->model.whitenings.items[index];
    const Slot *filter = &program->state->slots.items[whitening.filter];
    const Slot *moments = &program->state->slots.items[whitening.moments];
    int64_t count = moments->shape.dim[0];
    Arena scratch = {0};
    Row *rows = rows_with_ridge(&scratch, measured + moments->offset, count);
    find_eigenvectors(rows, count);
    for (int64_t out = 0; out < filter->shape.dim[0]; out++) {
        const Row *row = &rows[out % count];
        double factor = (out < count ? 1 : -1) / (row->length * sqrt(row->length));
        for (int64_t i = 0; i < count; i++)
            values[filter->offset + out * count + i] = (float)(factor * row->values[i]);
    }
    arena_free(&scratch);
    program_start_state(program, values);
}
