#include "config/constant.h"

#include "base/numbers.h"
#include "base/suggest.h"

#include <math.h>
#include <string.h>

enum { MAX_COMPUTED = 1 << 25 };

typedef struct {
    const char *name;
    double (*unary)(double);
    double (*binary)(double, double);
} Function;

static const Function functions[] = {
    {"exp", .unary = exp},     {"log", .unary = log},   {"sqrt", .unary = sqrt},
    {"abs", .unary = fabs},    {"sin", .unary = sin},   {"cos", .unary = cos},
    {"floor", .unary = floor}, {"ceil", .unary = ceil}, {"round", .unary = nearbyint},
    {"min", .binary = fmin},   {"max", .binary = fmax},
};

static int element_count(Constant value)
{
    return value.rows * value.columns;
}

/* Gives `result`, whose shape is set, its values. NULL on failure. */
static double *allocate(Calculator *calculator, const Expr *expr, Constant *result, Error *error)
{
    calculator->computed += (int64_t)result->rows * result->columns;
    if (calculator->computed > MAX_COMPUTED) {
        error_fill_at(error, expr->position,
                      "the config's constants are past the limit of %d numbers", MAX_COMPUTED);
        return NULL;
    }
    double *values = ARENA_ARRAY(calculator->arena, double, (size_t)element_count(*result));
    result->values = values;
    return values;
}

bool constant_number(Calculator *calculator, const Expr *expr, double number, Constant *result,
                     Error *error)
{
    *result = (Constant){.rows = 1, .columns = 1};
    double *value = allocate(calculator, expr, result, error);
    if (value)
        *value = number;
    return value;
}

static bool stack(Calculator *calculator, const Expr *list, const Constant *items, Constant *result,
                  Error *error)
{
    for (int i = 0; i < list->count; i++) {
        if (items[i].rank == 2)
            return error_at(error, list->position, "a constant may have at most two axes");
        if (items[i].rank != items[0].rank || items[i].columns != items[0].columns)
            return error_at(error, list->args[i]->position,
                            "the items of a list must be all numbers, or all rows of one length");
    }
    int width = items[0].columns;
    *result = items[0].rank ? (Constant){2, list->count, width, NULL}
                            : (Constant){1, 1, list->count, NULL};
    double *values = allocate(calculator, list, result, error);
    for (int i = 0; values && i < list->count; i++)
        memcpy(values + (ptrdiff_t)i * width, items[i].values, (size_t)width * sizeof *values);
    return values;
}

static bool find_function(Arena *arena, const Expr *call, const Function **function, Error *error)
{
    Suggestion suggestion = {.word = call->name};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        suggestion_offer(&suggestion, functions[i].name);
        if (strcmp(functions[i].name, call->name) != 0)
            continue;
        *function = &functions[i];
        int arity = functions[i].unary ? 1 : 2;
        if (call->count != arity)
            return error_at(error, call->position, "%s takes %s, not %d", call->name,
                            arity == 1 ? "one argument" : "two arguments", call->count);
        return true;
    }
    return error_at(error, call->position, "the function '%s' cannot be used in a constant%s",
                    call->name, suggestion_text(arena, &suggestion));
}

static double compute(ExprKind kind, const Function *function, double a, double b)
{
    if (function)
        return function->unary ? function->unary(a) : function->binary(a, b);
    switch (kind) {
    case EXPR_NEGATE:
        return -a;
    case EXPR_ADD:
        return a + b;
    case EXPR_SUBTRACT:
        return a - b;
    case EXPR_MULTIPLY:
        return a * b;
    case EXPR_DIVIDE:
        return a / b;
    case EXPR_LESS:
        return a < b;
    case EXPR_AT_MOST:
        return a <= b;
    case EXPR_GREATER:
        return a > b;
    case EXPR_AT_LEAST:
        return a >= b;
    case EXPR_EQUAL:
        return a == b;
    case EXPR_UNEQUAL:
        return a != b;
    default:
        return pow(a, b);
    }
}

/* An axis of length 1 is repeated, as in NumPy. */
static double element(Constant value, int row, int column)
{
    return value.values[row % value.rows * value.columns + column % value.columns];
}

static bool lengths_fit(int a, int b)
{
    return a == b || a == 1 || b == 1;
}

bool constant_apply(Calculator *calculator, const Expr *expr, const Constant *args,
                    Constant *result, Error *error)
{
    if (expr->kind == EXPR_LIST)
        return stack(calculator, expr, args, result, error);
    const Function *function = NULL;
    if (expr->kind == EXPR_CALL && !find_function(calculator->arena, expr, &function, error))
        return false;
    Constant a = args[0];
    Constant b = args[expr->count - 1];
    if (!lengths_fit(a.rows, b.rows) || !lengths_fit(a.columns, b.columns))
        return error_at(error, expr->position, "the sizes %dx%d and %dx%d do not match", a.rows,
                        a.columns, b.rows, b.columns);
    *result = (Constant){(int)max64(a.rank, b.rank), (int)max64(a.rows, b.rows),
                         (int)max64(a.columns, b.columns), NULL};
    double *values = allocate(calculator, expr, result, error);
    for (int i = 0; values && i < element_count(*result); i++) {
        int row = i / result->columns;
        int column = i % result->columns;
        values[i] = compute(expr->kind, function, element(a, row, column), element(b, row, column));
        if (!isfinite(values[i]))
            return error_at(error, expr->position, "'%.200s' is not a finite number",
                            expr_format(calculator->arena, expr));
    }
    return values;
}

bool constant_subscript(Calculator *calculator, const Expr *expr, Constant operand,
                        const int64_t bounds[2], Constant *result, Error *error)
{
    if (!operand.rank)
        return error_at(error, expr->position, "a number cannot take a subscript");
    const Expr *index = expr->args[1];
    bool slice = index->kind == EXPR_RANGE;
    int64_t start = bounds[0] + (bounds[0] < 0 ? operand.columns : 0);
    int64_t end = slice ? operand.columns : start + 1;
    if (slice && index->args[1])
        end = bounds[1] + (bounds[1] < 0 ? operand.columns : 0);
    if (start < 0 || start >= end || end > operand.columns)
        return error_at(error, expr->position, "this subscript is empty, or outside 0 to %d",
                        operand.columns - 1);
    int width = (int)(end - start);
    *result = slice ? (Constant){operand.rank, operand.rows, width, NULL}
                    : (Constant){operand.rank - 1, 1, operand.rows, NULL};
    double *values = allocate(calculator, expr, result, error);
    for (int i = 0; values && i < element_count(*result); i++)
        values[i] = element(operand, i / width, (int)start + i % width);
    return values;
}
