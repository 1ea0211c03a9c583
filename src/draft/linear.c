/* Forward selection by Gram-Schmidt: take the input that explains most of what is left of the
 * target, and remove its direction from the target and from every other input. */
#include "draft/linear.h"

#include <math.h>

enum { MOST_TERMS = 12 };

/* The share of a variance that counts as nothing. It allows for parts that were rounded. */
static const double negligible = 1e-5;

typedef struct {
    LinearProblem problem;
    double *variances; /* of the inputs as they were given, times the rows */
    int count;
    int chosen[MOST_TERMS];
    /* How much of each chosen direction was taken from the target, and from each input. */
    double from_target[MOST_TERMS];
    double *from_inputs[MOST_TERMS];
} Selection;

static double *input_of(const Selection *selection, int column)
{
    return selection->problem.inputs + column * selection->problem.stride;
}

static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Subtracts the mean, and gives the sum of squares. */
static double centre(double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    for (int i = 0; i < count; i++)
        values[i] -= sum / count;
    return dot(values, values, count);
}

/* Gives the multiple of `direction` that it took. */
static double remove_direction(double *values, const double *direction, int count)
{
    double multiple = dot(values, direction, count) / dot(direction, direction, count);
    for (int i = 0; i < count; i++)
        values[i] -= multiple * direction[i];
    return multiple;
}

static bool is_chosen(const Selection *selection, int column)
{
    for (int i = 0; i < selection->count; i++)
        if (selection->chosen[i] == column)
            return true;
    return false;
}

/* False if no input adds anything to those that are chosen. */
static bool choose_next(Arena *arena, Selection *selection)
{
    LinearProblem problem = selection->problem;
    int best = -1;
    double most = 0;
    for (int i = 0; i < problem.columns; i++) {
        const double *input = input_of(selection, i);
        double size = dot(input, input, problem.rows);
        double overlap = dot(input, problem.target, problem.rows);
        if (!is_chosen(selection, i) && size > negligible * selection->variances[i] &&
            overlap * overlap > most * size) {
            best = i;
            most = overlap * overlap / size;
        }
    }
    if (best < 0)
        return false;
    int step = selection->count++;
    const double *direction = input_of(selection, best);
    selection->chosen[step] = best;
    selection->from_target[step] = remove_direction(problem.target, direction, problem.rows);
    selection->from_inputs[step] = ARENA_ARRAY(arena, double, problem.columns);
    for (int i = 0; i < problem.columns; i++)
        if (!is_chosen(selection, i))
            selection->from_inputs[step][i] =
                remove_direction(input_of(selection, i), direction, problem.rows);
    return true;
}

/* By back substitution. An input that was chosen early may turn out to have no weight. */
static LinearTerms solve(Arena *arena, const Selection *selection, double target_variance)
{
    LinearTerms terms = {0};
    double weights[MOST_TERMS];
    for (int step = selection->count - 1; step >= 0; step--) {
        int column = selection->chosen[step];
        weights[step] = selection->from_target[step];
        for (int later = step + 1; later < selection->count; later++)
            weights[step] -=
                selection->from_inputs[step][selection->chosen[later]] * weights[later];
        if (pow(weights[step], 2) * selection->variances[column] > negligible * target_variance)
            VEC_PUSH(arena, terms, (LinearTerm){column, weights[step]});
    }
    return terms;
}

LinearTerms linear_explain(Arena *arena, LinearProblem problem)
{
    Selection selection = {problem, .variances = ARENA_ARRAY(arena, double, problem.columns)};
    for (int i = 0; i < problem.columns; i++)
        selection.variances[i] = centre(input_of(&selection, i), problem.rows);
    double variance = centre(problem.target, problem.rows);
    /* With as many terms as rows, anything could be explained. */
    while (selection.count < MOST_TERMS && selection.count < problem.rows / 8 &&
           choose_next(arena, &selection))
        if (dot(problem.target, problem.target, problem.rows) <= negligible * variance)
            return solve(arena, &selection, variance);
    return (LinearTerms){0};
}
