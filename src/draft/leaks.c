#include "draft/leaks.h"

#include "base/numbers.h"
#include "base/random.h"
#include "draft/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 4000, MOST_CELLS = 1 << 24, LEAST_ROWS = 30 };

/* Of a column's `dependence`: from here it all but decides the target. */
static const double near_dependence = 0.97;

/* Some training rows, in a random order. */
typedef struct {
    Arena *arena;
    const Task *task;
    int count;
    int64_t *rows;
    double *targets;
} Rows;

static Rows draw_rows(Arena *arena, const Task *task)
{
    int64_t affordable = max64(MOST_CELLS / task->x->column_count, 4 * (int64_t)LEAST_ROWS);
    int count = (int)min64(task->samples, min64(MOST_ROWS, affordable));
    Rows rows = {arena, task, count, ARENA_ARRAY(arena, int64_t, count),
                 ARENA_ARRAY(arena, double, count)};
    for (int i = 0; i < count; i++) {
        rows.rows[i] = random_permute(1, 0, (uint32_t)task->samples, (uint32_t)i);
        rows.targets[i] = field_stored(task->y, task->y_rows, rows.rows[i]);
    }
    return rows;
}

static bool is_number(const FieldColumn *column)
{
    return !strcmp(column->type, "number") || !strcmp(column->type, "binned");
}

/* A cell as one number: a word's place, or a number or date itself. An empty one is -infinity. */
static double cell_at(const Rows *rows, const FieldColumn *column, int row)
{
    const Task *task = rows->task;
    int64_t first = rows->rows[row] * field_size(task->x) + column->first;
    if (column->flags_gaps && field_stored(task->x, task->x_rows, first + column->width - 1) != 0)
        return -INFINITY;
    float value = field_stored(task->x, task->x_rows, first);
    if (column->gaps && is_number(column) && task->x->fills &&
        value == task->x->fills[column->first])
        return -INFINITY;
    if (!column->words.count || column->embedding || column->width == 1)
        return value;
    int place = 0;
    while (place < column->width && field_stored(task->x, task->x_rows, first + place) == 0)
        place++;
    return place;
}

typedef struct {
    double value;
    int row;
} Cell;

static int by_value(const void *a, const void *b)
{
    const Cell *first = a;
    const Cell *second = b;
    int order = (first->value > second->value) - (first->value < second->value);
    return order ? order : first->row - second->row;
}

static double target_distance(const Rows *rows, int a, int b)
{
    double distance = fabs(rows->targets[a] - rows->targets[b]);
    return rows->task->kind == TARGET_CLASSES ? distance > 0 : distance;
}

typedef struct {
    /* How much closer the targets of neighbouring rows are once the rows are sorted by the column:
     * about 0 if the two are unrelated, and near 1 if the target is any function of it. This is the
     * idea of Chatterjee's correlation. */
    double dependence;
    bool renames_classes; /* its values and the target's classes match one to one */
} Relation;

static Relation relate(const Rows *rows, const FieldColumn *column, Cell *cells)
{
    for (int i = 0; i < rows->count; i++)
        cells[i] = (Cell){cell_at(rows, column, i), i};
    qsort(cells, (size_t)rows->count, sizeof *cells, by_value);
    double shuffled = 0;
    double sorted = 0;
    int values = 1;
    bool changes_together = true;
    for (int i = 1; i < rows->count; i++) {
        double distance = target_distance(rows, cells[i - 1].row, cells[i].row);
        bool is_new = cells[i].value != cells[i - 1].value;
        shuffled += target_distance(rows, i - 1, i);
        sorted += distance;
        values += is_new;
        changes_together &= is_new == (distance > 0);
    }
    const Task *task = rows->task;
    bool renames = task->kind == TARGET_CLASSES && changes_together && values <= task->outputs &&
                   shuffled >= 3 * values;
    return (Relation){shuffled > 0 ? 1 - sorted / shuffled : 0, renames};
}

static bool is_complete(const Rows *rows, const Leak *candidates, int row)
{
    VEC_EACH (column, candidates->columns)
        if (isinf(cell_at(rows, *column, row)))
            return false;
    return true;
}

/* The numbers of the rows that have them all. Columns with many gaps would leave too few rows. */
static LinearProblem pose_problem(const Rows *rows, Leak *candidates)
{
    const Field *x = rows->task->x;
    for (int i = 0; i < x->column_count; i++)
        if (x->columns[i].width && is_number(&x->columns[i]) &&
            4 * x->columns[i].gaps <= rows->task->samples)
            VEC_PUSH(rows->arena, candidates->columns, &x->columns[i]);
    int columns = candidates->columns.count;
    LinearProblem problem = {
        .columns = columns,
        .stride = rows->count,
        .inputs = ARENA_ARRAY(rows->arena, double, (size_t)columns *(size_t)rows->count),
        .target = ARENA_ARRAY(rows->arena, double, rows->count)};
    for (int row = 0; row < rows->count; row++) {
        if (!is_complete(rows, candidates, row))
            continue;
        for (int i = 0; i < columns; i++)
            problem.inputs[i * problem.stride + problem.rows] =
                cell_at(rows, candidates->columns.items[i], row);
        problem.target[problem.rows++] = rows->targets[row];
    }
    return problem;
}

/* Without columns if the target is no linear function of a few. */
static Leak find_formula(const Rows *rows)
{
    Leak candidates = {0};
    Leak leak = {.kind = LEAK_SUM};
    LinearProblem problem = pose_problem(rows, &candidates);
    LinearTerms terms =
        problem.rows < LEAST_ROWS ? (LinearTerms){0} : linear_explain(rows->arena, problem);
    for (int i = 0; i < candidates.columns.count; i++) {
        VEC_EACH (term, terms) {
            if (term->column != i)
                continue;
            VEC_PUSH(rows->arena, leak.columns, candidates.columns.items[i]);
            if (fabs(fabs(term->weight) - 1) > 0.01)
                leak.kind = LEAK_FORMULA;
        }
    }
    if (leak.columns.count == 1)
        leak.kind = LEAK_COPY;
    return leak;
}

static bool leak_has(const Leak *leak, const FieldColumn *column)
{
    VEC_EACH (own, leak->columns)
        if (*own == column)
            return true;
    return false;
}

static bool can_judge(const Task *task)
{
    return task->x->column_count && field_size(task->y) == 1 && task->samples >= LEAST_ROWS;
}

/* By chance alone a dependence is about 1 / sqrt(rows). */
static bool is_beyond_chance(const Rows *rows, double dependence)
{
    return dependence > 3 / sqrt(rows->count);
}

bool leaks_any_column_tells(Arena *arena, const Task *task)
{
    if (!can_judge(task))
        return false;
    Rows rows = draw_rows(arena, task);
    Cell *cells = ARENA_ARRAY(arena, Cell, rows.count);
    for (int i = 0; i < task->x->column_count; i++) {
        const FieldColumn *column = &task->x->columns[i];
        if (column->width && is_beyond_chance(&rows, relate(&rows, column, cells).dependence))
            return true;
    }
    return false;
}

Leaks leaks_find(Arena *arena, const Task *task)
{
    Leaks leaks = {0};
    const Field *x = task->x;
    if (!can_judge(task))
        return leaks;
    Rows rows = draw_rows(arena, task);
    Leak formula = task->kind == TARGET_QUANTITIES ? find_formula(&rows) : (Leak){0};
    if (formula.columns.count)
        VEC_PUSH(arena, leaks, formula);

    Cell *cells = ARENA_ARRAY(arena, Cell, rows.count);
    double most_of_the_rest = 0;
    for (int i = 0; i < x->column_count; i++) {
        const FieldColumn *column = &x->columns[i];
        if (!column->width || leak_has(&formula, column))
            continue;
        Relation relation = relate(&rows, column, cells);
        if (!relation.renames_classes)
            most_of_the_rest = fmax(most_of_the_rest, relation.dependence);
        if (!relation.renames_classes && relation.dependence < near_dependence)
            continue;
        Leak leak = {.kind = relation.renames_classes ? LEAK_COPY : LEAK_NEAR};
        VEC_PUSH(arena, leak.columns, column);
        VEC_PUSH(arena, leaks, leak);
    }
    bool the_rest_tell = is_beyond_chance(&rows, most_of_the_rest);
    VEC_EACH (leak, leaks)
        leak->leave_out = the_rest_tell && (leak->kind == LEAK_COPY || leak->kind == LEAK_SUM);
    return leaks;
}
