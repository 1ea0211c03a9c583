#include "model/function.h"

#include "base/suggest.h"

#include <math.h>

static const Function *const functions[] = {
#define FUNCTION(name) &name##_function,
#include "model/functions/list.def"
#undef FUNCTION
};

const Function *function_at(int index)
{
    return index < COUNT_OF(functions) ? functions[index] : NULL;
}

const Function *function_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (words_alike(name, functions[i]->name))
            return functions[i];
    return NULL;
}

void function_check_root(Lowering *lw, Value x)
{
    const Node *node = graph_node(lw->graph, x);
    if (node->op == OP_ADD && ir_is_const(lw->graph, node->in[1], NULL)) /* an epsilon */
        x = node->in[0];
    if (lowering_facts(lw, x)->one_square)
        lowering_object(lw, "an expression describes one sample, and the root of one squared error "
                            "is only the absolute error; write rmse among the metrics, and train "
                            "on mse or mae");
}

static double read_number(Lowering *lw, const Call *call, int index, double low, double high,
                          bool whole)
{
    const Expr *expr = call->exprs[index];
    double number = low;
    Error error;
    if (!config_number(lw->model->config, expr, &number, &error)) {
        lowering_fail(lw, &error);
    } else if (number < low || number > high || (whole && number != floor(number))) {
        error_fill_at(
            &error, expr->position, "%s(%s) needs a %snumber from %.10g to %.10g here, not %g",
            call->function->name, call->function->usage, whole ? "whole " : "", low, high, number);
        lowering_fail(lw, &error);
    }
    return lw->graph->failed ? low : number;
}

double call_number(Lowering *lw, const Call *call, int index, double absent, double low,
                   double high)
{
    return index < call->count ? read_number(lw, call, index, low, high, false) : absent;
}

int64_t call_count(Lowering *lw, const Call *call, int index, int64_t absent, int64_t high)
{
    return index < call->count ? (int64_t)read_number(lw, call, index, 1, (double)high, true)
                               : absent;
}

int64_t call_index(Lowering *lw, const Call *call, int index, int64_t count)
{
    return (int64_t)read_number(lw, call, index, 0, (double)(count - 1), true);
}
